// The Trial tab.

import { edit } from "./design.js";
import { byId, make, markInvalid } from "./dom.js";
import { onFile, opener, reporter, saver } from "./files.js";
import { Grid } from "./grid.js";
import * as notes from "./grid-notes.js";
import * as store from "./store.js";
import { MEETING, NO_PREVIOUS, Task, TRIAL, UNSTATED } from "./task.js";

const PREVIOUS = "Previous listing: ";
const OVERRIDES = {
  current: "Current dose: ",
  as_of: "As of: ",
  previous_current: `${PREVIOUS}Current dose: `,
  previous_as_of: `${PREVIOUS}As of: `,
};
const STATED = { events: "the adverse events", current: "Current dose", as_of: "As of", previous: "the comparison" };

const grid = new Grid(byId("patients"), "patients", byId("patients-name"));
const shown = () => !byId("trial").hidden;
const addCohort = byId("add-cohort");
const dose = byId("suppose-dose");
let cohort = [];
let supposed = null; // The number of DLTs in the hypothetical cohort. It never enters the store.

export const showLatest = () => grid.showEnd();

/** An answer to one of the reader's questions goes into the design, or a field under the table. */
function choose({ edits, options }) {
  const given = Object.fromEntries(Object.entries(options).filter(([, value]) => value));
  if (edits.length) edit(edits, null, given);
  else if (Object.keys(given).length) store.change(given);
  byId(Object.keys(options)[0] ?? "add-patient").focus();
}

function showFaults(faults) {
  const prefixes = { ...OVERRIDES, previous: PREVIOUS };
  const homeOf = ({ message }) => Object.keys(prefixes).find((key) => message.startsWith(prefixes[key]));
  notes.showFaults(grid, faults.filter((fault) => !homeOf(fault)), choose);
  for (const [key, prefix] of Object.entries(prefixes)) {
    const message = faults.find((fault) => homeOf(fault) === key)?.message;
    byId(`${key}-fault`).textContent = message?.slice(prefix.length) ?? "";
    if (key in OVERRIDES) markInvalid(byId(key), message);
  }
}

function offer({ cohort: rows, advised, doses, dose: place, size }) {
  cohort = rows;
  addCohort.disabled = !rows.length;
  if (rows.length) addCohort.textContent = `Add a cohort at ${advised}`;
  byId("reports").disabled = false;
  byId("suppose").disabled = byId("suppose").hidden = !doses.length;
  dose.replaceChildren(...doses.map((label) => make("option", {}, label)));
  dose.selectedIndex = place;
  const buttons = Array.from({ length: Math.min(size, 12) + 1 }, (_, dlts) => {
    const label = `What if ${dlts} of ${size} have a DLT`;
    const onclick = () => suppose(dlts === supposed ? null : dlts);
    return make("button", { "aria-label": label, "aria-pressed": "false", onclick }, String(dlts));
  });
  byId("suppose-dlts").replaceChildren(...buttons);
}

function offerColumns(names) {
  const buttons = names.map((name) => {
    const onclick = () => {
      byId("columns").hidePopover();
      grid.addColumn(name);
    };
    return make("button", { onclick }, name);
  });
  byId("columns").replaceChildren(make("h2", {}, "Add a column"), ...buttons);
  byId("add-column").disabled = !names.length;
}

const advice = new Task("advice", {
  needs: MEETING,
  wanted: shown,
  doing: "Updating",
  failure: "There is no advice until this is settled.",
  onData(data) {
    if (data.columns) {
      grid.standIn(data.table);
      notes.showColumns(grid, (grid.columns = data.columns));
      offerColumns(data.columns.absent);
    }
    if (data.rows) {
      notes.showRows(grid, data.rows);
      grid.end = data.rows.end;
    }
    if (data.faults) showFaults(data.faults);
    if (data.cohort) offer(data);
  },
  onDrop() {
    suppose(null);
    notes.withdrawChoices(grid);
    addCohort.textContent = "Add the next cohort";
    addCohort.disabled = byId("reports").disabled = byId("suppose").disabled = true;
    dose.selectedIndex = -1;
  },
  onDone: () => meeting.refresh(),
  onFail() {
    advice.status.querySelectorAll("li").forEach((problem, n) => {
      const onclick = () => notes.reveal(grid, n).querySelector("button")?.focus();
      if (byId(`patients-fault-${n}`)) problem.append(" ", make("button", { onclick }, "Show it"));
    });
  },
});

