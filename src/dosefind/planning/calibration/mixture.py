"""The prior that a history gives, frozen as a mixture of BLRM priors (Schmidli and others 2014).

The exchangeable part is fitted by EM to a sample of (α, log β). The other part is copied exactly.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit

from dosefind.core.arguments import whole_number
from dosefind.core.arrays import Floats
from dosefind.core.counts import Counts
from dosefind.core.endpoints import BINARY
from dosefind.core.errors import InputError, ResultWarning
from dosefind.core.ladder import Dose, plain
from dosefind.core.wording import percent
from dosefind.design.design import Design
from dosefind.files.design_file import DesignLike, load_design
from dosefind.models.hierarchical import Hierarchical
from dosefind.models.normal import Normal
from dosefind.models.posterior import Posterior
from dosefind.models.sampled.draws import GOALS, prior_sample
from dosefind.models.sampled.many_trials import ReweightedSample
from dosefind.numerics.mixture import Mixture
from dosefind.planning.calibration.calibrated import Calibrated, with_models

MAX_COMPONENTS = 8
CLOSE = 0.005
"""Components are added until the prior's misfit is within this."""
POOR = 0.02
STEPS = 60
CUTS = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 0.9)
PLAUSIBLE = 0.01
"""The outcomes of a first cohort that are tried have at least this prior probability."""


class MixtureRow(NamedTuple):
    dose: Dose
    derived_mean: float
    mixture_mean: float
    derived_p_over: float
    mixture_p_over: float


@dataclass(frozen=True, kw_only=True)
class FrozenPrior(Calibrated):
    view = "mixture"

    derived: Posterior
    """The prior given the history."""

    @cached_property
    def misfit(self) -> float:
        """The largest difference between the priors, in a mean or in P(p ≤ cut), at any dose."""
        cuts, frozen = [*CUTS, *self.design.interval], self.design.prior
        tails = np.abs(frozen.below(cuts) - self.derived.below(cuts))
        return float(max(tails.max(), np.abs(frozen.mean - self.derived.mean).max()))

    @cached_property
    def misfit_after_cohort(self) -> float:
        """The largest difference in P(overdosing) after one cohort, given at any dose."""
        design, model = self.design, self.derived.models[0]
        assert isinstance(model, Hierarchical)
        ladder, size, cut = design.ladder, design.cohort_size, design.interval[1]
        rows, outcomes = (self.derived.predictive(size) >= PLAUSIBLE).nonzero()
        tried = np.eye(len(ladder), dtype=int)[:, rows]
        hierarchy = model.hierarchy(ladder)
        sample = prior_sample(hierarchy, GOALS[1])
        reweigh = ReweightedSample.of(hierarchy, sample, ladder.amounts, logit([cut]))
        tallies = np.array([size * tried, outcomes * tried])
        derived = reweigh(tallies, None).below[0]
        frozen = [
            Posterior.of(ladder, design.models, Counts(tallies=tallies[..., trial])).below(cut)
            for trial in range(len(rows))
        ]
        return float(np.abs(derived.T - frozen).max())

    @cached_property
    def doses(self) -> tuple[MixtureRow, ...]:
        priors, cut = (self.derived, self.design.prior), self.design.interval[1]
        columns = [prior.mean for prior in priors] + [prior.above(cut) for prior in priors]
        return tuple(
            map(MixtureRow._make, zip(self.design.doses, *np.array(columns).tolist(), strict=True))
        )

    @cached_property
    def warnings(self) -> tuple[ResultWarning, ...]:
        if (worst := max(self.misfit, self.misfit_after_cohort)) <= POOR:
            return self.flags
        message = (
            f"The mixture differs from the derived prior by up to {percent(worst)}. Ask for more "
            "components, or keep the hierarchical model."
        )
        return (ResultWarning("poor-fit", message), *self.flags)

    def to_dict(self) -> dict[str, Any]:
        settings = self.design.to_dict()
        tables = settings["model"]
        return {
            "model": tables if isinstance(tables, list) else [tables],
            "misfit": self.misfit,
            "misfit_after_cohort": self.misfit_after_cohort,
            "error": self.derived.error,
            "doses": [row._asdict() | {"dose": plain(row.dose)} for row in self.doses],
            "design": settings,
            "warnings": [{"code": w.code, "message": w.message} for w in self.warnings],
        }


def mixture(design: DesignLike, *, components: int | None = None) -> FrozenPrior:
    """Replace a hierarchical model by [[model]] tables of type blrm, which give exact answers.

    Args:
        design: A design with one model, of type "hierarchical".
        components: The number for the exchangeable part: by default, the fewest that fit closely.

    Example:
        >>> frozen = dosefind.calibrate.mixture("examples/history/design.toml", components=1)
        >>> [model.type for model in frozen.design.models]
        ['blrm', 'blrm']
    """
    design = load_design(design)
    model, *others = design.models
    if others or not isinstance(model, Hierarchical):
        raise InputError(
            f"{design.source}, model: only the prior of one drug that borrows from earlier trials "
            'can be frozen. Give a design with a single model, of type "hierarchical".'
        )
    if components is not None:
        components = whole_number("components", components, 1, MAX_COMPONENTS)
    nobody = Counts(tallies=BINARY.nobody(len(design.ladder)))
    derived = Posterior.of(design.ladder, [model], nobody, effort=1)
    together = model.model_copy(update={"exchangeable": 1.0}).hierarchy(design.ladder)
    sample = prior_sample(together, GOALS[0])
    points, masses = sample.values[:2].astype(float), sample.masses
    fitted = Mixture.normal(np.zeros(2), np.eye(2)).refitted(points, masses, 1)
    for size in range(1, (components or MAX_COMPONENTS) + 1):
        if size > 1:
            fitted = fitted.split(points, masses, 1).refitted(points, masses, STEPS)
        result = FrozenPrior(design=_frozen(design, model, fitted), base=design, derived=derived)
        if components is None and result.misfit <= CLOSE:
            break
    return result


def _frozen(design: Design, model: Hierarchical, fitted: Mixture) -> Design:
    parts = [
        (f"history {number}", model.exchangeable * fitted.weights[k], _normal(fitted, k))
        for number, k in enumerate(np.argsort(-fitted.weights).tolist(), 1)
    ]
    if apart := model.part("").apart:
        parts.append(("not exchangeable", 1 - model.exchangeable, apart))
    tables: list[dict[str, Any]] = [
        {
            "type": "blrm",
            "name": name,
            "weight": round(float(weight), 6),
            "reference_dose": plain(model.reference_dose),
            "mean": list(normal.mean),
            "sd": list(normal.sd),
            "corr": normal.corr,
        }
        for name, weight, normal in parts
        if round(weight, 6)
    ]
    tables[0]["weight"] = round(1 - sum(table["weight"] for table in tables[1:]), 6)
    settings = design.to_dict()
    # With one model the key did nothing, and a mixture prior is an average.
    settings.get("select", {}).pop("combine", None)
    return with_models(settings, tables)


def _normal(fitted: Mixture, k: int) -> Normal:
    def short(values: Floats) -> tuple[float, ...]:
        return tuple(float(f"{value:.4g}") for value in values)

    sd = np.sqrt(fitted.covariances[k].diagonal())
    corr = np.clip(fitted.covariances[k, 0, 1] / sd.prod(), -0.9999, 0.9999)
    return Normal(mean=short(fitted.means[k]), sd=short(sd), corr=round(float(corr), 4))
