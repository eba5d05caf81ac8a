"""One meeting report for all the arms. Its first page has the advice for each."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from dosefind.analysis.expansion import Expanding
from dosefind.analysis.recommendation import Recommendation
from dosefind.arms.recommend import ArmsRecommendation
from dosefind.core.arm_states import ended_in
from dosefind.core.wording import count, fixed, percent, setting
from dosefind.models.model import Model
from dosefind.report.document import (
    Block,
    Brief,
    Callout,
    Document,
    Full,
    Heading,
    Paragraph,
    Sheets,
    Signatures,
    warning_boxes,
)
from dosefind.report.labels import sentence
from dosefind.report.provenance import data_source, data_sources, provenance
from dosefind.report.sections import (
    advice,
    arms,
    backfill,
    borrowing,
    combination,
    doses,
    expansion,
    figures,
    models,
)
from dosefind.report.sections.patients import patients
from dosefind.report.sections.pending import TITLE
from dosefind.report.table import Cell, Table
from dosefind.report.views.meeting import BRIEF_ROWS, Context

MAX_POSSIBILITIES = 64


def document(result: ArmsRecommendation, context: Context | None = None) -> Document:
    design, everyone = result.design, result.trial.pooled
    context = context or Context(warnings=result.warnings)
    sources = [*data_sources(everyone), *context.sources]
    if everyone.records and not everyone.reading.sha256:  # It was no file, so it is written out.
        each = ((name, arm.trial) for name, arm in result.arms.items() if arm.trial.records)
        sources[:1] = [data_source(t, f"Patients of {name}") for name, t in each]
    blocks = [
        *context.opening,
        *_first_page(result),
        *warning_boxes(context.warnings),
        Brief([*_in_brief(result), *context.since_in_brief, *advice.reading_notes(everyone)]),
        Full(lambda: _in_full(result, context)),
        Sheets(lambda: [_all_doses(result)]),
        provenance(
            context.designs or [design],
            sources,
            seed=figures.SEED,
            settings=[*analysis_settings(result), *context.settings],
            in_record=context.history is not None,
        ),
    ]
    title = "Dose escalation meeting"
    return Document(context.title or title, blocks, design.stated_name, sources)


def analysis_settings(result: ArmsRecommendation) -> list[tuple[str, str]]:
    settings = [("Interval level", setting(result.level))]
    for name, arm in result.arms.items():
        if arm.trial.current is not None:
            settings.append((f"Current dose of {name}", arm.ladder.label(arm.trial.current)))
        if ended := result.trial.ended.get(name):
            settings.append((f"Before this meeting, {name} was", ended.code.replace("-", " ")))
    day = result.trial.reading.as_of
    return [*settings, *([("As of", str(day))] if day else [])]


def _first_page(result: ArmsRecommendation) -> Iterator[Block]:
    everyone = result.trial.pooled
    totals, reading = everyone.accounting, everyone.reading
    if totals.treated:
        source = reading.source + (f", as of {reading.as_of}" if reading.as_of else "")
        text = f"{count(totals.treated, 'patient')} treated, with {count(totals.dlts, 'DLT')}."
        yield Paragraph(text, lead=f"{source}:")
    for name, arm in result.arms.items():
        yield from arms.of_arm(name, advice_for(arm))
        counted = advice.accounting(arm).text if arm.trial.records else "No patients yet."
        yield Paragraph(counted, lead=f"{name}:")


def advice_for(arm: Recommendation) -> Iterator[Block]:
    if isinstance(arm, Expanding):
        yield expansion.advice(arm)
        return
    title = _title_of_wait(arm)
    for block in advice.advice(arm, ()):
        yield replace(block, title=title) if title and isinstance(block, Callout) else block
    yield from backfill.in_brief(arm)
    yield from expansion.opening(arm)


def _title_of_wait(arm: Recommendation) -> str | None:
    """Where it is not just a next cohort that waits for outcomes."""
    if arm.action == "wait" and ended_in(arm.observed.state)[0]:
        return "No further cohort. The selection waits for the pending outcomes"
    return "Wait behind another arm" if arm.pending_analysis.suspended else None


def expansion_tables(arm: Recommendation) -> Iterator[Block]:
    if isinstance(arm, Expanding):
        yield from (replace(expansion.by_dose(arm), main=False), expansion.parts(arm))
        yield from expansion.escalation_ended(arm)


def _in_brief(result: ArmsRecommendation) -> Iterator[Block]:
    for name, arm in result.arms.items():
        yield from arms.of_arm(name, [*expansion_tables(arm)] or [doses.short_table(arm)])
    yield from _weights(result)
    yield from _shifts(result)
    yield from _pending(result, 2 * BRIEF_ROWS)


def _in_full(result: ArmsRecommendation, context: Context) -> Iterator[Block]:
    yield Heading("The posterior by dose")
    for name, arm in result.arms.items():
        yield from arms.of_arm(name, [doses.by_dose(arm)])
    yield from _pending(result, MAX_POSSIBILITIES)
    yield from context.since
    for name, arm in result.arms.items():
        yield Heading(f"Arm {name}")
        yield from arms.of_arm(name, one_arm(arm, Full(partial(_next_cohort, result, name))))
    first = next(iter(result.arms.values()))
    yield Heading("Models" if len(first.models) > 1 else "Model")
    yield from models.statements(first.design)
    yield from arms.scales(result.design)
    yield from _weights(result)
    yield from _parameters(result)
    yield from borrowing.history(first.design)
    yield Paragraph(
        "For the next cohorts of all arms together, and for other priors and outcomes, run "
        "dosefind pathways and dosefind sensitivity.",
        quiet=True,
    )
    yield from context.history or ()
    yield Heading("The committee's decision")
    yield Signatures(
        ["Chair", "Investigator", "Medical monitor", "Statistician"],
        [
            *(f"Decision for {name}, with dose and cohort size" for name in result.arms),
            "Other evidence considered",
            "Reason for any departure from the advice",
        ],
    )
    yield from arms.rules(result.design)


def _next_cohort(result: ArmsRecommendation, name: str) -> Iterator[Block]:
    """A table for each size that the arm's next cohort may have."""
    from dosefind.report.sections.further import allowed_sizes

    arm = result.arms[name]
    if arm.dose is None or arm.action == "stop":
        return
    unchanged = "no other arm has a new outcome"
    if result.trial.pooled.accounting.pending:
        unchanged = "no other outcome becomes known, in any arm"
    unchanged += ", and nobody has a moderate event" if arm.design.uses_grades else ""
    note = f"The advice is that if {unchanged}. The probabilities are posterior predictive."
    yield Heading("What the next cohort could lead to")
    sizes = allowed_sizes(arm)
    for size in sizes:
        rows: list[list[Cell]] = [
            [
                f"{each.dlts} of {size}",
                sentence(each.advice.in_words(arm.ladder)),
                percent(each.probability),
            ]
            for each in result.next_cohort(name, size)
        ]
        yield Table(
            ["DLTs", "Advice", "Probability"],
            rows,
            f"With {count(size, 'patient')} at {arm.ladder.label(arm.dose)}",
            name="next cohort" if size == arm.cohort_size else f"next cohort of {size}",
            notes=[note] if size == sizes[-1] else (),
        )


