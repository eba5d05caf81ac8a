"""The expansion, as a layer on the escalation's own recommendation."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

from dosefind.analysis.backfill import BackfillDose
from dosefind.analysis.recommendation import Decision, Recommendation
from dosefind.analysis.warnings import warnings_on_fit
from dosefind.core.errors import ResultWarning
from dosefind.core.ladder import amounts_of, plain
from dosefind.core.trial import Trial
from dosefind.design.design import Design
from dosefind.engine.expansion import Barred, ExpansionDose, barred_doses, review, safety_policy
from dosefind.engine.live import Verdict, reach_verdict
from dosefind.engine.observed import Observed, observe
from dosefind.engine.pending_analysis import PendingAnalysis, Possibility
from dosefind.policies.policy import Exclusion, Explanation, Policy

PARTS = ("escalation", "expansion")
COUNTS = ("treated", "evaluated", "dlts", "pending")


@dataclass(frozen=True, eq=False, kw_only=True)
class Expanding(Recommendation):
    """What `recommend` gives once there are expansion patients.

    Its `doses` and `posterior` pool both parts, and `decision.expansion` has each expansion dose.
    """

    escalation: Recommendation
    """The analysis of the escalation's patients alone."""

    @classmethod
    def of(
        cls,
        escalation: Recommendation,
        trial: Trial,
        pooled: "Pooled",
        barred_among: Callable[[list[int]], Barred],
    ) -> Self:
        design, observed, verdict = escalation.design, pooled.observed, pooled.verdict
        assert design.expansion
        eligible = escalation.verdict.trace.eligible
        allowed = [dose for row, dose in enumerate(escalation.ladder.doses) if eligible[row, 0]]
        found = review(design.expansion, trial, observed, escalation.advice, allowed, barred_among)
        return cls(
            design=design,
            trial=trial,
            level=escalation.level,
            observed=observed,
            policy=pooled.policy,
            verdict=verdict,
            pending_analysis=PendingAnalysis(
                design, pooled.policy, observed, verdict.trace.decisions
            ),
            advice=found.advice,
            review=found,
            escalation=escalation,
            _find_warnings=_warnings,
        )

    @cached_property
    def explanation(self) -> Explanation:
        found = self.policy.explain(self.observed.state, self.verdict.summaries, self.verdict.trace)
        exclusions = [list(each) for each in found.exclusions]
        expanded = {each.dose: each for each in self.expansion}
        for dose, reasons in zip(self.ladder.doses, exclusions, strict=True):
            if dose not in expanded:
                reasons.append(Exclusion("expansion", "it is not an expansion dose"))
            elif expanded[dose].action == "pause" and not reasons:
                reasons.append(Exclusion("expansion", expanded[dose].reason))
        reason = " ".join(in_words(each, self.ladder.label(each.dose)) for each in self.expansion)
        return Explanation(reason=reason, exclusions=exclusions, stops=())

    @cached_property
    def decision(self) -> Decision:
        return Decision(
            action=self.action,
            dose=None,
            current=self.escalation.trial.current,
            conclusion=self.advice.conclusion,
            reason=self.explanation.reason,
            stable=self.review is not None and self.review.stable,
            expansion=self.expansion,
        )

    @property
    def possibilities(self) -> tuple[Possibility, ...]:
        """None are listed: each dose says whether its own pending outcomes could pause it."""
        return ()

    @cached_property
    def backfill(self) -> tuple[BackfillDose, ...]:
        """Backfill ends with the escalation."""
        return ()

    @cached_property
    def highest_amount(self) -> None:
        """There is no next cohort."""
        return None

    @property
    def backfill_matters(self) -> bool:
        return False

    @cached_property
    def parts(self) -> list[dict[str, Any]]:
        """For each dose that was given, the counts of each part and of both `pooled`."""
        found = {
            dose: {part: dict.fromkeys(COUNTS, 0) for part in (*PARTS, "pooled")}
            for dose in sorted({record.dose for record in self.trial.records}, key=amounts_of)
        }
        for record in self.trial.records:
            for part in (PARTS[record.expansion], "pooled"):
                for name in COUNTS:
                    found[record.dose][part][name] += getattr(record, name)
        return [{"dose": dose, **parts} for dose, parts in found.items()]

    def to_dict(self) -> dict[str, Any]:
        ended = self.escalation.advice
        stopped = ended.action == "stop"
        return super().to_dict() | {
            "parts": [row | {"dose": plain(row["dose"])} for row in self.parts],
            "escalation": {
                "stopped": stopped,
                "selected": plain(ended.dose) if stopped else None,
                "conclusion": ended.conclusion,
            },
        }


def in_words(dose: ExpansionDose, label: str) -> str:
    opening = {
        "continue": f"Go on at {label}" if dose.treated else f"Open {label}",
        "pause": f"Pause {label}" if dose.treated else f"Do not open {label}",
        "wait": f"Wait at {label}",
        "complete": f"{label} is complete",
    }
    return f"{opening[dose.action]}: {dose.reason}."


@dataclass(frozen=True, kw_only=True)
class Pooled:
    """Both parts together, under the safety limits alone."""

    observed: Observed
    policy: Policy
    verdict: Verdict


def with_expansion(escalation: Recommendation, trial: Trial) -> Recommendation:
    """The advice for the whole `trial`, of which `escalation` has analysed the first part."""
    design = escalation.design
    if not trial.is_expanding:
        return opening(escalation, partial(barred_doses, design, escalation.observed))
    observed = observe_both_parts(design, trial)
    policy = safety_policy(design, observed.ladder)
    pooled = Pooled(observed=observed, policy=policy, verdict=reach_verdict(policy, observed.state))
    return Expanding.of(escalation, trial, pooled, partial(barred_doses, design, observed))


def observe_both_parts(design: Design, trial: Trial) -> Observed:
    """An expansion stands at its highest dose."""
    if doses := [record.dose for record in trial.records if record.expansion]:
        trial = replace(trial, current=max(doses, key=amounts_of))
    return observe(design, trial)


def opening(
    escalation: Recommendation, barred_among: Callable[[list[int]], Barred]
) -> Recommendation:
    """Before the first expansion patient. If a dose is selected, it adds those that open."""
    rule, ended = escalation.design.expansion, escalation.advice
    if rule is None or ended.action != "stop" or ended.dose is None:
        return escalation
    found = review(rule, escalation.trial, escalation.observed, ended, (), barred_among)
    return replace(escalation, review=found, advice=ended.expanding(found.having("continue")))


def _warnings(result: Recommendation) -> Iterator[ResultWarning]:
    yield from result.trial.warnings
    yield from result.design.warnings
    if not result.decision.stable:
        yield ResultWarning(
            "unstable",
            "A safety limit lies within the numerical error of its cutoff at an expansion dose. "
            "The more cautious side was taken.",
        )
    yield from warnings_on_fit(result)
