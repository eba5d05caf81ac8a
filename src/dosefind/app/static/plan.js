// The Plan tab.

import { byId, switcher } from "./dom.js";
import { opener, reporter, saver } from "./files.js";
import { Grid } from "./grid.js";
import { showFaults } from "./grid-notes.js";
import * as store from "./store.js";
import { refreshAll, Task, TRIAL } from "./task.js";

const needs = ["draft", "scenarios"];
const grid = new Grid(byId("scenarios"), "scenarios", byId("scenarios-name"));
const shown = (id) => !byId("plan").hidden && !byId(id).hidden;

new Task("scenarios", {
  needs,
  wanted: () => shown("plan"),
  onData({ table, note, choices, arm, outcome, faults }) {
    if (faults) return showFaults(grid, faults);
    grid.columns = { read: [], choices, identifier: 0 };
    grid.standIn(table, note);
    const each = [arm && "arm", outcome && `outcome (${outcome.join(", ")})`].filter(Boolean).join(" and each ");
    byId("scenario-rows").textContent = each && `A scenario has a row for each ${each}.`;
  },
});

new Task("characteristics", {
  needs,
  wanted: () => shown("characteristics"),
  pause: 400,
  doing: "Working out the operating characteristics",
  failure: "There is nothing to show until this is corrected.",
});

const pathways = new Task("pathways", {
  needs: TRIAL,
  options: () => ({ cohorts: +byId("cohorts").value, with_patients: !!byId("pathways-from").value }),
  wanted: () => shown("pathways"),
  doing: "Following the pathways",
  failure: "There are no pathways to show.",
});
byId("cohorts").onchange = byId("pathways-from").onchange = () => pathways.outdate();

switcher(byId("plan-view"), refreshAll);
byId("add-scenario").onclick = () => grid.add();
byId("generate").onclick = () => store.change({ scenarios: null }, { clean: true });
opener("open_scenarios", "scenarios-file", ["draft"], (scenarios) =>
  store.change({ scenarios }, { clean: true }),
);
saver("save_scenarios", "save-scenarios", "scenarios");
reporter("save_protocol", "protocols", { needs, doing: "Writing the appendix" });