def one_arm(arm: Recommendation, *next_cohort: Block) -> Iterator[Block]:
    if isinstance(arm, Expanding):
        yield from expansion_tables(arm)
        yield from (expansion.against_boundary(arm), figures.posterior(arm))
        yield from patients(arm)
        yield from doses.barred(arm)
        yield from doses.numerics(arm)
        return
    if sum(len(set(amounts)) > 1 for amounts in arm.ladder.amounts.T) > 1:
        yield from combination.heat_maps(arm)
    yield figures.posterior(arm)
    yield figures.intervals(arm)
    if arm.trial.records:
        yield from patients(arm)
        yield from figures.course(arm)
    if len(arm.models) > 1:
        yield models.short_table(arm)
    yield from doses.barred(arm)
    yield from backfill.by_dose(arm)
    yield from doses.stopping_rules(arm)
    yield from next_cohort
    yield from doses.numerics(arm)


def _all_doses(result: ArmsRecommendation) -> Table:
    """An arm in its expansion lacks the last column, of the doses allowed to a next cohort."""
    tables = {name: doses.by_dose(arm) for name, arm in result.arms.items()}
    widest = max(tables.values(), key=lambda table: len(table.header))
    for name, table in tables.items():
        blank: list[Cell] = [None] * (len(widest.header) - len(table.header))
        rows = [[*row, *blank] for row in table.rows]
        tables[name] = replace(table, header=widest.header, groups=widest.groups, rows=rows)
    return arms.joined(tables, "doses")