const meeting = new Task("meeting", {
  needs: MEETING,
  wanted: () => shown() && byId("in-full").open && advice.state === "done",
  doing: "Laying out the report",
});
byId("in-full").ontoggle = () => meeting.refresh();

const whatif = new Task("whatif", {
  needs: TRIAL,
  options: () => ({ dose: dose.selectedIndex, dlts: supposed }),
  onData: ({ supposing }) => (byId("supposing").textContent = `Hypothetical: ${supposing}`),
});

function suppose(dlts) {
  supposed = dlts;
  byId("hypothetical").hidden = dlts === null;
  byId("real").hidden = dlts !== null;
  byId("supposing").textContent = "Hypothetical";
  [...byId("suppose-dlts").children].forEach((button, n) => button.setAttribute("aria-pressed", n === dlts));
  if (dlts === null) whatif.drop();
  else whatif.run();
}
dose.onchange = () => suppose(supposed);
byId("drop-hypothetical").onclick = () => {
  byId("suppose-dlts").children[supposed].focus();
  suppose(null);
};

for (const key in OVERRIDES) {
  const field = byId(key);
  field.oninput = () => store.change({ [key]: field.value }, { field });
}
store.listen((keys, field) => {
  for (const key in OVERRIDES) if (byId(key) !== field) byId(key).value = store.inputs[key];
  const { patients, events, current, previous } = store.inputs;
  byId("previous-settings").hidden = byId("drop-previous").hidden = !previous;
  byId("drop-previous").textContent = `Stop comparing with ${previous?.name}`;
  byId("drop-events").hidden = !events;
  byId("drop-events").textContent = `Stop using ${events?.name}`;
  document.querySelector("[data-opens=events-file]").disabled = !patients;
  if (keys.length) byId("cleared").textContent = "";
  byId("overridden").hidden = !current.trim();
  byId("invented").hidden = !patients || patients.name !== store.settings.invented?.name;
});

// A current dose that was stated before this cohort must not outlast it.
addCohort.onclick = () => grid.add(cohort, { current: "" });
byId("add-patient").onclick = () => grid.add();
byId("clear-patients").onclick = () => store.change({ patients: null, ...UNSTATED }, { clean: true });

opener("open_patients", "patients-file", ["draft"], (patients) => {
  const stated = Object.keys(STATED).filter((key) => store.inputs[key]).map((key) => STATED[key]);
  store.change({ patients, ...UNSTATED }, { clean: true });
  if (stated.length) byId("cleared").textContent = `Cleared with the earlier listing: ${stated.join(", ")}.`;
  showLatest();
});
onFile(
  byId("events-file"),
  (events) => store.change({ events }),
  (problem) => grid.complain(problem),
);
byId("drop-events").onclick = () => {
  document.querySelector("[data-opens=events-file]").focus();
  store.change({ events: null });
};
onFile(
  byId("previous-file"),
  (previous) => store.change({ ...NO_PREVIOUS, previous }),
  (problem) => (byId("previous-fault").textContent = problem),
);
byId("drop-previous").onclick = () => {
  document.querySelector("[data-opens=previous-file]").focus();
  store.change(NO_PREVIOUS);
};
saver("save_patients", "save-patients", "patients");
reporter("save_meeting", "reports", { needs: MEETING, doing: "Writing the report" });
