"""The models of a trial with arms again. A route gives one arm's curve, from all patients."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import log, pi, sqrt
from typing import Any

import numpy as np

from dosefind.core.arrays import Floats
from dosefind.core.ladder import Ladder
from dosefind.models.crm import CRM
from dosefind.verification.integration import Points
from dosefind.verification.patients import Patients, StackedGroups, logs_at_logit
from dosefind.verification.routes.crm import CRMRoute
from dosefind.verification.routes.joint import JointRoute, Study
from dosefind.verification.routes.route import Route, SmoothRoute


@dataclass(frozen=True, kw_only=True)
class ArmData:
    name: str
    ladder: Ladder
    scale: tuple[float, ...]
    patients: Patients

    @property
    def amounts(self) -> Floats:
        return np.array([np.multiply(dose, self.scale) for dose in self.ladder.doses])


def arm_route(model: Any, arms: Sequence[ArmData]) -> Route:
    """For the first of the arms."""
    kinds = {"crm": ArmCRMRoute, "blrm": ShiftRoute}
    return kinds.get(model.type, ArmJointRoute)(model, arms)


def _together(arms: Sequence[ArmData]) -> Patients:
    """Every arm's groups, with the rows numbered through the arms in turn."""
    firsts = np.cumsum([0, *(len(arm.ladder) for arm in arms)]).tolist()
    pairs = zip(arms, firsts, strict=False)
    groups = (replace(g, row=g.row + first) for arm, first in pairs for g in arm.patients.groups)
    return replace(arms[0].patients, groups=tuple(groups))


class ArmCRMRoute(CRMRoute):
    def __init__(self, model: Any, arms: Sequence[ArmData]) -> None:
        self._own = len(arms[0].ladder)
        skeleton = tuple(value for arm in arms for value in model.skeleton[arm.name])
        prior = {key: getattr(model, key) for key in ("sd", "variance", "link", "intercept")}
        whole = CRM.model_construct(skeleton=skeleton, **prior)
        super().__init__(whole, arms[0].ladder, _together(arms))

    def curves(self, points: Points) -> Floats:
        return super().curves(points)[: self._own]

    def crossing(self, cuts: Floats, outer: Floats) -> Floats:
        return super().crossing(np.resize(cuts, (len(self._x), cuts.shape[1])), outer)[: self._own]

    def probe(self, point: Floats) -> None:
        return None


class ShiftRoute(SmoothRoute):
    """logit p = α + δ(arm) + β log(d / reference). Each coordinate is a priori standard normal."""

    path = 3.0

    def __init__(self, model: Any, arms: Sequence[ArmData]) -> None:
        self._model, self._arms = model, [arm.name for arm in arms]
        self._sd = model.sd or [*map(sqrt, model.variance)]
        self._free = [name for name, each in model.shift.items() if each.sd or each.variance]
        self.names = ("alpha", "log_beta", *(f"shift {name}" for name in self._free))
        self._x = np.log(np.concatenate([arm.amounts[:, 0] for arm in arms]) / model.reference_dose)
        self._arm_of = np.repeat(range(len(arms)), [len(arm.ladder) for arm in arms])
        self._groups = StackedGroups(_together(arms).groups)

    def _shift(self, name: str, score: Floats | float) -> Floats:
        prior = self._model.shift[name]
        value = prior.mean + (prior.sd or sqrt(prior.variance or 0)) * score
        return np.asarray(np.exp(np.minimum(value, 20)) if prior.one_sided else value)

    def parameters(self, draws: Floats) -> Floats:
        (alpha, slope), corr = self._model.mean, self._model.corr
        second = corr * draws[0] + sqrt(1 - corr * corr) * draws[1]
        shifts = map(self._shift, self._free, draws[2:])
        return np.array([alpha + self._sd[0] * draws[0], slope + self._sd[1] * second, *shifts])

    def _logits(self, points: Points, rows: Any) -> Floats:
        given = {name: self._shift(name, 0) for name in self._model.shift}
        given |= zip(self._free, points[2:], strict=True)
        intercepts = np.array([points[0] + given.get(name, 0) for name in self._arms])
        rise = np.multiply.outer(self._x[rows], np.exp(np.minimum(points[1], 100)))
        return np.asarray(intercepts[self._arm_of[rows]] + rise)

    def curves(self, points: Points) -> Floats:
        return np.exp(logs_at_logit(self._logits(points, self._arm_of == 0))[0])

    def log_density(self, points: Floats) -> Floats:
        logs = logs_at_logit(self._logits(self.parameters(points), self._groups.rows))
        log_prior = -((points * points).sum(axis=0) + len(points) * log(2 * pi)) / 2
        return np.asarray(log_prior + self._groups.log_likelihood(*logs))

    def start(self, rng: np.random.Generator) -> Floats:
        return rng.uniform(-1.5, 1.5, len(self.names))

    def from_prior(self, rng: np.random.Generator) -> Floats:
        return self.parameters(rng.standard_normal(len(self.names)))

    def probe(self, point: Floats) -> None:
        return None

    def reported(self, parameters: Mapping[str, Any]) -> dict[int, tuple[float, float]]:
        return super().reported({**parameters, f"shift {self._arms[0]}": parameters.get("shift")})


class ArmJointRoute(JointRoute):
    """The other arms are further trials."""

    def __init__(self, model: Any, arms: Sequence[ArmData]) -> None:
        own, *others = arms
        studies = [Study(arm.amounts, arm.patients.groups) for arm in others if arm.patients.groups]
        super().__init__(model, own.ladder, own.patients, own.amounts, studies)

    def probe(self, point: Floats) -> None:  # type: ignore[override]
        return None
