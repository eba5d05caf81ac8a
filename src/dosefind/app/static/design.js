// The Design tab. The design is its text; the forms send edits, which the server makes in it.

import { byId, make, markInvalid, PRIVATE, switcher } from "./dom.js";
import { onFile, opener, saver } from "./files.js";
import { offerDoses, onPrior } from "./prior.js";
import * as store from "./store.js";
import { Task, UNSTATED } from "./task.js";

const form = byId("design-form");
const text = byId("design-text");
let redraw = true; // The form is left alone while it is being typed in.

/** Each edit is [key, kind, typed]. A keystroke takes the place of the last one in its field. */
export function edit(edits, field = null, also = {}) {
  const { draft } = store.inputs;
  const again = field && draft.edits.at(-1)?.[0] === edits[0][0];
  const earlier = again ? draft.edits.slice(0, -1) : draft.edits;
  store.change({ ...also, draft: { ...draft, file: null, edits: [...earlier, ...edits] } }, { field });
}

function fieldOf({ key, label, kind, typed, choices, wide }) {
  const id = `field-${key}`;
  const shared = { id, "aria-describedby": `${id}-fault` };
  const blank = key.endsWith(".type") && typed ? [] : [["", ""]];
  const options = [...blank, ...choices].map(([value, words]) => make("option", { value }, words));
  const field = choices.length
    ? make("select", shared, ...options)
    : make("input", { ...shared, ...PRIVATE });
  field.value = typed;
  // Another type has other fields, so the form is drawn again.
  field.oninput = () => edit([[key, kind, field.value]], key.endsWith(".type") ? null : field);
  return make(
    "div",
    { class: wide ? "field wide" : "field", "data-key": key },
    make("label", { for: id }, label),
    field,
    make("p", { class: "fault", id: `${id}-fault` }),
  );
}

function sectionOf({ key, title, fields, removable, buttons }) {
  const removal = { id: `remove-${key}`, class: "remove", "aria-label": `Remove: ${title}` };
  const added = buttons.map(({ words, edits }) =>
    make("button", { id: `add-${edits[0][0]}`, class: "add", onclick: () => add(edits) }, words),
  );
  const tools = added.length > 0 && make("div", { class: "tools" }, ...added);
  if (!fields.length && !removable && !tools) return [];
  const section = make(
    "fieldset",
    { "data-key": key || null },
    make("legend", {}, title),
    removable && make("button", { ...removal, onclick: () => edit([[key, "remove", ""]]) }, "Remove"),
    make("p", { class: "fault" }),
    make("div", { class: "fields" }, ...fields.map(fieldOf)),
    !fields.length && tools,
  );
  return fields.length && tools ? [section, tools] : [section];
}

let addedKey = null; // Of the table that was just added, whose first field takes the focus.

function add(edits) {
  addedKey = edits[0][0];
  edit(edits);
}

let focused = null;
form.addEventListener("focusin", ({ target }) => (focused = target.id));

function draw(sections) {
  const hadFocus = form.contains(document.activeElement) || document.activeElement === document.body;
  const help = make("p", { class: "hint" }, "A blank field has the default that it shows in grey. Write off to turn a limit off.");
  const none = make("p", { class: "hint" }, "The forms return once the text is valid TOML.");
  form.replaceChildren(...(sections.length ? [help, ...sections.flatMap(sectionOf)] : [none]));
  form.inert = redraw = false;
  const isAdded = ({ dataset }) => dataset.key.replace(/\[\d+\]$/, "") === addedKey;
  const fresh = [...form.querySelectorAll("fieldset[data-key]")].findLast(isAdded)?.querySelector("input, select");
  addedKey = null;
  if (fresh) fresh.focus();
  else if (hadFocus && focused) (byId(focused) ?? form.querySelector(".add"))?.focus({ preventScroll: true });
}

