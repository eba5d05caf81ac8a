// Work that the server does for the page, and the one place where its answers are shown.
//
// An answer is shown only if it carries the ticket of the latest request. The moment an input
// changes, before anything is sent, whatever was worked out from it is veiled.

import { download, fragmentOf, make } from "./dom.js";
import * as store from "./store.js";

export const TRIAL = ["draft", "patients", "events", "current", "as_of"];
export const MEETING = [...TRIAL, "previous", "previous_current", "previous_as_of"];

/** What is stated about one listing must not carry over to another. */
export const NO_PREVIOUS = { previous: null, previous_current: "", previous_as_of: "" };
export const UNSTATED = { events: null, current: "", as_of: "", ...NO_PREVIOUS };

const RETRY = 1000; // Milliseconds between attempts to reach the server.

const tasks = new Map();
let socket = null;
let connected = false;
let tickets = 0;

export const isConnected = () => connected;

export class Task {
  /**
   * `needs` names the inputs that it is sent, and `options()` adds to them. A task with `wanted`
   * runs by itself while that holds; any other runs when it is told to. `doing` words its
   * progress, and makes it one that can be cancelled unless it is `certain`. `pause` is the wait
   * after a keystroke.
   */
  constructor(name, settings) {
    Object.assign(this, { name, needs: ["draft"], pause: 0, options: () => ({}) }, settings);
    this.element = document.querySelector(`[data-task=${name}]`);
    this.slots = [...this.element.querySelectorAll("[data-slot]")].filter(
      (slot) => slot.closest("[data-task]") === this.element,
    );
    this.status = make("div", { class: "status", role: "status" });
    this.element.prepend(this.status);
    this.state = "idle";
    tasks.set(name, this);
    store.listen((keys, field) => {
      if (keys.some((key) => this.needs.includes(key))) this.outdate(field ? this.pause : 0);
    });
  }

  set state(state) {
    this.element.dataset.state = state;
  }

  get state() {
    return this.element.dataset.state;
  }

  /** Forget the answer, and stop any work on it. */
  drop() {
    if (this.state === "running" && connected) this.send(null);
    clearTimeout(this.timer);
    this.ticket = null;
    this.state = "idle";
    this.status.replaceChildren();
    for (const slot of this.slots) slot.inert = true;
    this.onDrop?.();
  }

  outdate(pause = 0) {
    const interrupted = this.state === "running" || (this.state === "done" && this.slots.length);
    this.drop();
    if (this.wanted) {
      this.timer = setTimeout(() => this.refresh(), pause);
      return;
    }
    this.clear();
    if (interrupted && this.doing) this.say("The inputs have changed. Ask again.");
  }

  refresh() {
    if (store.inputs && connected && this.state === "idle" && this.wanted?.()) this.run();
  }

  run(options = this.options()) {
    this.drop();
    this.asked = options;
    if (!connected) return this.fail(["dosefind cannot be reached."]);
    this.ticket = ++tickets;
    this.state = "running";
    if (this.doing) this.showProgress();
    const needed = this.needs.map((key) => [key, store.inputs[key]]);
    this.send({ ...Object.fromEntries(needed), ...options });
  }

  send(request) {
    socket.send(JSON.stringify({ task: this.name, ticket: this.ticket, request }));
  }

  receive(message) {
    if (message.ticket !== this.ticket) return;
    if (message.slot) {
      const slot = this.slots.find((slot) => slot.dataset.slot === message.slot);
      if (!message.more) slot.replaceChildren();
      slot.append(fragmentOf(message.html));
      slot.inert = false;
    }
    if (message.data) this.onData?.(message.data);
    if (message.doing) this.showProgress(message.doing, message.share);
    if (message.download) download(message.download);
    if (!message.done) return;
    if (message.problems.length) return this.fail(message.problems, message.retry);
    for (const slot of this.slots) if (slot.inert) slot.replaceChildren();
    this.state = "done";
    this.status.replaceChildren();
    this.onDone?.();
  }

  fail(problems, retry = false) {
    this.state = "failed";
    this.clear();
    const list = make("ul", {}, ...problems.map((problem) => make("li", {}, problem)));
    const title = this.failure && make("strong", {}, this.failure);
    this.status.replaceChildren(make("div", { class: "problems" }, title, list, retry && this.again()));
    this.onFail?.(problems);
  }

  clear() {
    for (const slot of this.slots) slot.replaceChildren();
  }

  say(...content) {
    this.status.replaceChildren(make("p", { class: "working" }, ...content));
  }

  showProgress(doing = this.doing, share = null) {
    if (!this.status.querySelector("progress")) {
      const cancel = !this.certain && make("button", { onclick: () => this.cancel() }, "Cancel");
      this.say(make("span"), make("progress", { "aria-label": "Progress" }), cancel || "");
    }
    this.status.querySelector("span").textContent = `${doing}…`;
    const bar = this.status.querySelector("progress");
    if (share == null) bar.removeAttribute("value");
    else bar.value = share;
  }

  cancel() {
    this.drop();
    this.clear();
    this.state = "cancelled";
    this.say("Cancelled.", this.again());
    this.status.querySelector("button").focus();
  }

  again() {
    return make("button", { onclick: () => this.run(this.asked) }, "Start again");
  }
}

/** A study's record has a say in whatever is worked out from the patients. */
export function outdateTrial() {
  for (const task of tasks.values()) if (task.needs.includes("current")) task.outdate();
}

/** Start whatever has come into view. */
export function refreshAll() {
  for (const task of tasks.values()) task.refresh();
}

/** Listen to the server. If it goes away, try again until it is back. */
export function connect(onOpening, onLink) {
  socket = new WebSocket(`ws://${location.host}/websocket/`);
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    if (!message.opening) return tasks.get(message.task).receive(message);
    connected = true;
    onLink(true);
    if (!store.inputs) onOpening(message.opening);
    refreshAll();
  };
  socket.onclose = () => {
    connected = false;
    onLink(false);
    for (const task of tasks.values()) {
      if (task.state !== "running") continue;
      task.drop();
      if (task.certain) task.say("The link was lost. The log will show whether that was recorded.");
    }
    setTimeout(() => connect(onOpening, onLink), RETRY);
  };
}
