"""What the design does: its checks, its pathways, and its operating characteristics."""

from collections.abc import Iterator
from dataclasses import replace

from dosefind.core.wording import count, listed, setting
from dosefind.planning.comparison import Comparison
from dosefind.planning.protocol import Protocol
from dosefind.planning.simulation import Simulation
from dosefind.report import plots
from dosefind.report.appendix.model import source_of, title_of
from dosefind.report.appendix.references import References
from dosefind.report.document import Block, Bullets, Heading, Paragraph, Plot
from dosefind.report.sections import characteristics
from dosefind.report.table import Table
from dosefind.report.views import comparison
from dosefind.report.views.check import first_decision_blocks
from dosefind.report.views.pathways import endings_table, paths_table, tree

MAX_CURVES = 12
MAX_PATHS = 1100
"""In the appendix itself. Exported sheets hold them all."""


def checks(result: Protocol) -> Iterator[Block]:
    flags = result.check.flags
    yield Heading("Checks of the design")
    found = "These were found:" if flags else "None was found."
    yield Paragraph(
        f"The design was put through {result.check.first_decisions.paths:,} decisions on invented "
        "outcomes, in search of three behaviours: stopping on one DLT in the first cohort, "
        f"escalating straight after a DLT, and failing to climb in a trial without DLTs. {found}"
    )
    if flags:
        yield Bullets([getattr(flag, "finding", flag.message) for flag in flags])
    yield from first_decision_blocks(result.check)


def pathways(result: Protocol, references: References) -> Iterator[Block]:
    paths, cohorts = result.pathways, len(result.pathways.stages) - 1
    first = "cohort" if cohorts == 1 else f"{cohorts} cohorts"
    whole = " Every patient is taken as followed for the whole window."
    whole = whole if result.design.followup else ""
    yield Heading("Dose transition pathways")
    yield Paragraph(
        f"The pathways{references.cite('Yap (2017)')} give the advice after every possible outcome "
        f"of the first {first}, {len(paths.paths):,} in all.{whole}"
    )
    yield from tree(paths)
    if len(paths.paths) <= MAX_PATHS:
        yield paths_table(paths)
    if cohorts > 1:
        yield endings_table(paths)


def true_scenarios(result: Simulation) -> Iterator[Block]:
    design, total = result.design, len(result.given)
    yield Heading("True scenarios")
    aim = (
        f"In each, the true MTD is the dose whose rate is nearest {design.plan.target_in_words}. "
        "There is none if every dose is an overdose, with a rate above "
        f"{setting(design.interval[1])}."
    )
    aim = characteristics.correct_in_words(design) if design.efficacy else aim
    yield Paragraph(
        f"The design is tried on {count(total, 'scenario')} of assumed true rates. {aim}"
    )
    yield comparison.true_rates(result)
    yield from comparison.true_responses(result)
    if total <= MAX_CURVES and len(design.ladder.drugs) == 1:
        yield Plot("scenarios", lambda: plots.protocol.true_curves(result), "The true scenarios.")


def operating(result: Protocol) -> Iterator[Block]:
    yield Heading("Operating characteristics")
    if result.untimed:
        yield Paragraph(
            "No rate of accrual is assumed, so these figures are for a trial that follows each "
            "cohort to the end of the DLT window. They do not show the effect of backfill or of "
            "deciding on partial follow-up, which can put more patients at doses that are too high."
        )
    yield from characteristics.tables_first(characteristics.blocks(result.simulation))
    for warning in result.simulation.warnings:
        if warning.code == "sampled-model":
            yield Paragraph(warning.message, quiet=True)


def beside_others(result: Protocol, references: References) -> Iterator[Block]:
    found = result.comparison
    others = [each.design for each in found.designs[1:]]
    if not others:
        return
    named = listed(f"the {title_of(other)}{references.cite(source_of(other))}" for other in others)
    waits = " Patients arrive at the same rate under each." if result.simulation.timed else ""
    yield Heading(f"Comparison with {listed(other.name for other in others)}")
    yield Paragraph(
        f"The same scenarios were put to {named}, with the same doses, starting dose, target and "
        "maximum sample size. The design's own limits and early stops do not apply there, so mean "
        f"sample sizes differ; the rules that do apply close this section.{waits} "
        + comparison.method(found)
    )
    if not result.design.efficacy:
        references.cite("O'Quigley (2002)")
    yield comparison.means_table(found)
    caption = "The probability of a correct selection"
    yield replace(comparison.by_scenario(found), caption=caption, name="compared correct")
    yield _costs(found)
    yield from comparison.durations(found)
    if any(each.trials for each in found.designs):
        caption = "Correct selection less that of this design, in percentage points"
        yield replace(comparison.differences_table(found), caption=caption)
    yield comparison.side_by_side_plot(found)
    for other in others:
        yield Heading(f"The rules of {other.name}", 2)
        yield Bullets([clause.text for clause in other.policy.describe()])


def _costs(found: Comparison) -> Table:
    """Three of the comparison's tables as one."""
    parts = [
        comparison.by_scenario(found, measure)
        for measure in ("overdose_selected", "overdosed", "sample_size")
    ]
    return replace(
        parts[0],
        header=["Scenario", *(name for part in parts for name in part.header[1:])],
        groups=["", *(part.caption for part in parts for _ in part.header[1:])],
        rows=[
            [rows[0][0], *(cell for row in rows for cell in row[1:])]
            for rows in zip(*(part.rows for part in parts), strict=True)
        ],
        caption="The probability of selecting an overdose, and mean numbers of patients",
        name="compared overdosing",
    )