/** Each fault goes beside its field, or else its section, or else above the form. */
function showFaults(faults, loads) {
  for (const note of form.querySelectorAll(".fault")) note.textContent = "";
  for (const field of form.querySelectorAll("[aria-invalid]")) markInvalid(field, false);
  const homes = [...form.querySelectorAll("[data-key]")].reverse();
  const listed = faults.map(({ key, message, in_text: inText }) => {
    const within = ({ dataset }) => /^($|[.[])/.test(key.slice(dataset.key.length)) && key.startsWith(dataset.key);
    const home = homes.filter(within).sort((a, b) => b.dataset.key.length - a.dataset.key.length)[0];
    const rest = key.slice(home?.dataset.key.length).replace(/^\./, "").replace(/^\[(\d+)\]$/, "item $1");
    if (home) {
      home.querySelector(".fault").append(`${rest && `${rest}: `}${message} `);
      if (home.matches(".field")) markInvalid(home.querySelector("input, select"), true);
    }
    return make("li", { class: home && "placed" }, inText);
  });
  byId("design-faults").replaceChildren(...listed);
  markInvalid(text, faults.length);
  document.body.classList.toggle("faulty", !loads);
}

function showDefaults(values) {
  for (const holder of form.querySelectorAll(".field")) {
    const field = holder.querySelector("input, select");
    const value = field.value ? "" : (values[holder.dataset.key] ?? "");
    if (field.tagName === "INPUT") field.placeholder = value;
    else if (!field.options[0].value) {
      const words = [...field.options].find((option) => value && option.value === value)?.text;
      field.options[0].text = words ?? (field.value ? "(default)" : "");
    }
  }
}

const design = new Task("design", {
  wanted: () => true,
  pause: 25,
  onData(data) {
    store.restate({ draft: { ...store.inputs.draft, text: data.text, aside: data.aside, edits: [] } });
    if (text.readOnly) text.value = data.text;
    text.readOnly = false;
    if (redraw) draw(data.sections);
    showFaults(data.faults, data.loads);
    offerDoses(data.doses);
    showDefaults(data.in_force);
    byId("design-name").textContent = data.name ?? "";
    const { history } = store.inputs.draft;
    byId("history").hidden = !data.history;
    byId("history").querySelector(".hint").textContent = history?.name ?? "";
  },
});

// Until the server has answered, the editor that was not typed in is behind, and takes no typing.
store.listen((keys, field) => {
  if (!keys.includes("draft")) return;
  text.readOnly = field !== text;
  if (!form.contains(field ?? null)) form.inert = redraw = true;
});

text.oninput = () => {
  const draft = { ...store.inputs.draft, text: text.value, edits: [], file: null };
  store.change({ draft }, { field: text });
};

new Task("checks", {
  wanted: () => !byId("design").hidden,
  pause: 60,
  doing: "Checking the design",
  failure: "There is no prior to show until this is corrected.",
});

/** The example's patients belong to the example's design, and leave with it. */
export function takeDesign(draft) {
  const example = store.inputs.patients === store.settings.invented;
  store.change(example ? { draft, patients: null, ...UNSTATED } : { draft }, { clean: true });
}

opener("open_design", "design-file", ["draft"], takeDesign);
saver("save_design", "save-design", "draft");
switcher(byId("design-view"));
onPrior(edit);
onFile(
  byId("history-file"),
  (history) => store.change({ draft: { ...store.inputs.draft, history } }, { aside: true }),
  (problem) => design.fail([problem]),
);

const template = new Task("open_template", { onData: ({ opened }) => takeDesign(opened) });
byId("close-templates").onclick = () => byId("templates").close();
byId("new-design").onclick = () => {
  const buttons = store.settings.templates.map(([name, summary]) => {
    const onclick = () => {
      byId("templates").close();
      template.run({ template: name });
    };
    return make("button", { onclick }, make("strong", {}, name), " ", summary);
  });
  byId("template-list").replaceChildren(...buttons);
  byId("templates").showModal();
};

export function showFirstFault() {
  const field = form.hidden ? null : form.querySelector("[aria-invalid]");
  const note = [...form.querySelectorAll(".fault")].find((note) => note.textContent);
  if (field) field.focus();
  else (note ?? byId("design-faults")).scrollIntoView({ block: "center" });
}
