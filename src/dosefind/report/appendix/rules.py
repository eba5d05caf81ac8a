"""Every rule, numbered: the policy's own words, and beside them the same in symbols."""

from collections.abc import Iterator, Sequence

from dosefind.core.wording import count
from dosefind.design.described import described
from dosefind.design.design import Design
from dosefind.design.in_force import Setting
from dosefind.planning.decision_table import DecisionTable
from dosefind.report.appendix.references import References
from dosefind.report.document import Block, Formula, Heading, Paragraph
from dosefind.report.labels import sentence
from dosefind.report.sections.desirability import desirability
from dosefind.report.table import Table
from dosefind.report.views.decisions import thresholds, with_pending

_ESTIMATES = {
    "mean": "The estimate p̂(d) is the posterior mean of p(d).",
    "median": "The estimate p̂(d) is the posterior median of p(d).",
    "plugin": "The plug-in estimate p̂(d) is p(d) at the posterior mean of θ.",
}


def rule_numbers(design: Design) -> dict[str, int]:
    """The number of the first rule with each key."""
    clauses = list(enumerate(design.clauses, 1))
    return {clause.key: number for number, clause in reversed(clauses)}


def rules(
    design: Design, table: DecisionTable | None, settings: Sequence[Setting], references: References
) -> Iterator[Block]:
    yield Heading("Rules")
    yield from terms(design)
    yield Heading("The rules, in the order that they apply", 2)
    for number, clause in enumerate(design.clauses, 1):
        lead = f"Rule {number}: {clause.title}{references.cite(clause.source)}."
        yield Paragraph(clause.text, lead=lead)
        yield from map(Formula, clause.formulas)
    if design.fits_curve:
        yield Paragraph(_ending(design))
    if table:
        yield thresholds(
            table, step=1 if design.run_in or design.larger_cohorts else design.cohort_size
        )
        yield from with_pending(table)
        yield from desirability(table)
    yield Heading("Incomplete outcomes", 2)
    yield Paragraph(incomplete(design))
    yield Heading("Settings", 2)
    words = dict(described(design))
    yield Table(
        ["Setting", "Value", "Origin"],
        [
            [
                sentence(words[each.key].title),
                words[each.key].words,
                "Stated" if each.stated else "Default",
            ]
            for each in settings
        ],
        "Every setting behind the rules",
        name="settings",
        notes=["A rule that is off plays no part in the design."],
    )


def terms(design: Design) -> Iterator[Block]:
    (low, high), several = design.interval, len(design.ladder.drugs) > 1
    order = "A dose's level is its place in the list of doses."
    if several:
        order = (
            "One combination is above another if it has at least as much of every drug. Limits on "
            "levels and on increases hold for each drug by itself."
        )
    yield Paragraph(
        f"The current dose c is that of the last cohort, and d* is the dose chosen for the next. "
        f"{order} The rules are applied afresh after each cohort, to all the data so far."
    )
    if design.uses_grades:
        yield Paragraph(
            "A patient has a moderate event if the worst treatment-related grade in the DLT window "
            "is 2 or more, and there is no DLT. A rule that counts moderate events does so from "
            "when they are seen, whether or not the patient proves evaluable."
        )
    if not design.fits_curve:
        return
    yield Paragraph("At each dose the posterior gives the probabilities of three ranges:")
    yield Formula(f"Under-dosing:  P_{{under}}(d) = P(p(d) ≤ {low:.10g} | data)")
    yield Formula(f"Target:  P_{{target}}(d) = P({low:.10g} < p(d) ≤ {high:.10g} | data)")
    yield Formula(f"Overdosing:  P_{{over}}(d) = P(p(d) > {high:.10g} | data)")
    if design.select.rule == "closest":
        words = _ESTIMATES[design.select.estimate]
        if design.select.estimate == "plugin" and len(design.models) > 1:
            words += " The models' estimates are combined with the same weights as the models."
        yield Paragraph(words)


def _ending(design: Design) -> str:
    numbers, clauses = rule_numbers(design), design.clauses
    ceilings = [str(n) for n, clause in enumerate(clauses, 1) if clause.stage == "ceiling"]
    said = []
    if ceilings:
        which = f"Rules {ceilings[0]} to {ceilings[-1]} are ceilings, and the strictest applies."
        said.append(which if ceilings[1:] else f"Rule {ceilings[0]} is a ceiling.")
    if ceilings and design.stop.enough:
        said.append(
            f"An escalation limit prevents a higher dose if rule {numbers['rule']} would prefer a "
            "dose above a ceiling, and no other rule bars that dose."
        )
    if design.select.final != "next":
        said.append(
            f"In rule {numbers['max_patients']}, the best dose is the one that rule "
            f"{numbers['rule']} would choose, with no limit on the step to it."
        )
    if design.efficacy:
        return " ".join([*said, "The selected dose is reported as the best dose, not as the MTD."])
    return " ".join(
        [
            *said,
            "The selected dose is reported as the MTD, unless its posterior mean DLT rate is at "
            f"most {design.interval[0]:.10g} and no DLT was seen above it. The MTD has then not "
            "been reached. Otherwise, if the dose has fewer than "
            f"{count(design.select.min_patients, 'known outcome')}, the MTD is not established.",
        ]
    )


def incomplete(design: Design) -> str:
    waiting = (
        "A decision stands only if every way in which the pending outcomes could resolve gives "
        "the same action, dose and conclusion. Otherwise the trial waits."
    )
    if design.policy.reads_pending:
        waiting = (
            "The rules above say when the trial may go on without waiting. A stop stands only if "
            "every way in which the pending outcomes could resolve gives that same stop, dose and "
            "conclusion. Otherwise the trial waits."
        )
    elif design.followup:
        waiting = (
            "Pending patients enter the likelihood with their weights, and the next cohort need "
            "not wait for them. A stop stands only if every way in which their outcomes could "
            "resolve gives that same stop, dose and conclusion. Otherwise the trial waits."
        )
    if design.followup:
        waiting += " One who goes off study keeps the follow-up reached, and is not waited for."
    return (
        "A patient whose outcome is not yet known is pending. "
        f"{waiting} A patient who is not evaluable is reported, and counts in no rule. Backfill "
        "patients count at their dose, but do not set the current dose. Only a stop waits for them."
    )
