"""A simulation with arms: the trial as a whole, and then each arm."""

from collections.abc import Iterator

from dosefind.arms.simulate import ArmsSimulation
from dosefind.core.wording import fixed, listed, percent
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
from dosefind.report.sections import arms, characteristics
from dosefind.report.table import Cell, Table
from dosefind.report.views.simulation import scenario_sources


def document(result: ArmsSimulation) -> Document:
    sources = scenario_sources(next(iter(result.arms.values())))
    notes = [warning.message for warning in result.warnings]
    brief: list[Block] = [Paragraph(method(result), quiet=True), whole_trial(result)]
    for name, arm in result.arms.items():
        tables = characteristics.by_dose_table(arm), characteristics.summary_table(arm)
        brief += arms.of_arm(name, tables)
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
    paces = listed(f"{arm.table.pace:g} for {arm.name}" for arm in result.design.arms)
    unequal = len({arm.table.pace for arm in result.design.arms}) > 1
    return (
        f"Monte Carlo: {result.trials:,} trials in each scenario, with seed {result.seed}. The "
        "arms take turns to treat a cohort, as patients come to them "
        f"{f'at the relative rates {paces}' if unequal else 'equally fast'}, and each decision "
        "has every earlier outcome of every arm. The trial ends when no arm can go on, and each "
        "arm then selects on all the data."
    )


def whole_trial(result: ArmsSimulation) -> Table:
    rows: list[list[Cell]] = [
        [each.name, percent(correct), percent(overdose), fixed(patients, 1), fixed(dlts, 1)]
        for each, (correct, overdose, patients, dlts) in zip(
            result.given, result.whole[0].T.tolist(), strict=True
        )
    ]
    note = (
        "The true MTD of an arm is judged by its own curve, even where a gate keeps the arm below "
        f"it. The standard error of a probability is at most {percent(result.whole[1, :2].max())}."
    )
    return Table(
        ["Scenario", "Correct in every arm", "An overdose in any", "Patients", "DLTs"],
        rows[: characteristics.MAX_SHOWN],
        "The whole trial",
        name="whole trial",
        groups=["", "Selection", "Selection", "Mean", "Mean"],
        notes=[note],
    )


def in_full(result: ArmsSimulation) -> Iterator[Block]:
    yield Paragraph(method(result))
    yield whole_trial(result)
    for name, arm in result.arms.items():
        yield Heading(f"Operating characteristics of {name}")
        yield from arms.of_arm(name, characteristics.blocks(arm))


def sheets(result: ArmsSimulation) -> Iterator[Table]:
    """The main one has the doses of every arm."""
    own = {name: [*characteristics.sheets(arm)] for name, arm in result.arms.items()}
    yield arms.joined({name: tables[0] for name, tables in own.items()}, "doses")
    for name, tables in own.items():
        yield from (each for each in arms.of_arm(name, tables[1:]) if isinstance(each, Table))
