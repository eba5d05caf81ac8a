// The frame of the page: its tabs, and what holds on all of them.

import { showFirstFault } from "./design.js";
import { byId } from "./dom.js";
import { keepHistory } from "./history.js";
import "./plan.js";
import * as store from "./store.js";
import { lookAgain } from "./study.js";
import { connect, refreshAll } from "./task.js";
import { showLatest } from "./trial.js";
import "./verify.js";

const tabs = [...document.querySelectorAll("[role=tab]")];

function select(chosen) {
  for (const tab of tabs) {
    tab.setAttribute("aria-selected", tab === chosen);
    tab.tabIndex = tab === chosen ? 0 : -1;
    byId(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
  }
  document.body.dataset.tab = chosen.getAttribute("aria-controls");
  if (chosen.id === "tab-study") lookAgain();
  refreshAll();
}

tabs.forEach((tab, place) => {
  tab.onclick = () => select(tab);
  tab.onkeydown = ({ key }) => {
    const to = { ArrowLeft: place - 1, ArrowRight: (place + 1) % tabs.length, Home: 0, End: -1 }[key];
    if (to === undefined) return;
    tabs.at(to).focus();
    select(tabs.at(to));
  };
});

for (const button of document.querySelectorAll("[data-goes-to]")) {
  button.onclick = () => select(byId(button.dataset.goesTo));
}

byId("to-fault").onclick = () => {
  select(byId("tab-design"));
  showFirstFault();
};

// A step is never taken back out of sight.
keepHistory((keys) => {
  if (keys.includes("draft")) select(byId("tab-design"));
  else if (keys.length) select(byId(keys.includes("scenarios") ? "tab-plan" : "tab-trial"));
});

// The second click of a double click would land on whatever has taken the first one's place.
addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !event.target.closest("button:not([data-repeats])")) return;
    event.stopPropagation();
    event.preventDefault();
  },
  { capture: true },
);

// A file dropped on the page would otherwise take the page's place.
for (const name of ["dragover", "drop"]) {
  addEventListener(name, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}

connect(
  ({ inputs, example, ...settings }) => {
    Object.assign(store.settings, settings, { invented: example ? inputs.patients : undefined });
    store.begin(inputs);
    const folder = settings.study ? "DIR " : "";
    byId("offline").querySelector("code").textContent = `dosefind serve ${folder}--port ${location.port}`;
    select(byId(settings.study ? "tab-study" : "tab-trial"));
    showLatest();
  },
  (connected) => {
    byId("offline").hidden = connected;
    if (connected) lookAgain();
  },
);
