"""The same analysis with one thing altered: the model, the prior, the design or an outcome."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np

from dosefind.analysis.recommend import recommend
from dosefind.analysis.recommendation import Recommendation
from dosefind.analysis.sensitivity.checks import DoseCheck, Logistic, dose_checks, logistic_fit
from dosefind.analysis.sensitivity.priors import shifted_priors
from dosefind.analysis.sensitivity.weights import Tip, Tipping, tipping_points
from dosefind.core.arrays import Floats
from dosefind.core.errors import InputError, ResultWarning
from dosefind.core.ladder import Dose, Ladder, plain
from dosefind.core.trial import Record
from dosefind.design.design import Design
from dosefind.engine.advice import WAIT, Advice
from dosefind.engine.pending_analysis import PendingAnalysis
from dosefind.files.by_arms import by_arms
from dosefind.files.design_file import DesignLike, load_design
from dosefind.files.listings.reader import AsOf, Current, Data, Events
from dosefind.files.tables.source import Upload
from dosefind.models.averaging import Combine
from dosefind.result import Result

MAX_OTHERS = 50
COMBINING: dict[Combine, str] = {
    "average": "Averaged by posterior weight",
    "select": "The most probable model",
    "prior": "Averaged by prior weight",
}


class Variant(NamedTuple):
    """The same analysis with one thing altered."""

    kind: str
    """alone, left-out, combining, prior, design or outcome."""
    name: str
    advice: Advice
    on_known: Advice
    """The advice before the wait rule."""
    changed: bool
    """Is either of them another action or dose than today's?"""
    means: tuple[float, ...]
    """At each of today's doses; NaN at one that another design lacks."""
    p_over: tuple[float, ...]
    """Above today's target interval."""
    patients: tuple[str, ...] = ()
    """For a reversed outcome: those whose outcome it could be."""

    def to_dict(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "name": self.name,
            **self.advice.to_dict(),
            "on_known": self.on_known.to_dict(),
            "changed": self.changed,
            "mean": [None if np.isnan(p) else p for p in self.means],
            "p_over": [None if np.isnan(p) else p for p in self.p_over],
            "patients": list(self.patients),
        }


@dataclass(frozen=True, eq=False)
class Sensitivity(Result):
    view = "sensitivity"

    today: Recommendation
    base: Variant
    """Today's own analysis."""
    variants: tuple[Variant, ...]
    skipped: tuple[str, ...] = ()
    """A sentence for each model, shifted prior or reversed outcome that could not be analysed."""
    others: tuple[Design, ...] = ()

    @property
    def warnings(self) -> tuple[ResultWarning, ...]:
        return self.today.warnings

    @cached_property
    def tipping(self) -> tuple[Tipping, ...]:
        return tipping_points(self.today)

    @cached_property
    def checks(self) -> tuple[DoseCheck, ...]:
        return dose_checks(self.today)

    @cached_property
    def logistic(self) -> Logistic:
        return logistic_fit(self.today)

    def to_dict(self) -> dict[str, Any]:
        def tip(found: Tip | None) -> dict[str, Any] | None:
            return found and {"weight": found.weight, **found.advice.to_dict()}

        today = self.today
        return {
            "data": today.trial.to_dict(),
            "doses": [plain(dose) for dose in today.ladder.doses],
            "today": self.base.to_dict(),
            "variants": [variant.to_dict() for variant in self.variants],
            "skipped": list(self.skipped),
            "tipping": [
                each._asdict() | {"below": tip(each.below), "above": tip(each.above)}
                for each in self.tipping
            ],
            "checks": [check._asdict() | {"dose": plain(check.dose)} for check in self.checks],
            "logistic": self.logistic._asdict() | {"curve": list(self.logistic.curve)},
            "warnings": self._plain_warnings(),
        }


