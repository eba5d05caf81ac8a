// The fields of a committee's decision: one set for each arm, beginning at the advice.

import { byId, make, PRIVATE } from "./dom.js";

const holder = byId("decision-arms");

function fieldsOf({ name, advice, kind, size, treats, expands, reopens, any_amount: anyAmount, doses }, place) {
  const radio = (value, words) =>
    make("label", {}, make("input", { type: "radio", name: `kind-${place}`, value, checked: value === kind }), words);
  const inArm = name ? ` in ${name}` : "";
  const cohort = make("input", { "aria-label": `Cohort size${inArm}`, size: 2, inputmode: "numeric", value: size });
  const options = doses.map(({ label, advised }) => make("option", { selected: advised }, label));
  const next = make("select", { "aria-label": `The next dose${inArm}` }, ...options);
  if (anyAmount) next.append(make("option", {}, "another amount"));
  const amount = make("input", { "aria-label": `The amount${inArm}`, size: 10, ...PRIVATE });
  const dosing = make("fieldset", { class: "dosing" }, cohort, make("span", {}, "at"), next, amount);
  const boxes = doses.map(({ advised }) => make("input", { type: "checkbox", checked: advised && kind !== "dose" }));
  const labelled = boxes.map((box, n) => make("label", {}, box, doses[n].label));
  const another = make("input", { "aria-label": `Another amount${inArm}`, placeholder: "another", size: 10, ...PRIVATE });
  if (anyAmount) labelled.push(another);
  const several = make("div", { class: "tools several", role: "group", "aria-label": `Doses${inArm}` }, ...labelled);
  const element = make(
    "fieldset",
    { class: "arm", "aria-label": name },
    make("p", {}, name && make("strong", {}, `${name}. `), `The advice was to ${advice}.`),
    treats && make("div", { class: "tools" }, radio("dose", "Treat"), dosing),
    expands && radio("expand", "Expand at these doses"),
    radio("pause", "Pause until the next meeting"),
    radio("close", name ? "Close the arm" : "Close, and carry doses forward"),
    reopens && radio("reopen", "Reopen the arm, for advice at the next meeting"),
    several,
  );
  const chosen = () => element.querySelector("[type=radio]:checked");
  return {
    element,
    kind: () => chosen().value,
    /** Doses are carried forward only once the whole trial `closes`. */
    show(closes) {
      dosing.disabled = chosen().value !== "dose";
      amount.hidden = next.selectedIndex < doses.length;
      several.hidden = !(closes || chosen().value === "expand");
      if (!several.hidden) chosen().parentElement.after(several);
    },
    read() {
      const ticked = doses.filter((_, n) => boxes[n].checked).map(({ amounts }) => amounts);
      if (another.value.trim()) ticked.push(another.value.trim());
      const one = doses[next.selectedIndex]?.amounts ?? amount.value.trim();
      const picked = dosing.disabled ? (several.hidden ? [] : ticked) : [one];
      return { arm: name, kind: chosen().value, doses: picked, cohort_size: cohort.value };
    },
  };
}

let arms = [];

function show() {
  const closes = arms.every((arm) => arm.kind() === "close");
  for (const arm of arms) arm.show(closes);
}
holder.onchange = ({ target }) => target.matches("[type=radio], select") && show();

export function offerDecision(options) {
  arms = options.map(fieldsOf);
  holder.replaceChildren(...arms.map(({ element }) => element));
  show();
}

export const decisions = () => arms.map((arm) => arm.read());
