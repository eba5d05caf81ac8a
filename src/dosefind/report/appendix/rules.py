"""Every rule, numbered: the rulebook's own words, and beside them the same in symbols."""

from collections.abc import Iterator, Sequence

from dosefind.core.wording import count
from dosefind.design.design import Design
from dosefind.design.in_force import Setting, value_in_words
from dosefind.planning.decision_table import DecisionTable
from dosefind.policies.explanation import Clause
from dosefind.report.appendix.references import References
from dosefind.report.document import Block, Formula, Heading, Paragraph
from dosefind.report.table import Table
from dosefind.report.views.decisions import thresholds
from dosefind.rules.stopping import Enough

_NAMES = {
    "start": "start",
    "overdose": "overdose control",
    "eliminate": "elimination",
    "none_safe": "every dose barred",
    "too_toxic": "lowest dose too toxic",
    "max_step_up": "largest step up",
    "max_fold": "largest increase",
    "one_at_a_time": "one drug at a time",
    "coherent": "coherence",
    "min_complete": "known outcomes before escalation",
    "hold_above": "hold at a risky dose",
    "max_step_down": "largest step down",
    "untested": "no evaluable patient",
    "pooling": "backfill toxicity",
    "rule": "choice",
    "boundaries": "choice",
    "enough": "early stop",
    "max_patients": "maximum sample size",
    "selection": "final selection",
}
_SOURCES = {"overdose": "Babb (1998)", "eliminate": "Liu (2015)", "coherent": "Cheung (2005)"}
_ESTIMATES = {
    "mean": "The estimate p̂(d) is the posterior mean of p(d).",
    "median": "The estimate p̂(d) is the posterior median of p(d).",
    "plugin": "The plug-in estimate p̂(d) is p(d) at the posterior mean of θ.",
}


def rule_numbers(design: Design) -> dict[str, int]:
    """The number of the first rule with each key."""
    clauses = list(enumerate(design.rulebook.describe(), 1))
    return {clause.key: number for number, clause in reversed(clauses)}


def rules(
    design: Design, table: DecisionTable | None, settings: Sequence[Setting], references: References
) -> Iterator[Block]:
    yield Heading("Rules")
    yield from _terms(design)
    yield Heading("The rules, in the order that they apply", 2)
    enough = iter(design.stop.enough)
    for number, clause in enumerate(design.rulebook.describe(), 1):
        name = _NAMES.get(clause.key, clause.stage)
        source = "" if design.comparator else references.cite(_SOURCES.get(clause.key, ""))
        yield Paragraph(clause.text, lead=f"Rule {number}: {name}{source}.")
        if design.comparator:
            yield from _boundaries(table) if clause.key == "boundaries" else ()
        elif clause.key == "enough":
            yield Formula(_enough(next(enough)))
        else:
            yield from map(Formula, _formulas(design, clause))
    if not design.comparator:
        yield Paragraph(_ending(design))
    if table:
        yield thresholds(table, step=1 if design.run_in else design.cohort_size)
    yield Heading("Incomplete outcomes", 2)
    yield Paragraph(_incomplete(design))
    yield Heading("Settings", 2)
    yield Table(
        ["Setting", "Value", "Origin"],
        [[s.key, value_in_words(s.value), "Stated" if s.stated else "Default"] for s in settings],
        "Every setting behind the rules, by its name in the design file",
        name="settings",
        notes=["A rule that is off plays no part in the design."],
    )


def _terms(design: Design) -> Iterator[Block]:
    (low, high), several = design.interval, len(design.ladder.drugs) > 1
    order = "A dose's level is its place in the list of doses."
    if several:
        order = (
            "One combination is above another if it has at least as much of every drug. Limits on "
            "levels and on increases hold for each drug by itself."
        )
    yield Paragraph(
        f"The current dose c is that of the last cohort. {order} The rules are applied afresh "
        "after each cohort, to all the data so far."
    )
    if design.comparator:
        return
    yield Paragraph("At each dose the posterior gives the probabilities of three ranges:")
    yield Formula(f"Under-dosing:  P_{{under}}(d) = P(p(d) ≤ {low:.10g} | data)")
    yield Formula(f"Target:  P_{{target}}(d) = P({low:.10g} < p(d) ≤ {high:.10g} | data)")
    yield Formula(f"Overdosing:  P_{{over}}(d) = P(p(d) > {high:.10g} | data)")
    words = "The dose chosen for the next cohort is d*."
    if design.select.rule == "closest":
        words += " " + _ESTIMATES[design.select.estimate]
        if design.select.estimate == "plugin" and len(design.models) > 1:
            words += " The models' estimates are combined with the same weights as the models."
    yield Paragraph(words)


