"""An analysis against MCMC: the estimates, their diagnostics, and how far apart the two lie."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.special import ndtri

from dosefind.core.arrays import Floats
from dosefind.core.wording import percent, setting
from dosefind.numerics.diagnostics import LEAST_ESS, MAX_RHAT, Diagnostics, autocorrelation
from dosefind.verification.chains import Run
from dosefind.verification.check import Basis, Step, VerificationCheck
from dosefind.verification.efftox import JointResponses
from dosefind.verification.estimate import Estimate
from dosefind.verification.subject import FLOOR, Subject

FALSE_ALARM = 5e-4
"""The chance that any comparison of one round exceeds the limit, for a correct analysis."""
MAX_DIVERGENT = 0.01
LAGS = 20

_STEPS: dict[str, Step] = {"evidence": "evidence", "weight": "evidence", "predictive": "predictive"}
_ADVICE = "Vehtari et al. (2021), Bayesian Analysis 16, 667-718"


class Mcmc:
    """Each model has chains of its own. Their averages are mixed by the bridge-sampled weights."""

    def __init__(self, subject: Subject, runs: Sequence[Run], rounds: int) -> None:
        self.subject, self.runs, self.rounds = subject, runs, rounds
        self.chains, self.draws = runs[0].p.shape[1:]
        self.divergences = sum(run.divergences for run in runs)
        self.log_evidence = np.array([run.log_evidence for run in runs])
        self.evidence_errors = np.array([run.evidence_error for run in runs])
        self.weights, self.used = subject.weights(self.log_evidence)
        if subject.design.select.combine == "select":
            # Between nearly equal models MCMC may pick the other. `redecide` allows for that.
            self.used = subject.result.posterior.used_weights
        self._allowance = FLOOR + subject.result.numerics.error

    @cached_property
    def estimates(self) -> tuple[Estimate, ...]:
        return (*self._of_models(), *self._by_dose())

    def of_kind(self, kind: str) -> list[Estimate]:
        return [estimate for estimate in self.estimates if estimate.kind == kind]

    def _of_models(self) -> Iterator[Estimate]:
        # A probability's sd is at most 1/2, so other errors are scaled by twice their own sd.
        subject, weights, error = self.subject, self.weights, 4 * self._allowance
        spread = np.linalg.norm(
            (np.diag(weights) - np.outer(weights, weights)) * self.evidence_errors, axis=1
        )
        for index, (run, row) in enumerate(zip(self.runs, subject.result.models, strict=True)):
            route, estimate = subject.routes[index], partial(Estimate, model=row.name)
            reported = route.reported(row.parameters)
            for place, name in enumerate(route.names):
                own, sd = reported.get(place, (None, 0))
                found: dict[str, Any] = run.parameters.at(place) | {"allowance": error * (1 + sd)}
                yield estimate(kind="parameter", name=name, analysis=own, **found)
            found = {"mean": run.log_evidence, "mcse": run.evidence_error}
            found["allowance"] = error + 1e-13 * abs(run.log_evidence)
            yield estimate(kind="evidence", name="log evidence", analysis=row.log_evidence, **found)
            if len(self.runs) > 1:
                found = {"mean": float(weights[index]), "mcse": float(spread[index])}
                found["allowance"] = self._allowance
                yield estimate(kind="weight", name="weight", analysis=row.weight, **found)

    def _by_dose(self) -> Iterator[Estimate]:
        subject, used = self.subject, self.used[:, None, None]
        each = [run.quantities for run in self.runs]
        means, mcses = np.array([q.mean for q in each]), np.array([q.mcse for q in each])
        mixed, variance = (used * means).sum(axis=0), ((used * mcses) ** 2).sum(axis=0)
        if subject.design.select.combine == "average":
            variance += ((used * (means - mixed) * self.evidence_errors[:, None, None]) ** 2).sum(0)
        below = subject.result.verdict.summaries.below
        kinds: list[tuple[Any, str, Floats]] = [
            ("mean", "mean", subject.column("mean")),
            *(("tail", f"P(p > {cut:g})", 1 - below[cut][:, 0]) for cut in subject.cuts),
            ("predictive", "P(no DLT in the next cohort)", subject.column("predictive")[:, 0]),
        ]
        overall = Diagnostics(
            mean=mixed,
            mcse=np.sqrt(variance),
            rhat=np.max([q.rhat for q in each], axis=0),
            bulk_ess=np.min([q.bulk_ess for q in each], axis=0),
            tail_ess=np.min([q.tail_ess for q in each], axis=0),
        )
        for place, (kind, name, shown) in enumerate(kinds):
            estimate = partial(Estimate, kind=kind, name=name, allowance=self._allowance)
            for row, dose in enumerate(subject.ladder.doses):
                yield estimate(dose=dose, analysis=float(shown[row]), **overall.at(place, row))

    @cached_property
    def comparisons(self) -> int:
        quantiles = 3 * len(self.subject.ladder)
        responses = 4 * len(self.subject.ladder) * self.subject.result.policy.needs.joint
        return (
            quantiles
            + responses
            + sum(estimate.analysis is not None for estimate in self.estimates)
        )

    @cached_property
    def limit(self) -> float:
        """In MCSE, by Bonferroni's inequality."""
        return float(-ndtri(FALSE_ALARM / (2 * self.comparisons)))

    @cached_property
    def rhat(self) -> float:
        return float(np.max([e.rhat for e in self.estimates if e.rhat is not None]))

    @cached_property
    def ess(self) -> float:
        return float(np.min([(e.bulk_ess, e.tail_ess) for e in self.estimates if e.bulk_ess]))

    @cached_property
    def largest_difference(self) -> float:
        return float(np.max([abs(e.difference(self.limit) or 0) for e in self.estimates]))

    @cached_property
    def health(self) -> tuple[VerificationCheck, ...]:
        rhat = Basis(_ADVICE, "Their limit for rank-normalized split R-hat.", MAX_RHAT - 1)
        ess = Basis(_ADVICE, "Below 100 for each chain, the MCSE itself is unreliable.")
        enough = f"at least {LEAST_ESS}", f"{self.ess:,.0f}", self.ess >= LEAST_ESS
        return (
            rhat.numbers("sampling", "MCMC: worst R-hat", 1, self.rhat),
            ess.words("sampling", "MCMC: least effective sample size", *enough),
            self._divergent(),
        )

    def _divergent(self) -> VerificationCheck:
        """Divergences warn of bias. Where integration gives the answer, that bias is measured."""
        share = max(run.divergences for run in self.runs) / (self.chains * self.draws)
        basis = Basis(
            "The sampler's own count",
            "They occur where a vague prior meets a likelihood that falls like a wall. More than a "
            "few are allowed only if integration can show that they left no bias.",
        )
        few, observed = share <= MAX_DIVERGENT, str(percent(share, near=[MAX_DIVERGENT]))
        integrable = not self.subject.design.cost.monte_carlo
        harmless = integrable and all(check.passed for check in self._differences)
        return basis.words(
            "sampling",
            "MCMC: share of divergent draws",
            f"at most {setting(MAX_DIVERGENT)}" + (", or no bias" if integrable else ""),
            observed + (", and no bias" if harmless and not few else ""),
            few or harmless,
        )

    @cached_property
    def checks(self) -> tuple[VerificationCheck, ...]:
        return (*self.health, *self._differences)

    @cached_property
    def _differences(self) -> tuple[VerificationCheck, ...]:
        basis = Basis(
            f"{self.chains} chains of {self.draws:,} draws, with bridge sampling for the evidence",
            f"{self.limit:.2f} MCSE, which allows for {self.comparisons} comparisons, plus the "
            "error that the analysis states.",
        )
        groups: dict[tuple[str, str], list[Estimate]] = {}
        for each in self.estimates:
            if each.analysis is not None:
                name = "parameter means" if each.kind == "parameter" else each.name
                groups.setdefault((each.kind, name), []).append(each)
        found = [
            basis.numbers(
                _STEPS.get(kind, "summaries"),
                f"MCMC: {name}",
                [each.mean for each in group],
                [each.analysis or 0 for each in group],
                tolerance=[each.tolerance(self.limit) for each in group],
                labels=[self.place(each) for each in group],
            )
            for (kind, name), group in groups.items()
        ]
        if isinstance(responses := self.subject.responses, JointResponses):
            found += responses.by_mcmc(self.runs[0].points, basis, self.limit, self.ess)
        return (*found, self._quantiles(basis))

    def place(self, estimate: Estimate) -> str:
        """The dose, the parameter or the model that an estimate belongs to."""
        if estimate.dose is not None:
            return self.subject.ladder.label(estimate.dose)
        parts = [estimate.name] if estimate.kind == "parameter" else []
        return ", ".join([*parts, estimate.model or ""] if len(self.runs) > 1 else parts)

    def _quantiles(self, basis: Basis) -> VerificationCheck:
        levels, around = self.subject.quantiles
        shares = [
            [(run.p <= cut[:, None, None]).mean((1, 2)) for cut in around.T] for run in self.runs
        ]
        below = np.tensordot(self.used, shares, 1).T
        expected = np.broadcast_to(levels, (len(below), 3))
        # The least ESS stands in for each indicator's own, and no weight moves more than this.
        of_weights = self.evidence_errors.max() / 2 if len(self.runs) > 1 else 0
        mcse = np.sqrt(levels * (1 - levels) / self.ess) + of_weights
        return basis.numbers(
            "summaries",
            "MCMC: levels of the quantiles",
            expected,
            np.clip(expected, *np.hsplit(below, 2)),
            tolerance=self.limit * mcse + self._allowance,
            labels=self.subject.ladder.labels,
        )

    def autocorrelation(self, index: int) -> Floats:
        """(parameters, chains, lags + 1) for one model."""
        return autocorrelation(self.runs[index].points, LAGS)

    def to_dict(self) -> dict[str, Any]:
        means, limit = self.of_kind("mean"), self.limit
        lags = [row for i in range(len(self.runs)) for row in self.autocorrelation(i).mean(axis=1)]
        listed = {
            key: [estimate.to_dict(limit) for kind in kinds for estimate in self.of_kind(kind)]
            for key, kinds in {
                "parameters": ["parameter"],
                "models": ["evidence", "weight"],
                "doses": ["mean"],
                "tails": ["tail"],
                "predictive": ["predictive"],
            }.items()
        }
        for parameter, row in zip(listed["parameters"], lags, strict=True):
            parameter["autocorrelation"] = row.tolist() if np.isfinite(row).all() else None
        return {
            "rhat": self.rhat,
            "ess": int(self.ess),
            "mean": [estimate.mean for estimate in means],
            "mcse": [estimate.mcse for estimate in means],
            "samplers": [route.sampler for route in self.subject.routes.values()],
            "chains": self.chains,
            "draws": self.draws,
            "rounds": self.rounds,
            "divergences": self.divergences,
            "comparisons": self.comparisons,
            "limit": limit,
            **listed,
        }
