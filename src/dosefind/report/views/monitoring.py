"""A toxicity boundary, and what it does at each true rate."""

from collections.abc import Iterator
from itertools import groupby

from dosefind.core import lazy
from dosefind.core.wording import count, fixed, percent, setting
from dosefind.planning.calibration.monitoring import Monitoring
from dosefind.report.document import Block, Document, Paragraph, Plot, Sheets, warning_boxes
from dosefind.report.provenance import provenance
from dosefind.report.table import Cell, Table


def document(result: Monitoring) -> Document:
    blocks = [*warning_boxes(result.warnings), *section(result), provenance()]
    return Document("A toxicity boundary", blocks)


def section(result: Monitoring, rate: str = "") -> Iterator[Block]:
    """`rate` words the acceptable one, where a figure would not do."""
    yield Paragraph(
        f"With up to {count(len(result.stop_at), 'patient')}, a dose whose DLT rate is "
        f"{rate or setting(result.acceptable)}, which is acceptable, is paused with probability "
        f"{percent(result.false_stop, 2, near=[result.false_stop_limit])}. {result.rule}"
    )
    numbered = list(enumerate(result.stop_at, 1))
    rows: list[list[Cell]] = []
    for dlts, run in groupby(numbered, key=lambda pair: pair[1]):
        first, *others = (patients for patients, _ in run)
        if dlts is not None:
            rows.append([f"{first} to {others[-1]}" if others else str(first), dlts])
    header = ["Known outcomes", "Pause at this many DLTs, or more"]
    yield Sheets(lambda: [Table(header, numbered, name="boundary")])
    if rows:
        yield Table(header, rows, "The boundary", right=[0])
    yield Table(
        ["True DLT rate", "P(paused)", "Before the last patient", "Mean patients"],
        [
            [percent(r.rate), percent(r.p_stop), percent(r.p_stop_early), fixed(r.mean_patients, 1)]
            for r in result.rates
        ],
        "What the boundary does at one dose",
        name="monitoring",
        notes=["These are exact, if each outcome is known before the next patient is treated."],
    )

    def draw() -> "lazy.Figure":
        from dosefind.report.plots.expansion import boundary_plot

        return boundary_plot(result.stop_at)

    yield Plot("boundary", draw, "The DLTs that pause a dose, as its outcomes become known.")
