"""A recommendation as a document: short in the terminal, the meeting report in full.

Once the trial stops, the same document is its final report.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from dosefind.analysis.recommendation import Recommendation
from dosefind.core.wording import setting
from dosefind.report.document import (
    Block,
    Brief,
    Bullets,
    Document,
    Full,
    Heading,
    Paragraph,
    Signatures,
)
from dosefind.report.provenance import data_source, data_sources, provenance
from dosefind.report.sections import (
    advice,
    borrowing,
    changes,
    combination,
    comparator,
    doses,
    figures,
    models,
    patients,
    pending,
)

if TYPE_CHECKING:
    from dosefind.analysis.changes import Changes

BRIEF_ROWS = 12
FULL_ROWS = 200
MAX_POSSIBILITIES = 40


def document(result: Recommendation, since: "Changes | None" = None) -> Document:
    design, trial = result.design, result.trial
    sources = data_sources(trial)
    designs = [design, since.before.design] if since and since.design_changes else [design]
    if since:
        sources.append(data_source(since.before.trial, "Previous listing"))
    seed = None if not design.fits_curve else figures.SEED
    blocks = [
        advice.accounting(result),
        Brief([Paragraph(text, quiet=True) for text in advice.how_read(trial)]),
        *advice.advice(result, (since or result).warnings),
        *([pending.awaited(result, BRIEF_ROWS)] if result.action == "wait" else []),
        Brief(list(_in_brief(result, since))),
        Full(lambda: _in_full(result, since)),
        provenance(designs, sources, seed=seed, settings=_settings(result, since)),
    ]
    title = "Final report" if result.action == "stop" else "Dose escalation meeting"
    return Document(title, blocks, design.stated_name, sources)


def _in_brief(result: Recommendation, since: "Changes | None") -> Iterator[Block]:
    yield comparator.by_dose(result) if not result.design.fits_curve else doses.short_table(result)
    if len(result.models) > 1:
        yield models.short_table(result)
    yield from borrowing.in_brief(result)
    if result.action != "wait":
        yield from pending.pending(result, BRIEF_ROWS)
    if since:
        yield from changes.changed_patients(since, BRIEF_ROWS)


def _in_full(result: Recommendation, since: "Changes | None") -> Iterator[Block]:
    """A section that takes further analysis is `Full` again, so that no plot waits for it."""
    from dosefind.report.sections import further

    started, modelled = bool(result.trial.records), result.design.fits_curve
    yield from combination.heat_maps(result)
    yield figures.posterior(result)
    if modelled:
        yield figures.intervals(result)
    if since:
        yield from changes.changed_patients(since, FULL_ROWS)
        yield from [changes.changed_estimates(since)] if modelled else []
    if started:
        yield from patients.patients(result)
        yield from figures.course(result)
    if modelled:
        yield Heading("The posterior by dose" if started else "The prior by dose")
        yield doses.by_dose(result)
        yield from _models(result)
    else:
        yield Heading("Outcomes by dose")
        yield comparator.by_dose(result)
        yield from comparator.method(result)
    yield from doses.barred(result)
    yield from doses.stopping_rules(result)
    if result.action not in ("stop", "wait"):
        yield Full(lambda: further.next_cohort(result))
    if result.action != "wait" or not pending.listable(result, BRIEF_ROWS):
        yield from pending.pending(result, MAX_POSSIBILITIES)
    if started:
        yield Full(lambda: further.sensitivity(result))
    if modelled:
        yield from doses.numerics(result)
    if started:
        yield Full(lambda: further.earlier_advice(result))
    yield from _committee(result)
    yield Heading("The rules, in the order that they apply")
    followup = (
        [result.design.followup.describe(result.design.fits_curve)]
        if result.design.followup
        else []
    )
    yield Bullets([*followup, *(clause.text for clause in result.policy.describe())], True)


def _models(result: Recommendation) -> Iterator[Block]:
    yield from models.models(result)
    if len(result.models) > 1:
        yield figures.models(result)
    if result.trial.records:
        yield figures.prior(result)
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


def _settings(result: Recommendation, since: "Changes | None") -> list[tuple[str, str]]:
    trial = result.trial
    settings = [("Interval level", setting(result.level))]
    if trial.current is not None:
        settings.append(("Current dose", result.ladder.label(trial.current)))
    if trial.reading.as_of:
        settings.append(("As of", str(trial.reading.as_of)))
    if since and (day := since.before.trial.reading.as_of):
        settings.append(("Previous listing as of", str(day)))
    return settings
