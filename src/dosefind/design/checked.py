"""A design's settings once they are checked, with every default filled in."""

from dataclasses import dataclass, replace
from functools import cached_property

from dosefind.core.endpoints import BINARY, GRADE_TRIGGERS, Endpoint
from dosefind.core.ladder import Dose, Ladder
from dosefind.core.responses import WITH_RESPONSE
from dosefind.design.accrual import Accrual
from dosefind.design.columns import Columns
from dosefind.design.followup import Followup
from dosefind.design.registry import own_policy
from dosefind.models.efftox_contour import Contour
from dosefind.models.model import Cost, Model
from dosefind.models.posterior import Posterior
from dosefind.policies.counting_design import CountingDesign
from dosefind.policies.model_based import ModelBased
from dosefind.policies.policy import Policy
from dosefind.policies.with_efficacy import WithEfficacy
from dosefind.rules.backfill import Backfill
from dosefind.rules.choice import Select
from dosefind.rules.clause import Clause
from dosefind.rules.cohorts import SizeRule, Titration
from dosefind.rules.efficacy import Efficacy
from dosefind.rules.expansion import Expansion
from dosefind.rules.limits_table import Limits
from dosefind.rules.plan import Plan
from dosefind.rules.stopping import Stop


@dataclass(frozen=True, kw_only=True, repr=False)
class CheckedSettings:
    name: str
    ladder: Ladder
    start: Dose
    cohort_size: int
    larger_cohorts: tuple[SizeRule, ...]
    run_in: int | None
    titration: Titration | None
    target: float
    interval: tuple[float, float]
    models: tuple[Model, ...]
    """Each has a name of its own, and their weights sum to 1."""
    counting: CountingDesign | None
    """BOIN or the like, which brings its own dose rules. Its one model is only for show."""
    select: Select
    limits: Limits
    stop: Stop
    followup: Followup | None
    accrual: Accrual | None
    backfill: Backfill | None
    expansion: Expansion | None
    columns: Columns
    efficacy: Efficacy | None = None
    response_models: tuple[Model, ...] = ()
    """Those of [[efficacy.model]], named and weighted as `models` are."""

    @property
    def doses(self) -> tuple[Dose, ...]:
        return self.ladder.doses

    @property
    def fits_curve(self) -> bool:
        """Do its decisions rest on a model of the doses together, and not on counts alone?"""
        return self.counting is None

    @property
    def _folds_tighten_until(self) -> int:
        return max((rule.from_moderate or 0 for rule in self.limits.max_fold or ()), default=0)

    @property
    def endpoint(self) -> Endpoint:
        """The fewest outcomes that its models and rules must tell apart."""
        if self.models and self.models[0].endpoint is not BINARY:
            return self.models[0].endpoint
        if self.efficacy:
            return WITH_RESPONSE
        return GRADE_TRIGGERS if self.counts_moderates else BINARY

    @property
    def counts_moderates(self) -> bool:
        """Does any of its rules?"""
        return bool((self.titration and self.titration.until_moderate) or self._folds_tighten_until)

    @property
    def dlt_limit(self) -> float:
        """With [efficacy]: the highest true DLT rate that the best dose may have."""
        return self.target if self.counting else self.interval[1]

    @property
    def contour(self) -> Contour | None:
        """EffTox's, which takes the place of `efficacy.utility`."""
        return getattr(self.models[0], "contour", None)

    @property
    def uses_grades(self) -> bool:
        return "moderates" in self.endpoint.tallies

    @property
    def uses_responses(self) -> bool:
        """If so, a listing must give each patient's response, and a scenario the true rates."""
        return bool(self.efficacy or (self.backfill and self.backfill.needs_response))

    @property
    def cost(self) -> Cost:
        """That of its slowest model."""
        return max((model.cost for model in self.models), key=lambda cost: cost.seconds)

    @property
    def accepts_unplanned(self) -> bool:
        return all(model.accepts_unplanned for model in (*self.models, *self.response_models))

    @cached_property
    def prior(self) -> Posterior:
        """The distribution of p before any patient."""
        nobody = self.plan.beginning().counts()
        return Posterior.of(self.ladder, self.models, nobody, self.select.combine)

    @cached_property
    def plan(self) -> Plan:
        return Plan(
            ladder=self.ladder,
            start=self.start,
            target=self.target,
            interval=self.interval,
            cohort_size=self.cohort_size,
            larger_cohorts=self.larger_cohorts,
            run_in=self.run_in,
            titration=self.titration,
            endpoint=self.endpoint,
            folds_tighten_until=self._folds_tighten_until,
            max_patients=self.stop.max_patients,
            backfill=self.backfill,
            relative_to=self.limits.relative_to,
            efficacy=self.efficacy,
        )

    @cached_property
    def policy(self) -> Policy:
        return self._policy(self.plan)

    @property
    def expansion_clauses(self) -> list[Clause]:
        return self.expansion.clauses(self.plan) if self.expansion else []

    @property
    def clauses(self) -> list[Clause]:
        """Every rule of the trial, in the order that they apply."""
        return [*self.policy.describe(), *self.expansion_clauses]

    def policy_on(self, ladder: Ladder) -> Policy:
        """The rules on a ladder that may also have unplanned doses."""
        return self._policy(replace(self.plan, ladder=ladder)) if ladder.unplanned else self.policy

    def _policy(self, plan: Plan) -> Policy:
        if self.counting:
            return self.counting.policy(plan, self.limits, self.stop)
        if own := own_policy(self.models[0].type):
            return own(plan, self.models[0], self.limits, self.select, self.stop)
        if self.efficacy:
            models = self.models, self.response_models
            return WithEfficacy(plan, *models, self.limits, self.select, self.stop)
        return ModelBased(plan, self.models, self.limits, self.select, self.stop)
