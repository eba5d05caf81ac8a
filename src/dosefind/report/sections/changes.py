"""What changed since the previous listing: the patients, the advice and the estimates."""

from collections import Counter
from collections.abc import Iterator

from dosefind.analysis.changes import Changes
from dosefind.core.wording import count, listed, percent
from dosefind.report.document import Block, Heading, Paragraph, Sheets
from dosefind.report.labels import dose_cells, dose_heading
from dosefind.report.sections.doses import advised_rows
from dosefind.report.table import Cell, Table

_URGENCY = ("corrected", "removed", "updated", "new")


def changed_patients(result: Changes, most: int) -> Iterator[Block]:
    before, entries = result.before, sorted(result.entries, key=lambda e: _URGENCY.index(e.kind))
    reading = before.trial.reading
    source = reading.source + (f" as of {reading.as_of}" if reading.as_of else "")
    kinds = listed(f"{n:,} {kind}" for kind, n in Counter(e.kind for e in entries).items())
    yield Heading("Since the previous listing")
    yield Paragraph(
        f"On {source}, with {count(before.trial.accounting.treated, 'patient')}, the advice was to "
        f"{before.advice.in_words(before.ladder)}. "
        + (f"Entries: {kinds}." if entries else "The data have not changed.")
        + (" That was under another design." if result.design_changes else "")
    )
    if result.design_changes:
        yield Table(
            ["Setting", "Before", "Now"],
            [[each.key, each.before, each.now] for each in result.design_changes],
            "The design has changed",
            name="design changes",
        )
    if entries:
        header = ["Who", "Change", "Before", "Now"]
        yield Sheets(lambda: [Table(header, entries, name="changes")])
        yield Table(
            header,
            entries[:most],
            highlight=[i for i, entry in enumerate(entries[:most]) if entry.kind in _URGENCY[:2]],
            notes=[f"And {len(entries) - most:,} more."] if len(entries) > most else [],
        )


def changed_estimates(result: Changes) -> Table:
    now, before = result.now, {row.dose: row for row in result.before.doses}
    limit = [now.design.limits.overdose]
    rows: list[list[Cell]] = []
    for name, row in zip(dose_cells(now.ladder), now.doses, strict=True):
        was = before.get(row.dose)
        rows.append(
            [
                name,
                percent(was.mean) if was else None,
                percent(row.mean),
                percent(was.p_over, near=limit) if was else None,
                percent(row.p_over, near=limit),
            ]
        )
    return Table(
        [dose_heading(now.ladder), "Before", "Now", "Before", "Now"],
        rows,
        "The estimates, before and now",
        name="changed estimates",
        groups=["", *["Mean DLT rate"] * 2, *["P(overdosing)"] * 2],
        highlight=advised_rows(now),
        right=[0],
    )
