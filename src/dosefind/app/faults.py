"""The reader's questions and faults, each placed in the grid and with its answers as choices."""

import re
from collections.abc import Mapping
from typing import TypedDict

from dosefind.app.edits import Edit
from dosefind.app.request import PageTable
from dosefind.app.values import as_toml
from dosefind.app.wording import in_page_words
from dosefind.core.errors import MAX_SHOWN, InputError
from dosefind.files.listings.questions import Answer, Question

_CELL = re.compile(r'row (\d+)(?:, column "(.*?)")?: (.*)', re.S)


class Choice(TypedDict):
    meaning: str
    edits: list[Edit]
    """Of the design's `[columns]`."""
    options: dict[str, str]
    """Fields under the grid. A blank is for the user to fill in."""


class Fault(TypedDict):
    message: str
    rows: list[int]
    """Places in the grid, from 0. Empty for a fault of a whole column or table."""
    column: int | None
    choices: list[Choice]


def unplaced(message: str) -> Fault:
    return Fault(message=in_page_words(message), rows=[], column=None, choices=[])


def of_question(
    question: Question, table: PageTable, places: Mapping[tuple[str, int], int], current: str
) -> Fault:
    """`places` has the grid's row for each source and row number that a question may give."""
    rows = [places[key] for n in question.rows if (key := (question.source, n)) in places]
    ours = rows or (not question.rows and question.source.startswith(table.name))
    header = question.columns[0] if question.columns else None
    column = table.header.index(header) if ours and header in table.header else None
    subject = f"Column “{header}”: " if header is not None and not rows else ""
    return Fault(
        message=in_page_words((subject if ours else f"{question.place}: ") + question.text),
        rows=rows,
        column=column,
        choices=[_choice(answer, current) for answer in question.answers],
    )


def _choice(answer: Answer, current: str) -> Choice:
    options = {k: "" if v.isalpha() else v.strip('"') for k, v in answer.options.items()}
    if "=" in options.get("current", "") and "=" in current:  # Another arm's is stated already.
        options["current"] = f"{current}; {options['current']}"
    return Choice(
        meaning=answer.meaning,
        edits=[Edit(f"columns.{k}", "toml", as_toml(v)) for k, v in answer.settings.items()],
        options=options,
    )


def of_error(error: InputError, table: PageTable) -> list[Fault]:
    """For an error that holds only sentences: each with the cell that it names."""
    found, first = [], len(table.above) + 2
    for problem in error.problems[:MAX_SHOWN]:
        fault = unplaced(problem)
        if (cell := _CELL.search(problem)) and int(cell[1]) >= first:
            column = table.header.index(cell[2]) if cell[2] in table.header else None
            fault = Fault(message=cell[3], rows=[int(cell[1]) - first], column=column, choices=[])
        found.append(fault)
    return found
