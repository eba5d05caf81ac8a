"""The expansion's figures in a simulation."""

from collections.abc import Iterator
from dataclasses import replace

from dosefind.core.wording import fixed, percent
from dosefind.planning.simulation import Simulation
from dosefind.report.document import Block, Heading, Paragraph
from dosefind.report.labels import dose_cells, dose_heading
from dosefind.report.table import Cell, Table

MAX_SCENARIOS = 40
RARELY = 0.0005
"""A dose that opens less often than this has no row on a page."""


def summary_table(result: Simulation, most: int = MAX_SCENARIOS) -> Table:
    rows: list[list[Cell]] = [
        [
            scenario.name,
            *map(percent, (each.starts, each.any_paused, each.compared, each.overdose_completed)),
            *(fixed(n, 1) for n in (each.patients_overdosed, each.total_sample_size)),
        ]
        for scenario, each in zip(result.given[:most], result.expansion, strict=False)
    ]
    error = max(
        max(each.standard_errors.opened.max(), each.standard_errors.completed.max())
        for each in result.expansion
    )
    note = (
        f"From {result.expansion[0].trials:,} simulated trials in each scenario, with standard "
        f"errors by dose of at most {percent(error)}. Overdosed counts the expansion's patients, "
        "and both parts the whole trial's. Each expansion outcome is known before the next patient."
    )
    more = len(result.given) - len(rows)
    return Table(
        [
            "Scenario",
            "Starts",
            "A dose pauses",
            "Two complete",
            "Overdose completes",
            "Overdosed",
            "Both parts",
        ],
        rows,
        "The expansion",
        groups=["", *["Probability"] * 4, *["Mean patients"] * 2],
        notes=[note, *([f"And {more:,} more scenarios."] if more else [])],
    )


def by_dose_table(result: Simulation, *, whole: bool = False) -> Table:
    ladder, rows = result.design.ladder, list[list[Cell]]()
    for scenario, each in zip(
        result.given[: None if whole else MAX_SCENARIOS], result.expansion, strict=False
    ):
        shown = [row for row in range(len(ladder)) if whole or each.opened[row] >= RARELY]
        rows += [
            [
                scenario.name if whole or row == shown[0] else None,
                dose_cells(ladder)[row],
                *(
                    percent(p[row])
                    for p in (scenario.truth, each.opened, each.paused, each.completed)
                ),
                *(fixed(n[row], 1) for n in (each.patients, each.dlts)),
                None if each.responses is None else fixed(each.responses[row], 1),
            ]
            for row in shown
        ]
    header = ["Scenario", dose_heading(ladder), "True rate", "Opens", "Pauses", "Completes"]
    table = Table(
        [*header, "Patients", "DLTs", "Responses"],
        rows,
        "The expansion, by dose",
        groups=["", "", "", *["Probability"] * 3, *["Mean"] * 3],
    )
    return table.select(range(8)) if result.truth.response is None else table


def in_brief(result: Simulation) -> Iterator[Block]:
    if result.expansion:
        yield Paragraph("The figures above are those of the escalation alone.", quiet=True)
        yield summary_table(result)


def blocks(result: Simulation) -> Iterator[Block]:
    if result.expansion:
        yield Heading("The expansion", 2)
        yield Paragraph(
            "The figures above are those of the escalation alone. Here each simulated trial goes "
            "on from its own escalation, under the rules of a meeting."
        )
        yield summary_table(result)
        yield by_dose_table(result)


def sheets(result: Simulation) -> Iterator[Table]:
    if result.expansion:
        yield replace(summary_table(result, len(result.given)), name="expansion")
        yield replace(by_dose_table(result, whole=True), name="expansion by dose")
