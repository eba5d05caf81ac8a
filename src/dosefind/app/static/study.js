// The Study tab. It records the design and the listing that the other tabs hold.

import { decisions, offerDecision } from "./decision.js";
import { takeDesign } from "./design.js";
import { byId, download, make } from "./dom.js";
import * as store from "./store.js";
import { outdateTrial, Task, TRIAL } from "./task.js";

const shown = () => !byId("study").hidden;
const decision = byId("decision");
let state = null; // The record as it was last shown.
let offered = null; // The checksum for which the decision's fields were filled in.
let correcting = false; // Is a decision that was recorded open to correction?
let records = {};

function showState(data) {
  if (offered !== data.checksum) correcting = false;
  if (state && state.checksum !== data.checksum) outdateTrial();
  state = data;
  const { started, changes = [], meetings = [], undecided, closed } = data;
  const last = meetings.at(-1);
  byId("study-start").hidden = started;
  byId("study-reports").hidden = !started;
  byId("amendment").hidden = byId("not-in-force").hidden = !changes.length;
  byId("changes").replaceChildren(...changes.map((change) => make("li", {}, change)));
  byId("meeting").hidden = !started || closed;
  byId("meet").textContent = undecided ? `Hold meeting ${last.number} again` : `Hold meeting ${(last?.number ?? 0) + 1}`;
  byId("meet").classList.toggle("primary", !undecided);
  decision.hidden = !last || (!undecided && !correcting);
  byId("decided").hidden = !last || undecided;
  enableMeeting();
  if (!started || offered === data.checksum) return;
  offered = data.checksum;
  const names = [...meetings].reverse().map(({ number, revision, place }) =>
    make("option", { value: place }, `Meeting ${number}${revision > 1 ? `, revision ${revision}` : ""}`),
  );
  const whole = [last && make("option", { value: "report" }, "Study report"), make("option", { value: "log" }, "Log")];
  byId("study-report").replaceChildren(...(closed ? [...whole, ...names] : [...names, ...whole]).filter(Boolean));
  if (!last) return;
  byId("decision-title").textContent = `Decision at meeting ${last.number}`;
  byId("decided").firstElementChild.textContent = `Decided at meeting ${last.number}: ${data.decided}.`;
  offerDecision(data.arms);
}

function enableMeeting() {
  byId("meet").disabled = !(study.state !== "idle" && state?.changes?.length === 0 && agenda.state === "done");
}

const study = new Task("study", {
  wanted: () => store.settings.study && (shown() || !byId("trial").hidden),
  failure: "The record cannot be read.",
  onData: showState,
  onDrop: () => (byId("meet").disabled = true),
});

const agenda = new Task("agenda", {
  needs: TRIAL,
  wanted: () => store.settings.study && shown(),
  failure: "Settle this on the Trial tab first.",
  onDrop: () => (byId("meet").disabled = true),
  onDone: enableMeeting,
});

// One action shows its result at a time. Those that write cannot be cancelled, and the inputs
// that they store then need no download.
const actions = [];

function action(name, doing, { sends = [], stores = null, then = () => {} } = {}) {
  let stamps = null;
  const task = new Task(name, {
    needs: stores ? [] : sends,
    doing,
    certain: !!stores,
    failure: stores ? "Nothing was recorded." : "That could not be done.",
    onData(data) {
      records = data.records;
      byId("action-records").hidden = false;
    },
    onDrop: () => actions.every((other) => other.state !== "done") && (byId("action-records").hidden = true),
    onDone() {
      for (const key of stores ?? []) store.markSaved(key, stamps);
      then();
      if (stores) study.outdate(), outdateTrial();
    },
    onFail: () => stores && study.outdate(),
  });
  actions.push(task);
  return (details = {}) => {
    if (actions.some((other) => other.certain && other.state === "running")) return;
    for (const other of actions) other.drop(), other.clear();
    stamps = store.currentStamps();
    const sent = Object.fromEntries(sends.map((key) => [key, store.inputs[key]]));
    task.run({ ...sent, action: { checksum: state?.checksum, ...details } });
    byId("study-results").scrollTop = 0;
  };
}

const emptied = (id) => () => (byId(id).value = "");

const start = action("study_start", "Starting the record", { sends: ["draft"], stores: ["draft"] });
const meet = action("study_meet", "Holding the meeting", {
  sends: TRIAL,
  stores: ["draft", "patients"],
  then: emptied("cut-off"),
});
const decide = action("study_decide", "Recording the decision", {
  stores: [],
  then() {
    correcting = false;
    byId("decision-reason").value = "";
  },
});
const preview = action("study_preview", "Comparing the designs", { sends: ["draft"] });
const amend = action("study_amend", "Storing the amendment", {
  sends: ["draft"],
  stores: ["draft"],
  then: emptied("amendment-reason"),
});
const check = action("study_check", "Checking the record");

byId("start-study").onclick = () => start();
byId("meet").onclick = () => meet({ cut_off: byId("cut-off").parentElement.hidden ? "" : byId("cut-off").value });
byId("preview").onclick = () => preview();
byId("amend").onclick = () => amend({ reason: byId("amendment-reason").value });
byId("check-study").onclick = () => check();
byId("decide").onclick = () =>
  decide({ decisions: decisions(), reason: byId("decision-reason").value, replace: correcting });
byId("correct-decision").onclick = () => {
  correcting = true;
  decision.hidden = false;
  byId("decision-reason").focus();
};

const revert = new Task("study_design", { needs: [], onData: ({ opened }) => takeDesign(opened) });
byId("revert").onclick = () => revert.run();

const report = new Task("save_study", { needs: [], doing: "Writing the report", failure: "Nothing was written." });
for (const button of byId("study-reports").querySelectorAll("[data-suffix]")) {
  button.onclick = () => {
    const { value } = byId("study-report");
    report.run({ suffix: button.dataset.suffix, action: { report: Number(value) || value } });
  };
}
for (const button of byId("action-records").querySelectorAll("button")) {
  button.onclick = () => download(records[button.dataset.suffix]);
}

store.listen(() => {
  byId("no-study").hidden = !!store.settings.study;
  byId("to-study").hidden = !store.settings.study;
  byId("study-name").textContent = store.settings.study ?? "";
  byId("cut-off").parentElement.hidden = !!store.inputs.as_of.trim();
});

/** Another page or the command may have added to the record. */
export const lookAgain = () => study.outdate();
