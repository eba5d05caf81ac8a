"""A simulation with arms: the trial as a whole, and then each arm."""

from collections.abc import Iterator

import numpy as np

from dosefind.arms.simulate import ArmsSimulation
from dosefind.core.wording import fixed, listed, percent
from dosefind.design.accrual import MONTH
from dosefind.report.document import (
    Block,
    Brief,
    Callout,
    Document,
    Full,
    Heading,
    Paragraph,
    Sheets,
)
from dosefind.report.provenance import provenance
from dosefind.report.sections import arms, characteristics, simulated_expansion
from dosefind.report.table import Cell, Table
from dosefind.report.views.simulation import scenario_sources


def document(result: ArmsSimulation) -> Document:
    sources = scenario_sources(next(iter(result.arms.values())))
    notes = [warning.message for warning in result.warnings]
    brief: list[Block] = [Paragraph(method(result), quiet=True), whole_trial(result)]
    for name, arm in result.arms.items():
        tables = characteristics.by_dose_table(arm), characteristics.summary_table(arm)
        brief += arms.of_arm(name, [*tables, *simulated_expansion.in_brief(arm)])
    trials = [("Trials", f"{result.trials:,} in each scenario")]
    blocks: list[Block] = [
        *([Callout("Note", notes, "note")] if notes else []),
        Brief(brief),
        Full(lambda: [*in_full(result), *arms.rules(result.design)]),
        Sheets(lambda: sheets(result)),
        provenance([result.design], sources, seed=result.seed, settings=trials),
    ]
    return Document("Operating characteristics", blocks, result.design.stated_name, sources)


def method(result: ArmsSimulation) -> str:
    design = result.design
    paces = listed(f"{arm.table.pace:g} for {arm.name}" for arm in design.arms)
    unequal = len({arm.table.pace for arm in design.arms}) > 1
    course = (
        "The arms take turns to treat a cohort, as patients come to them "
        f"{f'at the relative rates {paces}' if unequal else 'equally fast'}, and each decision "
        "has every earlier outcome of every arm."
    )
    if design.is_timed:
        course = (
            "Each arm has its own arrivals from day 0, and each decision has what every arm knows "
            "on that day. An arm that is advised to wait is analysed again after the next outcome "
            "in any arm."
        )
    expansion = " The arms then expand one after another, in their order."
    return (
        f"Monte Carlo: {result.trials:,} trials in each scenario, with seed {result.seed}. "
        f"{course} A stop is final. Once no arm can go on, each selects on all the data."
        f"{expansion if design.arms[0].design.expansion else ''}"
    )


def whole_trial(result: ArmsSimulation) -> Table:
    correct, overdose, patients, dlts, days = result.whole[0]
    means = {"Patients": patients, "DLTs": dlts}
    notes = [
        "The true MTD of an arm is judged by its own curve, even where a gate keeps the arm below "
        f"it. The standard error of a probability is at most {percent(result.whole[1, :2].max())}."
    ]
    if result.design.is_timed:
        means["Months"] = days / MONTH
    if result.design.arms[0].design.expansion:
        sizes = [[each.sample_size for each in arm.expansion] for arm in result.arms.values()]
        means["In expansions"] = np.sum(sizes, axis=0)
        notes.append("The last column has the expansions' patients. The others leave them out.")
    rows: list[list[Cell]] = [
        [
            each.name,
            percent(correct[i]),
            percent(overdose[i]),
            *(fixed(v[i], 1) for v in means.values()),
        ]
        for i, each in enumerate(result.given[: characteristics.MAX_SHOWN])
    ]
    return Table(
        ["Scenario", "Correct in every arm", "An overdose in any", *means],
        rows,
        "The whole trial",
        name="whole trial",
        groups=["", "Selection", "Selection", *["Mean"] * len(means)],
        notes=notes,
    )


def in_full(result: ArmsSimulation) -> Iterator[Block]:
    yield Paragraph(method(result))
    yield whole_trial(result)
    for name, arm in result.arms.items():
        yield Heading(f"Operating characteristics of {name}")
        yield from arms.of_arm(name, characteristics.tables_first(characteristics.blocks(arm)))


def sheets(result: ArmsSimulation) -> Iterator[Table]:
    """The main one has the doses of every arm."""
    own = {name: [*characteristics.sheets(arm)] for name, arm in result.arms.items()}
    yield arms.joined({name: tables[0] for name, tables in own.items()}, "doses")
    for name, tables in own.items():
        yield from (each for each in arms.of_arm(name, tables[1:]) if isinstance(each, Table))
