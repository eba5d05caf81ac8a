"""The table of hypothetical data scenarios."""

from collections.abc import Iterator, Sequence

from dosefind.analysis.recommendation import DoseRow, Recommendation
from dosefind.core.ladder import Ladder
from dosefind.core.wording import Number, count, percent
from dosefind.design.design import Design
from dosefind.planning.hypothetical import ONSET, Cohort, cohorts_of
from dosefind.report.appendix.rules import rule_numbers
from dosefind.report.document import Block, Heading, Paragraph
from dosefind.report.labels import dose_heading, dose_names, sentence
from dosefind.report.table import Cell, Table

_ESTIMATES = {"mean": "Mean", "median": "Median", "plugin": "Plug-in"}


def hypothetical(design: Design, cases: Sequence[Recommendation]) -> Iterator[Block]:
    yield Heading("Hypothetical data scenarios")
    yield Paragraph(
        "The outcomes below are invented. Each case is analysed exactly as the trial's own data "
        "will be, to show what the design advises at several doses as DLTs appear."
    )
    yield cases_table(design, cases)


def cases_table(design: Design, cases: Sequence[Recommendation]) -> Table:
    ladder, numbers = design.ladder, rule_numbers(design)
    modelled, ordered = design.fits_curve, len(ladder.drugs) == 1

    ceilings = {clause.key for clause in design.policy.describe() if clause.stage == "ceiling"}

    def over(row: DoseRow) -> Number:
        return percent(row.p_over, near=[design.limits.overdose, design.limits.hold_above])

    def cells(case: Recommendation) -> Iterator[Cell]:
        yield _outcomes(ladder, list(cohorts_of(case)))
        yield sentence(case.advice.in_words(ladder))
        place = -1 if case.dose is None else ladder.rows[case.dose]
        if modelled:
            row = case.doses[place]
            found = percent(row.estimate), percent(row.p_target), over(row)
            yield from [None] * 3 if place < 0 else found
        if ordered:
            above = case.doses[place + 1 :] if case.action != "wait" else ()
            yield from [over(above[0]) if above else None] if modelled else []
            barring = set(above[0].excluded_by if above else ())
            if case.action == "stop":  # No cohort follows, so a ceiling forbids nothing.
                barring -= ceilings
            yield ", ".join(map(str, sorted(numbers[key] for key in barring & set(numbers))))

    columns = [("", "Case"), ("", "DLTs/patients in each cohort"), ("", "Advice")]
    notes = [f"Doses in the second column: {dose_heading(ladder)}."]
    if len(ladder.drugs) == 1:
        notes = [f"Doses are in {unit}." for unit in [ladder.drugs[0].unit] if unit]
    if modelled:
        estimate = _ESTIMATES[design.select.estimate]
        columns += [("At the advised dose", name) for name in (estimate, "Target", "Over")]
        notes.append(
            f"{estimate}: the posterior estimate of the DLT rate. Target and Over: the posterior "
            "probabilities of the target interval and of overdosing."
        )
    if ordered:
        columns += [("One level up", name) for name in (["Over", "Rule"] if modelled else ["Rule"])]
        notes.append(
            "Rule: those that forbid the dose one level above the advised one, if any do. Where "
            "the trial stops with no dose, one level up is the lowest dose."
        )
    timed = any(r.dlts and r.followup for case in cases for r in case.trial.records)
    if timed and design.followup and design.followup.weight == "adaptive":
        notes.append(
            f"A DLT beside pending patients fell on day {ONSET * design.followup.window:g}."
        )
    groups, header = zip(*columns, strict=True)
    return Table(
        header,
        [[number, *cells(case)] for number, case in enumerate(cases, 1)],
        "Invented outcomes, and the advice that would follow",
        name="hypothetical",
        groups=groups if any(groups) else (),
        right=[len(header) - 1] if ordered else [],
        notes=[" ".join(notes)] if notes else [],
    )


def _outcomes(ladder: Ladder, cohorts: Sequence[Cohort]) -> str:
    """`0/3 at each dose from 1 to 20; 1/3 at 25`"""
    names, rows = dose_names(ladder), [ladder.rows[cohort.dose] for cohort in cohorts]

    def written(cohort: Cohort) -> str:
        parts = [f"{cohort.dlts}/{cohort.evaluated}"] if cohort.evaluated else []
        parts += [f"{cohort.moderates} moderate"] if cohort.moderates else []
        if cohort.pending:
            day = "" if cohort.followup is None else f" (day {cohort.followup:g})"
            parts.append(f"{cohort.pending} pending{day}")
        parts += [count(cohort.responses, "response")] if cohort.responses else []
        return f"{' and '.join(parts)} at {names[ladder.rows[cohort.dose]]}"

    size = cohorts[0].evaluated
    climb = 0
    for cohort, row, before in zip(cohorts, rows, [-1, *rows], strict=False):
        if (
            cohort.evaluated != size
            or cohort.dlts
            or cohort.moderates
            or cohort.pending
            or cohort.responses
            or row <= before
        ):
            break
        climb += 1
    if climb < 3 or len(ladder.drugs) > 1:
        return "; ".join(map(written, cohorts))
    opening = f"0/{size} at each dose from {names[rows[0]]} to {names[rows[climb - 1]]}"
    if rows[climb - 1] - rows[0] >= climb:
        opening = f"0/{size} at each of {', '.join(names[row] for row in rows[:climb])}"
    return "; ".join([opening, *map(written, cohorts[climb:])])
