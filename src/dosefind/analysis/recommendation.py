"""The result of `recommend`. The decision is made at once, and the rest when asked for."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from dosefind.analysis.amounts import CandidateDose, candidates_at, has_curve, highest_amount
from dosefind.analysis.backfill import BackfillDose, backfill_doses
from dosefind.analysis.responses import ResponseModelRow, response_columns, response_models
from dosefind.core import lazy
from dosefind.core.arrays import Floats
from dosefind.core.decisions import Decisions, Summaries
from dosefind.core.endpoints import GRADED
from dosefind.core.errors import ResultWarning
from dosefind.core.ladder import Dose, Ladder, plain
from dosefind.core.trial import Trial
from dosefind.design.design import Design
from dosefind.engine.advice import WAIT, Advice
from dosefind.engine.expansion import ExpansionDose, Review
from dosefind.engine.live import Verdict, reach_verdict
from dosefind.engine.observed import Observed
from dosefind.engine.pending_analysis import PendingAnalysis, Possibility
from dosefind.models.averaging import Combine
from dosefind.models.posterior import Posterior
from dosefind.policies.policy import Explanation, Policy
from dosefind.result import Result, rows_of


class Decision(NamedTuple):
    action: str
    dose: Dose | None
    current: Dose | None
    conclusion: str | None
    reason: str
    stable: bool
    tied: tuple[Dose, ...] = ()
    """Where a tie is settled by lot: the doses to draw between."""
    cohort_size: int | None = None
    """Of the next cohort. None at a stop or a wait."""
    backfill: tuple[Dose, ...] = ()
    """The doses that are open to backfill, from the lowest up."""
    backfill_places: tuple[int, ...] = ()
    """How many more patients each of them may take."""
    expansion: tuple[ExpansionDose, ...] = ()
    """Under [expansion], once the escalation has ended: whether each dose goes on or pauses."""


class DoseRow(NamedTuple):
    dose: Dose
    treated: int
    evaluated: int
    dlts: int
    pending: int
    not_evaluable: int
    mean: float
    sd: float
    median: float
    lower: float
    upper: float
    estimate: float
    p_under: float
    p_target: float
    p_over: float
    predictive: list[float]
    eligible: bool
    excluded_by: list[str]
    planned: bool
    off_study: int = 0
    moderates: int | None = None
    """Of the evaluated, those with a moderate event. None unless the design uses grades."""
    moderate_mean: float | None = None
    """Under an ordinal model: the posterior mean rate of at least moderate events, with DLTs."""
    p_moderate_over: float | None = None
    """The probability that this rate is above that of `limits.moderate`."""
    assessed: int | None = None
    """Patients whose response outcome is known. From here on, all are None without [efficacy]."""
    responses: int | None = None
    responses_pending: int | None = None
    response_mean: float | None = None
    response_lower: float | None = None
    response_upper: float | None = None
    p_futile: float | None = None
    """P(response rate < `efficacy.at_least`)"""
    p_levelled_off: float | None = None
    """The posterior weight of the response curves that rise no further above this dose."""
    utility: float | None = None
    desirability: float | None = None

    def to_dict(self) -> dict[str, Any]:
        found = self._asdict() | {
            "dose": plain(self.dose),
            "predictive": [*self.predictive],
            "excluded_by": [*self.excluded_by],
        }
        return {k: v for k, v in found.items() if v is not None or k not in _OF_RESPONSE}


_OF_RESPONSE = DoseRow._fields[DoseRow._fields.index("assessed") :]


class ModelRow(NamedTuple):
    name: str
    type: str
    prior_weight: float
    weight: float
    used_weight: float
    log_evidence: float
    mean: list[float]
    parameters: dict[str, Any]


class Numerics(NamedTuple):
    method: str
    error: float
    margin: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Recommendation(Result):
    """The result of `recommend`: the `decision`, `doses`, `models` and `posterior`."""

    view = "meeting"

    design: Design
    trial: Trial
    level: float
    observed: Observed
    policy: Policy
    verdict: Verdict
    """The decision on what is known, before the wait rule."""
    pending_analysis: PendingAnalysis
    advice: Advice
    review: Review | None = None
    """Of the expansion doses, once the escalation has ended."""
    _find_warnings: Callable[["Recommendation"], Iterable[ResultWarning]]
    """Called only if the warnings are asked for, since some need further analyses."""
    candidate_amounts: tuple[float, ...] = ()

    @property
    def action(self) -> str:
        return self.advice.action

    @property
    def dose(self) -> Dose | None:
        return self.advice.dose

    @property
    def expansion(self) -> tuple[ExpansionDose, ...]:
        return self.review.doses if self.review else ()

    @property
    def posterior(self) -> Posterior:
        return self.verdict.posterior

    @property
    def ladder(self) -> Ladder:
        return self.observed.ladder

    @cached_property
    def explanation(self) -> Explanation:
        """Why each dose is barred, and where the trial stands on each stopping rule."""
        verdict = self.verdict
        return self.policy.explain(self.observed.state, verdict.summaries, verdict.trace)

    @cached_property
    def decision(self) -> Decision:
        awaits = self.advice == WAIT and not self.pending_analysis.suspended
        reason = self.pending_analysis.reason() if awaits else self.explanation.reason
        current, stable = self.trial.current, self.verdict.stable
        rival, tied = self.verdict.trace.decisions.rival, set()
        if rival is not None and self.dose is not None:
            tied = {self.dose, self.ladder.doses[rival[0]]}
        return Decision(
            action=self.action,
            dose=self.dose,
            conclusion=self.advice.conclusion,
            expansion=self.expansion,
            current=current,
            reason=reason,
            stable=stable,
            cohort_size=None if self.action in ("stop", "wait") else self.cohort_size,
            tied=tuple(sorted(tied)) if len(tied) > 1 else (),
            backfill=tuple(each.dose for each in self.backfill if each.places),
            backfill_places=tuple(each.places for each in self.backfill if each.places),
        )

    @cached_property
    def backfill(self) -> tuple[BackfillDose, ...]:
        """Under [backfill], each dose below the current one: its places, or why it is closed."""
        known = self.verdict.trace.decisions
        return backfill_doses(self.policy, self.trial, self.observed.state, known)

    @property
    def possibilities(self) -> tuple[Possibility, ...]:
        """The decision under each way that the pending outcomes could resolve."""
        return self.pending_analysis.possibilities

    @property
    def backfill_matters(self) -> bool:
        return self.advice != WAIT and self.pending_analysis.backfill_matters

    @cached_property
    def cohort_size(self) -> int:
        """Of the next cohort, as in `predictive`. A full trial has the usual size."""
        size = self.policy.plan.next_size(self.observed.state, self.verdict.trace.decisions.dose)
        return int(size[0]) or self.design.cohort_size

    @cached_property
    def highest_amount(self) -> float | None:
        """For a BLRM, the most that the rules allow the next cohort, between planned doses too.

        Like the dose itself, it allows for DLTs in the pending patients.
        """
        if self.action in ("stop", "wait") or not has_curve(self.design):
            return None
        design, policy, observed = self.design, self.policy, self.observed
        amount = highest_amount(design, policy, observed, self.verdict, self.explanation)
        if amount is None or (worst := self.pending_analysis.at_worst()) is None:
            return amount
        verdict = reach_verdict(policy, worst)
        why = policy.explain(worst, verdict.summaries, verdict.trace)
        lower = highest_amount(design, policy, replace(observed, state=worst), verdict, why)
        return lower and min(amount, lower)

    @cached_property
    def candidates(self) -> tuple[CandidateDose, ...]:
        """The posterior at the further amounts that `recommend` was given."""
        if not (amounts := self.candidate_amounts):
            return ()
        return candidates_at(self.design, self.trial, amounts, self.level, self.highest_amount)

    @cached_property
    def estimate(self) -> Floats:
        """The one that `select.estimate` names, or a comparator's own where it has one."""
        own = self.policy.own_estimate(self.observed.state)
        if own is not None:
            return np.where(np.isnan(own[:, 0]), self.posterior.mean, own[:, 0])
        kind = self.design.select.estimate
        if kind == self.policy.needs.estimate:
            return self.verdict.summaries.estimate[:, 0]
        estimate: Floats = getattr(self.posterior, kind)
        return estimate

    @cached_property
    def count_tails(self) -> Floats:
        """(2, doses): the predictive probability of as few DLTs as were seen, and of as many."""
        return self.posterior.count_tails(*self.observed.counts.tallies[:2])

    @cached_property
    def doses(self) -> tuple[DoseRow, ...]:
        posterior, observed, state = self.posterior, self.observed, self.observed.state
        below = self.verdict.summaries.below
        under, not_over = (np.clip(below[cut][:, 0], 0, 1) for cut in self.design.interval)
        # With one curve rising in dose, rounding must not let P(overdosing) fall.
        not_over = _without_rounding_dips(self.ladder, not_over, self.verdict.error)
        under = np.minimum(under, not_over)
        tail = (1 - self.level) / 2
        median, lower, upper = posterior.quantile([0.5, tail, 1 - tail]).T
        excluded = [[exclusion.key for exclusion in row] for row in self.explanation.exclusions]
        columns = {
            "treated": state.given[:, 0] + observed.not_evaluable,
            "evaluated": state.evaluated[:, 0],
            "dlts": state.dlts[:, 0],
            "pending": state.awaited[:, 0],
            "off_study": (state.given - state.evaluable)[:, 0],
            "not_evaluable": observed.not_evaluable,
            "mean": posterior.mean,
            "sd": posterior.sd,
            "median": self.estimate if self.design.select.estimate == "median" else median,
            "lower": lower,
            "upper": upper,
            "estimate": self.estimate,
            "p_under": under,
            "p_target": not_over - under,
            "p_over": 1 - not_over,
            "predictive": posterior.predictive(self.cohort_size),
            "planned": self.ladder.planned,
        }
        if self.design.uses_grades:
            columns["moderates"] = state.tallies[2, :, 0]
        if self.design.endpoint is GRADED:
            columns["moderate_mean"] = posterior.moderate.mean
        if (moderate_below := self.verdict.summaries.moderate_below) is not None:
            columns["p_moderate_over"] = np.clip(1 - moderate_below[:, 0], 0, 1)
        columns |= response_columns(observed, self.policy, self.verdict, self.level)
        return tuple(
            DoseRow(dose=dose, eligible=not keys, excluded_by=keys, **row)
            for dose, keys, row in zip(self.ladder.doses, excluded, rows_of(columns), strict=True)
        )

    @cached_property
    def models(self) -> tuple[ModelRow, ...]:
        posterior = self.posterior
        parts = zip(
            posterior.models, posterior.fits, posterior.weights, posterior.used_weights, strict=True
        )
        return tuple(
            ModelRow(
                name=model.name,
                type=model.type,
                prior_weight=model.weight,
                weight=float(weight),
                used_weight=float(used),
                log_evidence=fit.log_evidence,
                mean=fit.mean.tolist(),
                parameters=fit.parameters,
            )
            for model, fit, weight, used in parts
        )

    @property
    def response_posterior(self) -> Posterior | None:
        """That of the response rate at each dose; None without [efficacy]."""
        return self.verdict.response

    @cached_property
    def response_models(self) -> tuple[ResponseModelRow, ...]:
        """Each response curve, with its shape and its posterior weight."""
        return response_models(self.response_posterior)

    @cached_property
    def numerics(self) -> Numerics:
        _ = self.doses  # The error covers everything shown, so that comes first.
        verdict = self.verdict
        error = max(verdict.error, self.posterior.error)
        if self.design.endpoint is GRADED:
            error = max(error, self.posterior.moderate.error)
        return Numerics(method=self.posterior.method, error=error, margin=verdict.margin)

    @cached_property
    def warnings(self) -> tuple[ResultWarning, ...]:
        return (*self._find_warnings(self), *(self.review.warnings if self.review else ()))

    def reweighted(
        self, prior: Floats, combine: Combine | None = None
    ) -> tuple[Summaries, Decisions]:
        """On the known outcomes, for each column of prior model weights."""
        states = self.observed.state.take(np.zeros(prior.shape[1], dtype=int))
        summaries = self.verdict.summariser(prior, combine)
        work = self.policy.trace(states, summaries, caution=self.verdict.trace.caution)
        return summaries, work.decisions

    def to_dict(self) -> dict[str, Any]:
        decision, curves = self.decision, [row.to_dict() for row in self.response_models]
        return {
            "data": self.trial.to_dict(),
            "decision": decision._asdict()
            | {
                "dose": plain(decision.dose),
                "current": plain(decision.current),
                "tied": [*map(plain, decision.tied)],
                "backfill": [*map(plain, decision.backfill)],
                "backfill_places": [*decision.backfill_places],
                "expansion": [each.to_dict() for each in decision.expansion],
            },
            "doses": [row.to_dict() for row in self.doses],
            "highest_amount": self.highest_amount,
            "candidates": [candidate.to_dict() for candidate in self.candidates],
            "models": [row._asdict() | {"mean": [*row.mean]} for row in self.models],
            **({"response_models": curves} if self.design.efficacy else {}),
            "level": self.level,
            "stops": [status._asdict() for status in self.explanation.stops],
            "possibilities": [possibility.to_dict() for possibility in self.possibilities],
            "numerics": self.numerics._asdict(),
            "warnings": self._plain_warnings(),
        }

    def to_frame(self) -> "lazy.DataFrame":
        """The table by dose, as a pandas data frame."""
        return lazy.DataFrame(self.doses)[list(self.doses[0].to_dict())]


def _without_rounding_dips(ladder: Ladder, below: Floats, error: float) -> Floats:
    for lower, higher in ladder.steps:
        if 0 < below[higher] - below[lower] <= min(error, 1e-9):
            below[higher] = below[lower]
    return below
