"""What BOIN, Keyboard and 3+3 show in place of a model. They say nothing of an untried dose."""

from collections.abc import Iterator

from dosefind.analysis.recommendation import Recommendation
from dosefind.core.wording import percent, setting
from dosefind.report.document import Block, Heading, Paragraph
from dosefind.report.labels import dose_cells, dose_heading
from dosefind.report.sections.doses import advised_rows, barred_by, barred_rows, standing
from dosefind.report.table import Cell, Table


def by_dose(result: Recommendation) -> Table:
    rows: list[list[Cell]] = []
    for name, row in zip(dose_cells(result.ladder), result.doses, strict=True):
        rates: list[Cell] = [None] * 3
        if row.evaluated:
            rates = [*map(percent, (row.dlts / row.evaluated, row.lower, row.upper))]
        barred = barred_by(result, row)
        rows.append([name, row.evaluated, row.dlts, row.pending, *rates, barred])
    tail = (1 - result.level) / 2
    names = ["Observed", setting(tail), setting(1 - tail)]
    return Table(
        [dose_heading(result.ladder), "Known", "DLTs", "Pending", *names, "Barred by"],
        rows,
        name="doses",
        main=True,
        groups=["", *["Outcomes"] * 3, *["DLT rate"] * 3, ""],
        highlight=advised_rows(result),
        muted=barred_rows(result),
        notes=[
            f"The two percentiles bound a {setting(result.level)} credible interval from that "
            "dose's patients alone, under a uniform prior. The decision does not use it.",
            *standing(result),
        ],
    )


def method(result: Recommendation) -> Iterator[Block]:
    from dosefind.report.views.decisions import comparator_blocks

    statement = result.design.models[0].statement(result.ladder)
    yield Heading(statement.title)
    yield Paragraph(". ".join(filter(None, (statement.formula, statement.prior))))
    yield from comparator_blocks(result)