def _weights(result: ArmsRecommendation) -> Iterator[Table]:
    rows = next(iter(result.arms.values())).models
    if len(rows) > 1:
        cells: list[list[Cell]] = [
            [m.name, percent(m.prior_weight), percent(m.weight)] for m in rows
        ]
        yield Table(["Model", "Prior weight", "Posterior weight"], cells, name="models")


def _shifts(result: ArmsRecommendation) -> Iterator[Paragraph]:
    for name, arm in result.arms.items():
        for model in arm.models:
            if shift := model.parameters.get("shift"):
                under = f" under {model.name}" if len(arm.models) > 1 else ""
                yield Paragraph(
                    f"The shift of {name}{under} has a posterior mean of {fixed(shift['mean'])} "
                    f"(SD {fixed(shift['sd'])}) on the logit scale. Above 0 is more toxic."
                )


def _parameters(result: ArmsRecommendation) -> Iterator[Block]:
    if result.design.cost.monte_carlo:
        for name, arm in result.arms.items():
            yield from arms.of_arm(name, borrowing.of_arm(arm))
        return
    rows: list[list[Cell]] = [
        [model.name, symbol, fixed(found["mean"], 3), fixed(found["sd"], 3)]
        for model in next(iter(result.arms.values())).models
        for key, symbol in Model.symbols.items()
        if (found := model.parameters.get(key))
    ]
    table = Table(["Model", "Parameter", "Posterior mean", "SD"], rows, name="parameters")
    yield table if len(result.design.models) > 1 else table.select(range(1, 4))
    yield from _shifts(result)


def _pending(result: ArmsRecommendation, most: int) -> Iterator[Block]:
    """Each way that the pending outcomes could resolve; past so many, each set of advice once."""
    ways, named = result.possibilities, list(result.arms.items())
    if not ways:
        return
    waiting = [(a, row) for a, (_, arm) in enumerate(named) for row in _awaited(arm)]
    advised = [a for a, (_, arm) in enumerate(named) if not arm.trial.is_expanding]
    header = [
        f"{named[a][0]} {named[a][1].ladder.labels[row]} (of {named[a][1].doses[row].pending})"
        for a, row in waiting
    ]
    rows: list[tuple[Any, ...]] = list(
        dict.fromkeys(
            (
                *(way.arms[a].dlts[row] for a, row in waiting),
                *(sentence(way.arms[a].advice.in_words(named[a][1].ladder)) for a in advised),
            )
            for way in ways
        )
    )
    notes = [] if result.waiting.complete else ["There are too many ways to list: here are two."]
    if len({row[: len(waiting)] for row in rows}) < len(rows):
        notes.append("Where the counts repeat, the advice depends on who has the events.")
    if len(rows) > most:
        rows = list({row[len(waiting) :]: row for row in reversed(rows)}.values())[::-1]
        notes.append("Each set of advice is shown once, with the fewest DLTs that lead to it.")
    yield Heading(TITLE)
    yield Table(
        [*header, *(named[a][0] for a in advised)],
        rows,
        name="pending",
        groups=["Further DLTs"] * len(header) + ["Advice"] * len(advised),
        notes=notes,
    )


def _awaited(arm: Recommendation) -> list[int]:
    return [index for index, row in enumerate(arm.doses) if row.pending]
