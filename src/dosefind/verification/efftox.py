"""The responses of an EffTox analysis: the joint likelihood, the utilities, and MCMC."""

from collections import Counter
from collections.abc import Iterator
from math import lgamma

import numpy as np
from scipy.optimize import brentq

from dosefind.analysis.recommendation import Recommendation
from dosefind.analysis.steps import likelihood
from dosefind.core.arrays import Floats
from dosefind.core.decisions import Summaries
from dosefind.models.efftox import EffTox
from dosefind.verification.check import Basis, VerificationCheck
from dosefind.verification.patients import Patients
from dosefind.verification.responses import Responses
from dosefind.verification.routes.efftox import EffToxRoute

PROBES = 3


class JointResponses(Responses):
    def __init__(self, result: Recommendation, patients: Patients) -> None:
        super().__init__(result)
        (model,) = result.design.models
        assert isinstance(model, EffTox)
        self._model, self._outcomes = model, patients.outcomes
        self._route = EffToxRoute(model, result.ladder, patients)

    def summaries(self) -> Summaries:
        """The analysis's own, which `by_mcmc` checks."""
        return self._result.verdict.summaries.of_response

    def checks(self) -> Iterator[VerificationCheck]:
        yield from self._tallies()
        yield from self._likelihood()
        yield self._utilities()

    def _likelihood(self) -> Iterator[VerificationCheck]:
        result, rng = self._result, np.random.default_rng(0)
        # Near 0, since a rate near 0 or 1 has too few digits to give its own logarithm.
        points = rng.normal(0, 1 / (1 + np.ptp(np.log(result.ladder.amounts))), (6, PROBES))
        by_dose: Counter[int] = Counter()
        ways = 0.0
        for (row, dlt, _), patients in self._outcomes.items():
            if dlt is not None:
                by_dose[row] += patients
                ways -= lgamma(patients + 1)
        ways += sum(lgamma(patients + 1) for patients in by_dose.values())
        shown = [likelihood(result.design, result.trial, point, log=True) for point in points.T]
        basis = Basis(
            "The product over patients, each summed over any outcome that is not known",
            "Rounding: 1e-9 for each patient.",
            1e-9 * (1 + sum(self._outcomes.values())),
        )
        expected = self._route.log_likelihood(points) + ways
        yield basis.numbers("likelihood", "Joint log-likelihood", expected, shown)

    def _utilities(self) -> VerificationCheck:
        contour = self._model.contour

        def distance(response: Floats | float, dlt: Floats | float, power: float) -> Floats:
            legs = (
                (1 - response) / (1 - contour.response_if_no_dlt),
                dlt / contour.dlt_if_all_respond,
            )
            return np.asarray(np.linalg.norm(np.array(legs), power, axis=0))

        power = brentq(lambda k: distance(contour.response, contour.dlt, k) - 1, 0.05, 100)
        expected = 1 - distance(self._column("response_mean"), self._column("mean"), power)
        basis = Basis("The contour, solved afresh, at the means shown", "Rounding.", 1e-7)
        shown, labels = self._column("utility"), self._result.ladder.labels
        return basis.numbers("summaries", "Utilities", expected, shown, labels=labels)

    def by_mcmc(
        self, points: Floats, basis: Basis, limit: float, ess: float
    ) -> Iterator[VerificationCheck]:
        """`limit` is in MCSE. The least effective sample size stands in for each quantity's own."""
        result, posterior = self._result, self._result.response_posterior
        assert posterior
        rates = self._route.response_curves(points.reshape(len(points), -1))
        futile, tail = self._column("p_futile"), (1 - result.level) / 2
        found = {
            "mean response rates": (rates, posterior.mean, posterior.sd**2),
            "P(futile)": (rates <= self._efficacy.at_least, futile, futile * (1 - futile)),
        }
        for end, level in (("lower", tail), ("upper", 1 - tail)):
            below = rates <= self._column(f"response_{end}")[:, None]
            found[f"levels of the {end} response limits"] = (
                below,
                np.full_like(futile, level),
                np.full_like(futile, tail * (1 - tail)),
            )
        for name, (draws, shown, variance) in found.items():
            # A rare event is far from normal, so a few draws either way are allowed on top.
            mcse = np.sqrt(np.maximum(draws.var(axis=1), variance) / ess) + 1 / ess
            yield basis.numbers(
                "summaries",
                f"MCMC: {name}",
                draws.mean(axis=1),
                shown,
                tolerance=limit * mcse + result.numerics.error,
                labels=result.ladder.labels,
            )
