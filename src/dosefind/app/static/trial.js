// The Trial tab.

import { edit } from "./design.js";
import { byId, make, markInvalid } from "./dom.js";
import { onFile, opener, reporter, saver } from "./files.js";
import { Grid } from "./grid.js";
import * as notes from "./grid-notes.js";
import * as store from "./store.js";
import { MEETING, NO_PREVIOUS, refreshAll, Task, TRIAL, UNSTATED } from "./task.js";
import { offerWhatIf, withdrawWhatIf } from "./whatif.js";

const PREVIOUS = "Previous listing: ";
const OVERRIDES = {
  current: "Current dose: ",
  as_of: "As of: ",
  previous_current: `${PREVIOUS}Current dose: `,
  previous_as_of: `${PREVIOUS}As of: `,
};
const DOWNLOADS = ["reports", "evidence", "allocations"];
const NEAR = 150; // Pixels.
const STATED = { events: "the adverse events", current: "Current dose", as_of: "As of", previous: "the comparison" };

const grid = new Grid(byId("patients"), "patients", byId("patients-name"));
const shown = () => !byId("trial").hidden;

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

/** A current dose that was stated before a cohort must not outlast it. */
function offerRows(additions) {
  const buttons = additions.map(({ words, rows, is_cohort: isCohort }) => {
    const onclick = () => grid.add(rows, isCohort ? { current: "" } : {});
    return make("button", { class: isCohort && "primary", onclick }, words);
  });
  const none = make("button", { class: "primary", disabled: true }, "Add the next cohort");
  byId("additions").replaceChildren(...(buttons.length ? buttons : [none]));
}

function offer({ additions, whatif, evidence, randomises }) {
  offerRows(additions);
  offerWhatIf(whatif);
  for (const id of DOWNLOADS) byId(id).disabled = false;
  byId("evidence").hidden = !evidence;
  byId("allocations").hidden = !randomises.length;
  const arm = byId("randomised-arm");
  arm.replaceChildren(...randomises.map((name) => make("option", { value: name, selected: name === arm.value }, name)));
  arm.hidden = !randomises[0];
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
    if (!data.additions) return;
    offer(data);
    plots.refresh();
  },
  onDrop() {
    withdrawWhatIf();
    notes.withdrawChoices(grid);
    offerRows([]);
    for (const id of DOWNLOADS) byId(id).disabled = true;
  },
  onDone: refreshAll,
  onFail() {
    advice.status.querySelectorAll("li").forEach((problem, n) => {
      const onclick = () => notes.reveal(grid, n).querySelector("button")?.focus();
      if (byId(`patients-fault-${n}`)) problem.append(" ", make("button", { onclick }, "Show it"));
    });
  },
});

// Drawing is the slow part of an answer, so plots that are out of sight wait until they come near.
// The others begin once the advice is known, so as not to delay it.
function isNear({ element }) {
  const hasPlace = advice.state === "done" || !!element.querySelector("svg");
  return hasPlace && element.offsetParent && element.getBoundingClientRect().top < innerHeight + NEAR;
}
const plots = new Task("plots", { needs: TRIAL, wanted: () => !byId("reports").disabled && isNear(plots) });
for (const name of ["scroll", "resize", "click"]) addEventListener(name, () => setTimeout(() => plots.refresh()), true);

const meeting = new Task("meeting", {
  needs: MEETING,
  wanted: () => shown() && byId("in-full").open && advice.state === "done",
  doing: "Laying out the report",
});
byId("in-full").ontoggle = () => meeting.refresh();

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
reporter("save_evidence", "evidence", { needs: TRIAL, doing: "Writing the table" });
reporter("save_allocations", "allocations", {
  needs: TRIAL,
  options: () => ({ seed: byId("seed").value, arm: byId("randomised-arm").value, strata: byId("strata").value }),
});
