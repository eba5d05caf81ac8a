// A table of text cells that works like a small spreadsheet, for one of the store's tables.

import { make, PRIVATE } from "./dom.js";
import { move, paste } from "./grid-keys.js";
import { showColumns } from "./grid-notes.js";
import * as store from "./store.js";

const KEYS = "Type or paste. Arrows and Enter move; Esc leaves the table.";

export class Grid {
  /** Shows the store's table `key`, or one that the server gives to `standIn` for it. */
  constructor(element, key, title) {
    Object.assign(this, { element, key, title, columns: { read: [] }, cells: [], headers: [] });
    this.heading = title.textContent;
    this.questions = make("div", { class: "grid-questions", role: "alert" });
    this.body = make("table", { "aria-labelledby": title.id });
    this.frame = make("div", { class: "grid-frame" }, this.body);
    this.leftOut = make("p", { class: "notice" });
    this.footer = make("div", { class: "grid-footer hint" }, KEYS);
    element.classList.add("grid");
    element.append(this.questions, this.frame, this.leftOut, this.footer);
    this.body.oninput = ({ target }) => this.typed(target);
    this.body.onkeydown = (event) => move(this, event);
    this.body.onpaste = (event) => paste(this, event);
    this.body.addEventListener("focusin", ({ target }) => this.offerChoices(target));
    this.body.addEventListener("focusout", () => this.footer.replaceChildren(this.table?.locked || KEYS));
    store.listen((keys, field) => {
      if (!keys.includes(key)) return;
      this.substitute = this.note = null;
      if (field) this.showName();
      else this.draw();
    });
    // The latest patients stay in view while notes come and go around the table.
    let room = 0;
    new ResizeObserver(() => {
      const { scrollTop, scrollHeight, clientHeight } = this.frame;
      if (room && scrollTop && scrollTop + room >= scrollHeight - 2) this.showEnd();
      room = clientHeight;
    }).observe(this.frame);
  }

  get table() {
    return this.substitute ?? store.inputs[this.key];
  }

  /** Null goes back to the store's own. The first edit stores the one that is shown. */
  standIn(table, note) {
    const same = JSON.stringify(table) === JSON.stringify(this.substitute ?? null);
    Object.assign(this, { substitute: table, note });
    if (!same) this.draw();
  }

  showName() {
    const name = [store.inputs[this.key]?.name, this.note].filter(Boolean).join(", ");
    this.title.replaceChildren(this.heading, " ", make("small", {}, name));
  }

  showEnd() {
    this.frame.scrollTop = this.frame.scrollHeight;
  }

  draw() {
    const focused = this.body.contains(document.activeElement) && document.activeElement.place;
    this.showName();
    this.cells = this.headers = [];
    this.end = null;
    this.questions.replaceChildren();
    this.leftOut.replaceChildren();
    if (!this.table) return this.body.replaceChildren();
    const { header, above, locked } = this.table;
    const rows = this.table.rows.length ? this.table.rows : [this.blankRow()];
    const names = Array.from({ length: Math.max(...rows.map((row) => row.length)) }, (_, n) => header[n] ?? "");
    const widths = names.map((name, column) =>
      Math.min(26, Math.max(3, name.length, ...rows.map((row) => row[column]?.length ?? 0))),
    );
    this.cells = rows.map((texts, row) => {
      const number = row + above.length + 2;
      const cells = names.map((name, column) => {
        const label = `${name || "no header"}, row ${number}`;
        const cell = make("input", { ...PRIVATE, size: widths[column], "aria-label": label });
        return Object.assign(cell, { value: texts[column] ?? "", place: [row, column], readOnly: !!locked });
      });
      const label = `Remove row ${number}`;
      const remove = make("button", { tabindex: -1, title: label, "aria-label": label }, "×");
      return [...cells, Object.assign(remove, { place: [row, names.length], onclick: () => this.remove(row) })];
    });
    const lines = this.cells.map((cells, row) => {
      const number = make("th", { scope: "row" }, String(row + above.length + 2));
      return make("tr", {}, number, ...cells.map((cell) => make("td", {}, cell)));
    });
    this.headers = names.map((name) => make("th", { scope: "col" }, name));
    this.body.replaceChildren(
      make("thead", {}, make("tr", {}, make("td"), ...this.headers, make("td"))),
      make("tbody", {}, ...lines),
    );
    this.footer.replaceChildren(locked || KEYS);
    showColumns(this, this.columns);
    if (focused) this.focus(Math.min(focused[0], rows.length - 1), focused[1]);
  }

  blankRow() {
    return this.table.header.map(() => "");
  }

  /** From its first edit a table is no longer the file that was opened, and its name says so. */
  setRows(rows, { field = null, header = this.table.header, also = {} } = {}) {
    let { name, file, locked } = this.table;
    if (locked) return this.complain(locked);
    if (file) name = name.replace(/( \(edited\))?(\.[^.]*)?$/, " (edited)$2");
    store.change({ ...also, [this.key]: { ...this.table, name, header, rows, file: null } }, { field });
  }

  typed(cell) {
    const [row, column] = cell.place;
    const rows = [...this.table.rows];
    const texts = rows[row] ?? this.blankRow();
    const length = Math.max(texts.length, column + 1);
    rows[row] = Array.from({ length }, (_, n) => (n === column ? cell.value : (texts[n] ?? "")));
    delete cell.dataset.mark;
    this.setRows(rows, { field: cell });
  }

  /** Add these rows, or else a blank one, above any footnotes. `also` changes other inputs too. */
  add(added, also) {
    if (!this.table) return;
    const { rows } = this.table;
    const blank = (row) => rows[row]?.every((text) => !text);
    let place = this.end ?? rows.length;
    let spare = 0;
    while (blank(place + spare)) spare += 1;
    if (place + spare < rows.length) spare = 0; // Blank rows above a footnote are there to stay.
    else if (!added) [place, spare] = [rows.length, 0];
    const fresh = added ?? [this.blankRow()];
    this.setRows(rows.toSpliced(place, spare, ...fresh), { also });
    this.cells[place + fresh.length - 1]?.[0].scrollIntoView({ block: "nearest" });
    this.focus(place, 0);
  }

  addColumn(name) {
    const { header, rows } = this.table;
    this.setRows(rows.map((row) => row.toSpliced(header.length, 0, "")), { header: [...header, name] });
    this.focus(0, header.length);
  }

  remove(row) {
    this.setRows(this.table.rows.toSpliced(row, 1));
    this.focus(Math.min(row, this.cells.length - 1), 0);
  }

  focus(row, column) {
    const cell = this.cells[row]?.[column];
    cell?.focus();
    cell?.select?.();
  }

  complain(message) {
    this.footer.replaceChildren(make("span", { class: "fault", role: "alert" }, message));
  }

  /** The usual entries of a column, for the mouse. They sit apart, so as to cover no cell. */
  offerChoices(cell) {
    const choices = this.columns.choices?.[cell.place?.[1]];
    if (!choices || cell.readOnly) return;
    const buttons = choices.map((choice) => {
      const onclick = () => {
        cell.value = choice;
        cell.select();
        store.endStep();
        this.typed(cell);
      };
      const onmousedown = (event) => event.preventDefault(); // The cell keeps the focus.
      return make("button", { tabindex: -1, onclick, onmousedown }, choice);
    });
    this.footer.replaceChildren("Type, or choose:", ...buttons);
  }
}
