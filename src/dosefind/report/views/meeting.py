"""A recommendation as a document: short in the terminal, the meeting report in full."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from dosefind.analysis.expansion import Expanding
from dosefind.analysis.recommendation import Recommendation
from dosefind.core.errors import ResultWarning
from dosefind.core.wording import setting
from dosefind.design.design import Design
from dosefind.report.document import (
    Block,
    Brief,
    Bullets,
    Document,
    Full,
    Heading,
    Signatures,
    Source,
)
from dosefind.report.provenance import data_settings, data_sources, provenance
from dosefind.report.sections import (
    advice,
    backfill,
    borrowing,
    combination,
    comparator,
    doses,
    expansion,
    expansion_meeting,
    figures,
    models,
    patients,
    pending,
    responses,
)

BRIEF_ROWS = 12
FULL_ROWS = 200
MAX_POSSIBILITIES = 40


@dataclass(frozen=True, kw_only=True)
class Context:
    """What a meeting report has besides today's analysis: from a previous listing, or a study."""

    warnings: Sequence[ResultWarning]
    title: str = ""
    opening: Sequence[Block] = ()
    since_in_brief: Sequence[Block] = ()
    since: Sequence[Block] = ()
    history: Sequence[Block] | None = None
    """The earlier meetings. Without a record of them, the trial is replayed."""
    designs: Sequence[Design] = ()
    sources: Sequence[Source] = ()
    settings: Sequence[tuple[str, str]] = ()


def document(result: Recommendation, context: Context | None = None) -> Document:
    design, trial = result.design, result.trial
    context = context or Context(warnings=result.warnings)
    sources = [*data_sources(trial), *context.sources]
    seed = None if not design.fits_curve else figures.SEED
    settings = [*analysis_settings(result), *context.settings]
    awaits_dlts = result.action == "wait" and result.possibilities
    closing = provenance(
        context.designs or [design],
        sources,
        seed=seed,
        settings=settings,
        in_record=context.history is not None,
    )
    if isinstance(result, Expanding):
        in_full = partial(expansion_meeting.in_full, result, context.since, context.history)
        first = [*context.opening, *expansion_meeting.opening(result, context.warnings)]
        blocks = [*first, Brief(context.since_in_brief), Full(in_full), closing]
        return Document(context.title or "Expansion meeting", blocks, design.stated_name, sources)
    blocks = [
        *context.opening,
        advice.accounting(result),
        *advice.advice(result, context.warnings),
        *backfill.in_brief(result),
        *expansion.opening(result),
        *([pending.awaited(result, BRIEF_ROWS)] if awaits_dlts else []),
        Brief([*_in_brief(result), *context.since_in_brief, *advice.reading_notes(trial)]),
        Full(lambda: _in_full(result, context)),
        closing,
    ]
    title = "End of the escalation" if result.advice.expansion else "Dose escalation meeting"
    return Document(context.title or title, blocks, design.stated_name, sources)


def _in_brief(result: Recommendation) -> Iterator[Block]:
    yield comparator.by_dose(result) if not result.design.fits_curve else doses.short_table(result)
    yield from doses.further_tables(result)
    if len(result.design.models) > 1:
        yield models.short_table(result)
    yield from responses.in_brief(result)
    yield Brief(borrowing.in_brief(result))  # It fits the model again, without the history.
    if result.action != "wait":
        yield from pending.pending(result, BRIEF_ROWS)


def _in_full(result: Recommendation, context: Context) -> Iterator[Block]:
    """A section that takes further analysis is `Full` again, so that no plot waits for it."""
    from dosefind.report.sections import further

    started, modelled = bool(result.trial.records), result.design.fits_curve
    if modelled:
        yield Heading("The posterior by dose" if started else "The prior by dose")
        yield doses.by_dose(result)
        yield from doses.further_tables(result)
    else:
        yield Heading("Outcomes by dose")
        yield comparator.by_dose(result)
    yield from combination.heat_maps(result)
    yield figures.posterior(result)
    yield from responses.in_full(result)
    yield from doses.barred(result)
    if modelled:
        yield figures.intervals(result)
    yield from context.since
    if started:
        yield Full(lambda: patients.patients(result))
        yield from figures.course(result)
    yield from backfill.by_dose(result)
    yield from doses.stopping_rules(result)
    if result.action not in ("stop", "wait"):
        yield Full(lambda: further.next_cohort(result))
    if result.action != "wait" or not pending.listable(result, BRIEF_ROWS):
        yield from pending.pending(result, MAX_POSSIBILITIES)
    yield Full(lambda: _models(result) if modelled else comparator.method(result))
    yield from responses.fitted_curves(result)
    if started:
        yield Full(lambda: further.sensitivity(result))
    if modelled:
        yield from doses.numerics(result)
    if context.history is not None:
        yield from context.history
    elif started:
        yield Full(lambda: further.earlier_advice(result))
    yield from _committee(result)
    yield Heading("The rules, in the order that they apply")
    followup = (
        [result.design.followup.describe(result.design.fits_curve)]
        if result.design.followup
        else []
    )
    clauses = [*result.policy.describe(), *result.design.expansion_clauses]
    yield Bullets([*followup, *(clause.text for clause in clauses)], True)


def _models(result: Recommendation) -> Iterator[Block]:
    yield from models.models(result)
    if len(result.models) > 1:
        yield figures.models(result)
    if result.trial.records:
        yield figures.prior(result)
    yield figures.curves(result)
    yield from borrowing.sampled_models(result)


def _committee(result: Recommendation) -> Iterator[Block]:
    yield Heading("The committee's decision")
    decided = "Next dose and cohort size"
    if result.action == "stop":
        decided = "Decision, and any dose carried forward"
    yield Signatures(
        ["Chair", "Investigator", "Medical monitor", "Statistician"],
        [decided, "Other evidence considered", "Reason for any departure from the advice"],
    )


def analysis_settings(result: Recommendation) -> list[tuple[str, str]]:
    settings = [("Interval level", setting(result.level))]
    settings += data_settings(result.trial, result.ladder)
    return settings
