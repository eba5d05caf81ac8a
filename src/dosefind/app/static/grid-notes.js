// What the reader makes of a grid: the columns and rows that count, its faults and its questions.

import { make, markInvalid } from "./dom.js";

/** Dim the columns that are not read, and keep the one that names the patient in view. */
export function showColumns(grid, { read, identifier }) {
  for (const cells of [grid.headers, ...grid.cells.map((cells) => cells.slice(0, -1))]) {
    cells.forEach((cell, column) => {
      cell.classList.toggle("unread", read.length > 0 && !read.includes(column));
      cell.closest("td, th").classList.toggle("pinned", column === identifier);
    });
  }
}

/** Colour each outcome as it is counted, and strike out the rows that count for nothing. */
export function showRows(grid, { marks, left_out: leftOut }) {
  grid.cells.forEach((cells, row) => {
    const line = cells[0].closest("tr");
    line.classList.toggle("left-out", row in leftOut);
    line.title = row in leftOut ? `Left out: ${leftOut[row]}` : "";
    cells.forEach((cell, column) => {
      if (column === grid.columns.outcome && marks[row]) cell.dataset.mark = marks[row];
      else delete cell.dataset.mark;
    });
  });
  const reasons = Object.values(leftOut);
  const counts = [...new Set(reasons)].map((why) => `${why} (${reasons.filter((each) => each === why).length})`);
  grid.leftOut.textContent = reasons.length ? `Rows that are struck out do not count: ${counts.join("; ")}.` : "";
}

/** Each fault goes under its row, or else over the headers. `choose` is given the choice made. */
export function showFaults(grid, faults, choose) {
  for (const note of grid.element.querySelectorAll(".fault-row, .question")) note.remove();
  for (const cell of grid.element.querySelectorAll("[aria-invalid]")) markInvalid(cell, false);
  faults.forEach(({ message, rows, column, choices }, n) => {
    const id = `${grid.key}-fault-${n}`;
    const buttons = choices.map((choice) => make("button", { onclick: () => choose(choice) }, choice.meaning));
    const note = make("div", { class: "question" }, make("p", { class: "fault", id }, message), ...buttons);
    const lines = rows.map((row) => grid.cells[row]).filter(Boolean);
    if (lines.length) {
      const cell = make("td", { colspan: lines[0].length + 1 }, note);
      lines[0][0].closest("tr").after(make("tr", { class: "fault-row" }, cell));
    } else grid.questions.append(note);
    for (const cell of (lines.length ? lines : [grid.headers]).map((cells) => cells[column]).filter(Boolean)) {
      markInvalid(cell, true);
      cell.setAttribute("aria-describedby", id);
    }
  });
  const first = grid.frame.querySelector(".fault-row");
  const typing = grid.frame.contains(document.activeElement);
  if (!typing) reveal(grid, 0);
  else if (first?.previousElementSibling.contains(document.activeElement)) {
    first.querySelector(".question").scrollIntoView({ block: "nearest" });
  }
}

/** Bring the nth fault into view, with the first cell that it is about. Returns its note. */
export function reveal(grid, n) {
  const id = `${grid.key}-fault-${n}`;
  const note = document.getElementById(id)?.parentElement;
  const cell = grid.frame.querySelector(`[aria-invalid][aria-describedby=${id}]`);
  for (const each of [note, cell]) each?.scrollIntoView({ block: "nearest", inline: "nearest" });
  return note;
}

/** Choices for inputs that have since changed must not be taken. */
export function withdrawChoices(grid) {
  for (const button of grid.element.querySelectorAll(".question button")) button.disabled = true;
}
