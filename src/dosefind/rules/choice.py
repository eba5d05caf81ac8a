"""The [select] table: how one dose is chosen from those that the limits allow."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from dosefind.core.arrays import Floats, Ints, where
from dosefind.core.decisions import Summaries
from dosefind.core.settings import Count, Increasing, Listed, Number, Probability, Settings, show
from dosefind.core.states import NO_DOSE
from dosefind.core.wording import fixed, listed, percent, setting
from dosefind.models.averaging import Combine
from dosefind.rules.clause import Clause
from dosefind.rules.plan import Plan

TIE = 1e-12
MIN_PATIENTS = 6
WELL_TRIED = 3
"""The known outcomes that give a dose precedence in the last choice, under `final = "tried"`."""
CLOSE = 0.03
"""A dose whose score is this near the best is named as the runner-up."""

_ESTIMATES = {
    "mean": "posterior mean DLT rate",
    "median": "posterior median DLT rate",
    "plugin": "plug-in estimate of the DLT rate",
}


class Select(Settings):
    rule: Literal["closest", "interval", "highest", "loss", "utility"] = Field(
        "closest", title="Choose the dose by"
    )
    estimate: Literal["mean", "median", "plugin"] = "mean"
    combine: Combine = Field("average", title="With several models")
    final: Literal["tried", "any", "next"] = Field("tried", title="Select the MTD among")
    min_patients: Count = Field(MIN_PATIENTS, title="Known outcomes that an MTD needs")
    """The known outcomes that a selected dose needs, to be called the MTD."""
    cuts: Annotated[Listed[Probability], Increasing] | None = Field(None, title="Cuts (loss rule)")
    losses: Listed[Number] | None = Field(None, title="Losses (loss rule)")

    @model_validator(mode="after")
    def _check_losses(self) -> Self:
        if self.rule != "loss":
            if self.cuts or self.losses:
                raise ValueError('cuts and losses need rule = "loss". Set that, or remove them.')
        elif not self.cuts or len(self.losses or ()) != len(self.cuts) + 1:
            raise ValueError(
                f"{len(self.cuts or ())} cuts and {len(self.losses or ())} losses. Give one more "
                "loss than cuts, such as cuts = [0.2, 0.35, 0.6] and losses = [1, 0, 1, 2]."
            )
        elif not 0 < np.ptp(np.array(self.losses) / 4) < 1e100:
            raise ValueError(f"the losses {show(self.losses)} cannot rank doses. Make them differ.")
        return self

    @property
    def well_tried(self) -> int:
        return min(WELL_TRIED, self.min_patients)

    def needs(self, plan: Plan) -> tuple[float, ...]:
        """The cuts at which `score` needs P(p ≤ cut)."""
        return plan.interval if self.rule == "interval" else self.cuts or ()

    def score(self, plan: Plan, summaries: Summaries) -> Floats:
        """Higher is better. A change of x in one summary moves a score by at most x."""
        if self.rule == "closest":
            return np.asarray(-np.abs(summaries.estimate - plan.target))
        if self.rule == "interval":
            return p_target(plan, summaries)
        if self.rule == "highest":
            return height(plan, summaries)
        if self.rule == "utility":
            assert plan.efficacy
            return expected_utility(plan, summaries) / plan.efficacy.utility.steepest
        return -self.expected_loss(summaries) / float(np.ptp(self.losses or ()))

    def expected_loss(self, summaries: Summaries) -> Floats:
        """Σ loss × P(p in its interval) (Neuenschwander, Branson and Gsponer 2008)."""
        losses = self.losses or ()
        steps = zip(self.cuts or (), np.diff(losses), strict=True)
        return np.asarray(losses[-1] - sum(step * summaries.below[cut] for cut, step in steps))

    def merit(self, row: int, plan: Plan, summaries: Summaries) -> str:
        """What the chosen dose has, in a batch of one: `it has ...`."""
        if self.rule == "closest":
            return (
                f"it has the {_ESTIMATES[self.estimate]} ({percent(summaries.estimate[row, 0])}) "
                f"nearest {plan.the_target}"
            )
        if self.rule == "interval":
            return (
                f"it has the highest probability ({percent(p_target(plan, summaries)[row, 0])}) of "
                f"a DLT rate in the target interval, {' to '.join(map(setting, plan.interval))}"
            )
        if self.rule == "highest":
            return "it is the highest"
        if self.rule == "utility":
            return f"it has the highest expected utility ({_utility(row, plan, summaries)})"
        return f"it has the least expected loss ({self.expected_loss(summaries)[row, 0]:.3g})"

    def standing(self, row: int, plan: Plan, summaries: Summaries) -> str:
        """What a dose that was not chosen has, on the scale of `merit`."""
        if self.rule == "closest":
            return f"its estimate is {percent(summaries.estimate[row, 0])}"
        if self.rule == "interval":
            chance = percent(p_target(plan, summaries)[row, 0])
            return f"its probability of the target interval is {chance}"
        if self.rule == "highest":
            return "it is not the highest"
        if self.rule == "utility":
            return f"its expected utility is {_utility(row, plan, summaries)}"
        return f"its expected loss is {self.expected_loss(summaries)[row, 0]:.3g}"

    def describe(self, plan: Plan) -> str:
        if self.rule == "closest":
            best = f"the one whose {_ESTIMATES[self.estimate]} is nearest {plan.target_in_words}"
        elif self.rule == "interval":
            best = (
                "the one with the largest posterior probability of a DLT rate above "
                f"{setting(plan.interval[0])} and at most {setting(plan.interval[1])}"
            )
        elif self.rule == "highest":
            best = "the highest"
        elif self.rule == "utility" and plan.efficacy:
            best = (
                "the one with the highest posterior expected utility, taking DLTs and responses as "
                f"independent. {plan.efficacy.utility.in_words().removesuffix('.')}"
            )
        else:
            best = (
                "the one with the least posterior expected loss. The losses are "
                f"{listed(f'{loss:g}' for loss in self.losses or ())} in the ranges of DLT "
                f"rate that are divided at {listed(map(setting, self.cuts or ()))}"
            )
        return (
            f"Of the doses that remain, the next is {best}. A tie goes to the highest tied dose "
            "whose posterior mean is below the target, or else to the lowest."
        )

    def _formulas(self, plan: Plan) -> Iterator[str]:
        if self.rule == "closest":
            yield f"d* = arg min_{{d}} |p̂(d) − {plan.target:.10g}|"
        elif self.rule == "interval":
            yield "d* = arg max_{d} P_{target}(d)"
        elif self.rule == "utility" and plan.efficacy:
            u = plan.efficacy.utility
            yield (
                f"d* = arg max_{{d}} [{u.response:g} r (1 − p) + {u.both:g} r p + "
                f"{u.neither:g} (1 − r)(1 − p) + {u.dlt:g} (1 − r) p], at the posterior means"
            )
        elif self.rule == "loss":
            edges = (0, *(self.cuts or ()), 1)
            terms = (
                f"{loss:.10g} × P({edges[i]:.10g} < p(d) ≤ {edges[i + 1]:.10g} | data)"
                for i, loss in enumerate(self.losses or ())
            )
            yield f"d* = arg min_{{d}} [{' + '.join(terms)}]"
        elif len(plan.ladder.drugs) > 1:
            yield "d* = arg max_{d} Σ_{drugs} level(d)"

    def clause(self, plan: Plan) -> Clause:
        text, formulas = self.describe(plan), tuple(self._formulas(plan))
        return Clause(stage="choice", key="rule", title="choice", text=text, formulas=formulas)

    @property
    def final_selection(self) -> str:
        """What a full trial selects."""
        among = {
            "tried": "the best of the doses that were given and are not barred, if there is one",
            "any": "the best of the doses that are not barred, given or not",
            "next": "the dose that the next cohort would have had",
        }[self.final]
        if self.final == "tried" and self.well_tried > 1:
            among += f". Those with at least {self.well_tried} known outcomes come first"
        return among


def describe_combining(combine: Combine) -> str:
    return {
        "average": "The models are averaged, with their posterior probabilities as weights.",
        "select": "Every summary and rule uses the most probable model alone.",
        "prior": "The models are averaged with their prior weights, which are not updated.",
    }[combine]


def p_target(plan: Plan, summaries: Summaries) -> Floats:
    return summaries.below[plan.interval[1]] - summaries.below[plan.interval[0]]


def expected_utility(plan: Plan, summaries: Summaries) -> Floats:
    """The two posteriors are independent, so it is the utility at their means."""
    assert plan.efficacy
    return plan.efficacy.utility.expected(summaries.mean, summaries.of_response.mean)


def _utility(row: int, plan: Plan, summaries: Summaries) -> str:
    utility = expected_utility(plan, summaries)[:, 0]
    return (
        f"{fixed(utility[row], 1, near=utility.tolist())}, from a response rate of "
        f"{percent(summaries.of_response.mean[row, 0])} and a DLT rate of "
        f"{percent(summaries.mean[row, 0])}"
    )


def height(plan: Plan, summaries: Summaries) -> Floats:
    levels = (plan.ladder.levels_below + plan.ladder.levels_above).sum(axis=1, dtype=float)
    return np.broadcast_to(levels[:, None], summaries.mean.shape)


@dataclass(frozen=True, kw_only=True, eq=False)
class Choice:
    row: Ints
    margin: Floats

    def or_else(self, other: "Choice") -> "Choice":
        """The other choice, wherever this one found no dose."""
        none = self.row < 0
        margin = where(none, np.minimum(self.margin, other.margin), self.margin)
        return Choice(row=where(none, other.row, self.row), margin=margin)


class Chooser:
    """The best score among the doses with slack, and how near that was to going another way."""

    def __init__(
        self, plan: Plan, mean: Floats, caution: float = 0, ignore_ties: bool = True
    ) -> None:
        doses = len(plan.ladder)
        rows = np.arange(doses, dtype=np.int16)[:, None]
        # Among tied doses the largest rank wins; rank 0 is no dose.
        self._ranks = where(mean < plan.target - TIE, doses + 1 + rows, doses - rows)
        self._rows = np.array([NO_DOSE, *range(doses - 1, -1, -1), *range(doses)])
        self._tie, self._ignore_ties = max(TIE, caution), ignore_ties

    def __call__(self, score: Floats, slack: Floats) -> Choice:
        allowed = slack >= 0
        gap = where(allowed, score, -np.inf).max(axis=0) - score
        tied = allowed & (gap <= self._tie)
        ranks = self._ranks * tied
        winner = ranks.max(axis=0)
        # A rival must both gain slack and close the gap; the winner must only lose its slack.
        to_change = where(
            tied, np.inf if self._ignore_ties else self._tie - gap, np.maximum(-slack, gap)
        )
        to_change = where(self._ranks == winner, slack, to_change)
        return Choice(row=self._rows[winner], margin=to_change.min(axis=0))