@by_arms("arms.sensitivity:sensitivity")
def sensitivity(
    design: DesignLike,
    data: Data,
    *,
    others: Sequence[DesignLike] | DesignLike = (),
    current: Current = None,
    as_of: AsOf = None,
    sheet: str | None = None,
    events: Events = None,
) -> Sensitivity:
    """The advice under other models and priors, under `others`, and with any one outcome reversed.

    The result also has the prior model weights at which the advice changes, the observed rates
    beside the model's, and the posterior predictive checks.

    Args:
        design, data, current, as_of, sheet, events: As in `recommend`.
        others: Other designs for the same trial.

    Example:
        >>> dosefind.sensitivity("examples/bma-crm/design.toml", "1NNN").base.advice.action
        'escalate'
    """
    several = isinstance(others, list | tuple) and not isinstance(others, Upload)
    listed = cast("Sequence[DesignLike]", others if several else [others])
    if len(listed) > MAX_OTHERS:
        raise InputError(f"others: {len(listed):,} designs pass the limit of {MAX_OTHERS}.")
    today = recommend(design, data, current=current, as_of=as_of, sheet=sheet, events=events)
    if not today.trial.records:
        raise InputError(
            "data: there are no patients, and the first dose does not rest on the prior. Give the "
            "patients so far, or use dosefind pathways to see what the prior would advise."
        )

    def under(other: Design) -> Recommendation:
        if _units(other.ladder) != _units(today.ladder):
            raise InputError(
                f"{other.source}: its drugs or units are not those of {today.design.source}. "
                "Write the same in both; doses are never converted."
            )
        if other.followup == today.design.followup or not today.trial.reading.columns:
            trial, snap = today.trial, other.ladder.snap
            records = tuple(record._replace(dose=snap(record.dose)) for record in trial.records)
            snapped = replace(trial, records=records, current=trial.current and snap(trial.current))
            return recommend(other, snapped)
        # Another window makes other patients pending, so the listing is read again.
        reader = other.changed(columns=today.design.to_dict().get("columns"))
        return recommend(reader, data, current=current, as_of=as_of, sheet=sheet, events=events)

    return sensitivity_of(today, [under(load_design(other)) for other in listed])


def sensitivity_of(today: Recommendation, others: Sequence[Recommendation] = ()) -> Sensitivity:
    variants = list(_reweightings(today))
    priors, skipped = shifted_priors(today.design)
    if today.trial.is_expanding and len(today.design.models) > 1:
        skipped.append(
            "Other model weights are not tried in an expansion, where the models bear only on the "
            "safety limits. To try some, give them as another design."
        )
    for name, settings in priors.items():
        try:
            variants.append(variant_of(today, "prior", name, recommend(settings, today.trial)))
        except InputError as error:
            skipped.append(f"{name}: {error.problems[0].removeprefix('design, ')}")
    variants += [variant_of(today, "design", other.design.name, other) for other in others]
    for name, records, patients in (*reversals(today), *_response_reversals(today)):
        try:
            other = recommend(today.design, replace(today.trial, records=records))
            variants.append(variant_of(today, "outcome", name, other)._replace(patients=patients))
        except InputError as error:
            skipped.append(f"{name}: {error.problems[0]}")
    base, designs = variant_of(today, "today", "Today", today), tuple(o.design for o in others)
    return Sensitivity(today, base, tuple(variants), tuple(skipped), designs)


def _units(ladder: Ladder) -> list[tuple[str, str]]:
    return [(drug.name, drug.unit) for drug in ladder.drugs]


def _on_known(result: Recommendation) -> Advice:
    if result.trial.is_expanding:
        return result.advice
    current = int(result.observed.state.last_dose[0])
    return Advice.of(result.ladder, current, result.verdict.trace.decisions)


def _changed(today: Recommendation, advice: Advice, on_known: Advice) -> bool:
    if today.trial.is_expanding:
        return advice.to_dict() != today.advice.to_dict()
    return advice[:2] != today.advice[:2] or on_known[:2] != _on_known(today)[:2]


def variant_of(today: Recommendation, kind: str, name: str, other: Recommendation) -> Variant:
    cut, summaries, ladder = today.design.interval[1], other.verdict.summaries, other.ladder
    below = summaries.below[cut][:, 0] if cut in summaries.below else other.posterior.below(cut)
    rows = [ladder.rows.get(ladder.snap(dose), -1) for dose in today.ladder.doses]
    means, p_over = (
        tuple(np.append(values, np.nan)[rows].clip(0, 1).tolist())
        for values in (summaries.mean[:, 0], 1 - below)
    )
    advice, on_known = (
        each if each.dose is None else each._replace(dose=today.ladder.snap(each.dose))
        for each in (other.advice, _on_known(other))
    )
    return Variant(kind, name, advice, on_known, _changed(today, advice, on_known), means, p_over)


