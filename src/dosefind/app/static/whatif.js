// The advice after a cohort that is only supposed. That cohort never enters the store.

import { byId, make } from "./dom.js";
import { Task, TRIAL } from "./task.js";

const MOST_BUTTONS = 12;

const dose = byId("suppose-dose");
const others = ["moderates", "responses"].map((name) => [name, byId(`suppose-${name}`)]);
let doses = [];
let supposed = null; // The number of DLTs.

const task = new Task("whatif", {
  needs: TRIAL,
  options() {
    const counts = others.map(([name, list]) => [name, list.parentElement.hidden ? 0 : list.selectedIndex]);
    return { supposed: { dose: dose.selectedIndex, dlts: supposed, ...Object.fromEntries(counts) } };
  },
  onData: ({ supposing }) => (byId("supposing").textContent = `Hypothetical: ${supposing}`),
});

function suppose(dlts) {
  supposed = dlts;
  byId("hypothetical").hidden = dlts === null;
  byId("real").hidden = dlts !== null;
  byId("supposing").textContent = "Hypothetical";
  [...byId("suppose-dlts").children].forEach((button, n) => button.setAttribute("aria-pressed", n === dlts));
  if (dlts === null) task.drop();
  else task.run();
}

/** Arms may differ in the size of their cohorts. */
function offerCounts() {
  const { size } = doses[dose.selectedIndex];
  const counts = Array.from({ length: Math.min(size, MOST_BUTTONS) + 1 }, (_, n) => n);
  const buttons = counts.map((dlts) => {
    const label = `What if ${dlts} of ${size} have a DLT`;
    const onclick = () => suppose(dlts === supposed ? null : dlts);
    return make("button", { "aria-label": label, "aria-pressed": "false", onclick }, String(dlts));
  });
  byId("suppose-dlts").replaceChildren(...buttons);
  for (const [, list] of others) {
    list.replaceChildren(...counts.map((n) => make("option", { selected: String(n) === list.value }, String(n))));
  }
}

export function offerWhatIf(offered) {
  doses = offered.doses;
  byId("suppose").disabled = byId("suppose").hidden = !doses.length;
  if (!doses.length) return;
  dose.replaceChildren(...doses.map(({ label }) => make("option", {}, label)));
  dose.selectedIndex = offered.first;
  for (const [name, list] of others) list.parentElement.hidden = !offered[name];
  offerCounts();
}

export function withdrawWhatIf() {
  suppose(null);
  byId("suppose").disabled = true;
  dose.selectedIndex = -1;
}

dose.onchange = () => {
  offerCounts();
  suppose(supposed <= doses[dose.selectedIndex].size ? supposed : null);
};
for (const [, list] of others) list.onchange = () => suppose(supposed ?? 0);
byId("drop-hypothetical").onclick = () => {
  byId("suppose-dlts").children[supposed].focus();
  suppose(null);
};
