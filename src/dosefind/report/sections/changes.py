"""What changed since the previous listing: the patients, the advice and the estimates."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any

from dosefind.analysis.changes import Change, Changes, corrected
from dosefind.analysis.recommendation import Recommendation
from dosefind.core.ladder import Dose
from dosefind.core.wording import count, listed, percent
from dosefind.design.differences import Difference
from dosefind.report.document import Block, Heading, Paragraph, Sheets
from dosefind.report.labels import dose_cells, dose_heading
from dosefind.report.sections.doses import advised_rows
from dosefind.report.table import Cell, Table

_URGENCY = ("corrected", "removed", "updated", "new")


def changed_patients(result: Changes, most: int) -> Iterator[Block]:
    before, reading = result.before, result.before.trial.reading
    source = reading.source + (f" as of {reading.as_of}" if reading.as_of else "")
    design = "another" if result.design_changes else "today's"
    yield Heading("Since the previous listing")
    yield Paragraph(
        f"Recomputed under {design} design, {source}, with "
        f"{count(before.trial.accounting.treated, 'patient')}, gives: "
        f"{before.advice.in_words(before.ladder)}. {tally(result.entries)}"
    )
    if result.design_changes:
        yield changed_settings(result.design_changes, "The design has changed", "design changes")
    yield from listing_changes(result.entries, most, "changes")


def tally(entries: Sequence[Change]) -> str:
    kinds = Counter(entry.kind for entry in _urgent_first(entries))
    counts = listed(f"{number:,} {kind}" for kind, number in kinds.items())
    return f"Entries: {counts}." if entries else "The data have not changed."


def _urgent_first(entries: Sequence[Change]) -> list[Change]:
    return sorted(
        entries, key=lambda entry: (_URGENCY.index(entry.kind), len(entry.who), entry.who)
    )


def listing_changes(entries: Sequence[Change], most: int, name: str) -> Iterator[Block]:
    if not entries:
        return
    header, rows = ["Who", "Change", "Before", "Now"], _urgent_first(entries)
    yield Sheets(lambda: [Table(header, rows, name=name)])
    table = Table(
        header,
        rows[:most],
        highlight=range(len(corrected(rows[:most]))),
        notes=[f"And {len(rows) - most:,} more."] if len(rows) > most else [],
    )
    yield table if any(entry.before for entry in rows) else table.select([0, 1, 3])


def changed_settings(changes: Sequence[Difference], caption: str = "", name: str = "") -> Table:
    rows = [
        [*line]
        for each in changes
        for line in zip_longest(
            [each.title], each.before.split("\n"), each.now.split("\n"), fillvalue=""
        )
    ]
    return Table(["Setting", "Before", "Now"], rows, caption, name)


def changed_estimates(
    now: Recommendation, before: Mapping[Dose, Mapping[str, Any]], earlier: str
) -> Table:
    """`before` has the earlier `mean` and `p_over` of each dose, and `earlier` heads them."""
    limit = [now.design.limits.overdose]
    rows: list[list[Cell]] = []
    for name, row in zip(dose_cells(now.ladder), now.doses, strict=True):
        was = before.get(row.dose)
        rows.append(
            [
                name,
                percent(was["mean"]) if was else None,
                percent(row.mean),
                percent(was["p_over"], near=limit) if was else None,
                percent(row.p_over, near=limit),
            ]
        )
    return Table(
        [dose_heading(now.ladder), earlier, "Now", earlier, "Now"],
        rows,
        "The estimates, before and now",
        name="changed estimates",
        groups=["", *["Mean DLT rate"] * 2, *["P(overdosing)"] * 2],
        highlight=advised_rows(now),
        right=[0],
    )


def by_dose(result: Recommendation) -> dict[Dose, dict[str, Any]]:
    return {row.dose: row._asdict() for row in result.doses}