def _reweightings(today: Recommendation) -> Iterator[Variant]:
    models, own = today.design.models, today.posterior.prior_weights
    if len(models) == 1 or today.trial.is_expanding:
        return
    combine, one = today.design.select.combine, np.eye(len(models))
    for model, alone in zip(models, one, strict=True):
        yield _reweighting(today, "alone", f"{model.name} alone", alone, combine)
    if len(models) > 2:  # Of two, either one left out is the other alone.
        for model, alone in zip(models, one, strict=True):
            name = f"Without {model.name}"
            yield _reweighting(today, "left-out", name, own * (1 - alone), combine)
    for way, name in COMBINING.items():
        yield _reweighting(today, "combining", name, own, way)


def _reweighting(
    today: Recommendation, kind: str, name: str, prior: Floats, combine: Combine
) -> Variant:
    design, prior = today.design, prior / prior.sum()
    summaries, known = today.reweighted(prior[:, None], combine)
    advice = on_known = Advice.of(today.ladder, int(today.observed.state.last_dose[0]), known)
    if today.trial.accounting.pending or design.efficacy:
        policy = today.policy.reweighted(prior, combine)
        advice = (
            WAIT if PendingAnalysis(design, policy, today.observed, known).must_wait() else advice
        )
    means, p_over = (
        tuple(values[:, 0].clip(0, 1).tolist())
        for values in (summaries.mean, 1 - summaries.below[design.interval[1]])
    )
    return Variant(kind, name, advice, on_known, _changed(today, advice, on_known), means, p_over)


def reversals(today: Recommendation) -> Iterator[tuple[str, tuple[Record, ...], tuple[str, ...]]]:
    """The name, the records and the patients of each reversal that the rules can tell apart."""
    trial, design = today.trial, today.design
    here = [
        r
        for r in trial.escalation.records
        if r.dose == trial.current and r.evaluated and not r.backfill
    ]
    last = max((r.cohort or 0 for r in here), default=None) if design.limits.coherent else None
    # Adaptive weights read the day of each DLT, so then no two patients need be alike.
    timed = design.followup and design.followup.weight == "adaptive" and trial.accounting.pending
    alike: dict[tuple[Dose, int, bool, float, bool], list[int]] = {}
    for place, record in enumerate(trial.records):
        in_last = record.dose == trial.current and not record.backfill
        in_last = in_last and record.cohort is not None and record.cohort == last
        for change, patients in ((1, record.evaluated - record.dlts), (-1, record.dlts)):
            if patients:
                day = (record.followup or 0) if timed and change < 0 else 0
                key = record.dose, -change, in_last, day, record.expansion
                alike.setdefault(key, []).append(place)
    for key in sorted(alike):
        (dose, fewer, in_last, day, expansion), places = key, alike[key]
        records = list(trial.records)
        record = records[places[0]]
        # A DLT that nobody saw is put at the end of the window.
        followup = design.followup.window if design.followup else record.followup
        records[places[0]] = record._replace(
            dlts=record.dlts - fewer,
            moderates=min(
                record.moderates + max(fewer, 0) * design.uses_grades,
                record.evaluated - record.dlts + fewer,
            ),
        )
        if record.treated == 1:
            records[places[0]] = records[places[0]]._replace(followup=followup)
        name = f"One DLT {'fewer' if fewer > 0 else 'more'} at {today.ladder.label(dose)}"
        name += ", in the expansion" if expansion else ""
        name += ", in the last cohort" * in_last + (f" (day {day:g})" if day else "")
        yield name, tuple(records), tuple(trial.records[place].patient for place in places)


def _response_reversals(
    today: Recommendation,
) -> Iterator[tuple[str, tuple[Record, ...], tuple[str, ...]]]:
    """The same of responses, among the evaluated: one more or fewer at each dose."""
    records, alike = today.trial.records, dict[tuple[Dose, bool], list[int]]()
    for place, record in enumerate(records if today.design.efficacy else ()):
        if record.evaluated and record.response in ("yes", "no"):
            alike.setdefault((record.dose, record.response == "yes"), []).append(place)
    for (dose, fewer), places in sorted(alike.items()):
        record = records[places[0]]
        dlt = int(record.dlts == record.evaluated)
        rest = record._replace(evaluated=record.evaluated - 1, dlts=record.dlts - dlt)
        one = record._replace(evaluated=1, dlts=dlt, pending=0, not_evaluable=0, off_study=0)
        changed = list(records)
        changed[places[0]] = one._replace(response="no" if fewer else "yes")
        changed += [rest] if rest.treated else []
        name = f"One response {'fewer' if fewer else 'more'} at {today.ladder.label(dose)}"
        yield name, tuple(changed), tuple(records[place].patient for place in places)