def _formulas(design: Design, clause: Clause) -> Iterator[str]:
    limits, toxic = design.limits, design.stop.too_toxic
    base = "c" if limits.relative_to == "current" else "highest dose given"
    match clause.key:
        case "overdose":
            yield f"d is barred if P_{{over}}(x) > {limits.overdose:.10g} at any dose x ≤ d"
        case "too_toxic" if toxic:
            cut, every = toxic.cut(design.plan), "every" if design.ladder.bottom[1:].size else "the"
            yield (
                f"stop if P(p(d) > {cut:.10g} | data) > {toxic.probability:.10g} at {every} "
                "lowest dose d"
            )
        case "max_step_up":
            yield f"level(d*) ≤ level({base}) + {limits.max_step_up}"
        case "max_step_down":
            yield f"level(d*) ≥ level(c) − {limits.max_step_down}"
        case "max_fold":
            for fold in limits.max_fold or ():
                when = [f"{base} ≥ {fold.from_dose:.10g}"] if fold.from_dose else []
                when += [f"Σ_{{d}} y(d) ≥ {fold.from_dlts}"] if fold.from_dlts else []
                condition = f" if {' and '.join(when)}" if when else ""
                yield f"d* ≤ {fold.fold:.10g} × {base}{condition}"
        case "coherent" if clause.stage == "ceiling":
            yield f"d* ≤ c if y_{{last cohort}} / n_{{last cohort}} ≥ {design.target:.10g}"
        case "min_complete" if not design.run_in:
            yield f"d* ≤ c if n(c) < {limits.min_complete}"
        case "hold_above":
            yield f"d* ≤ c if P_{{over}}(c) ≥ {limits.hold_above:.10g}"
        case "rule":
            yield from _choice(design)


def _choice(design: Design) -> Iterator[str]:
    select = design.select
    if select.rule == "closest":
        yield f"d* = arg min_{{d}} |p̂(d) − {design.target:.10g}|"
    elif select.rule == "interval":
        yield "d* = arg max_{d} P_{target}(d)"
    elif select.rule == "loss":
        edges = (0, *(select.cuts or ()), 1)
        terms = (
            f"{loss:.10g} × P({edges[i]:.10g} < p(d) ≤ {edges[i + 1]:.10g} | data)"
            for i, loss in enumerate(select.losses or ())
        )
        yield f"d* = arg min_{{d}} [{' + '.join(terms)}]"
    elif len(design.ladder.drugs) > 1:
        yield "d* = arg max_{d} Σ_{drugs} level(d)"


def _enough(rule: Enough) -> str:
    terms = [f"n(d*) ≥ {rule.patients_at_dose or 1}"]
    terms += [f"Σ_{{d}} n(d) ≥ {rule.patients}"] if rule.patients else []
    terms += [f"Σ_{{d}} y(d) ≥ {rule.dlts}"] if rule.dlts else []
    terms += [f"P_{{target}}(d*) ≥ {rule.p_target:.10g}"] if rule.p_target else []
    return f"stop if {' and '.join(terms)}"


def _boundaries(table: DecisionTable | None) -> Iterator[Formula]:
    if table and table.boundaries:
        up, down = table.boundaries
        yield Formula(f"up if y(c) / n(c) ≤ {up:.6f};  down if y(c) / n(c) ≥ {down:.6f}")


def _ending(design: Design) -> str:
    numbers, clauses = rule_numbers(design), design.rulebook.describe()
    ceilings = [str(n) for n, clause in enumerate(clauses, 1) if clause.stage == "ceiling"]
    said = []
    if ceilings:
        which = f"Rules {ceilings[0]} to {ceilings[-1]} are ceilings, and the strictest applies."
        said.append(which if ceilings[1:] else f"Rule {ceilings[0]} is a ceiling.")
    if ceilings and design.stop.enough:
        said.append(
            f"A ceiling holds the choice down if rule {numbers['rule']} would prefer a dose "
            "above it that no other rule bars."
        )
    if design.select.final != "next":
        said.append(
            f"In rule {numbers['max_patients']}, the best dose is the one that rule "
            f"{numbers['rule']} would choose, with no limit on the step to it."
        )
    return " ".join(
        [
            *said,
            "The selected dose is reported as the MTD, unless its posterior mean DLT rate is at "
            f"most {design.interval[0]:.10g} and no DLT was seen above it. The MTD has then not "
            "been reached. Otherwise, if the dose has fewer than "
            f"{count(design.select.min_patients, 'known outcome')}, the MTD is not established.",
        ]
    )


def _incomplete(design: Design) -> str:
    waiting = (
        "A decision stands only if every way in which the pending outcomes could resolve gives "
        "the same action, dose and conclusion. Otherwise the trial waits."
    )
    if design.followup:
        waiting = (
            "Pending patients enter the likelihood with their weights, and the next cohort need "
            "not wait for them. A stop stands only if every way in which their outcomes could "
            "resolve gives that same stop, dose and conclusion. Otherwise the trial waits."
        )
    return (
        "A patient whose outcome is not yet known is pending, and is never counted as free of DLT. "
        f"{waiting} A patient who is not evaluable is reported, and counts in no rule. Backfill "
        "patients count at their dose, but do not set the current dose. Only a stop waits for them."
    )
