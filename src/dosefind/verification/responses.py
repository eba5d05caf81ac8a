"""The responses of an analysis: a second tally, and two more integrations of each curve."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from dosefind.analysis.recommendation import Recommendation
from dosefind.core.arrays import Floats
from dosefind.core.decisions import Summaries
from dosefind.verification.check import Basis, VerificationCheck
from dosefind.verification.integration import Integrals
from dosefind.verification.patients import Group, Patients
from dosefind.verification.routes import route_for
from dosefind.verification.routes.route import Method

FLOOR = 1e-7
_METHODS: dict[Method, tuple[str, str]] = {
    "grid": ("Finer grid", "An even grid with spline areas, out to e⁻⁴⁵ of the peak"),
    "adaptive": ("Adaptive integration", "SciPy's adaptive Gauss-Kronrod integration"),
}


def response_tally(result: Recommendation) -> Patients:
    """As the routes take patients: a response stands where a DLT would."""
    seen: Counter[tuple[int, str | None]] = Counter()
    for record in result.trial.records:
        seen[result.ladder.doses.index(record.dose), record.response] += record.treated
    rows = range(len(result.ladder))
    yes, no, pending = ([seen[row, word] for row in rows] for word in ("yes", "no", "pending"))
    groups = (Group(row=row, dlts=yes[row], clear=no[row]) for row in rows if yes[row] + no[row])
    assessed = [a + b for a, b in zip(yes, no, strict=True)]
    return Patients(groups=tuple(groups), evaluated=assessed, dlts=yes, pending=pending)


class Responses:
    def __init__(self, result: Recommendation) -> None:
        assert result.design.efficacy
        self._result, self._efficacy = result, result.design.efficacy
        self._models, self.patients = result.policy.needs.response_models, response_tally(result)
        self._routes = [route_for(m, result.ladder, self.patients) for m in self._models]

    def _column(self, name: str) -> Floats:
        return np.array([getattr(row, name) for row in self._result.doses], dtype=float)

    @cached_property
    def _integrals(self) -> dict[Method, list[Integrals]]:
        """The cuts are `at_least`, and on the grid the two ends of each interval too."""
        at_least = np.full(len(self._result.ladder), self._efficacy.at_least)
        ends = np.array([self._column("response_lower"), self._column("response_upper")])
        cuts = {
            "grid": np.vstack([at_least, ends - FLOOR, ends + FLOOR]).T,
            "adaptive": at_least[:, None],
        }
        return {
            method: [
                *filter(None, (route.integrate(method, cuts[method], 1) for route in self._routes))
            ]
            for method in _METHODS
        }

    def _averaged(self, parts: list[Integrals]) -> tuple[Floats, Floats, Floats]:
        """The weights, the mean and P(rate ≤ cut)."""
        evidence = np.array([part.log_evidence for part in parts])
        weights = np.exp(evidence - evidence.max()) * [model.weight for model in self._models]
        weights /= weights.sum()
        mean, below = (
            np.tensordot(weights, each, 1)
            for each in ([p.mean for p in parts], [p.below for p in parts])
        )
        return weights, mean, below

    def summaries(self) -> Summaries:
        """By adaptive integration, as the rules take them."""
        _, mean, below = self._averaged(self._integrals["adaptive"])
        mean = mean[:, None]
        return Summaries(mean=mean, estimate=mean, below={self._efficacy.at_least: below[:, :1]})

    def checks(self) -> Iterator[VerificationCheck]:
        yield from self._tallies()
        for method, parts in self._integrals.items():
            yield from self._against(*_METHODS[method], parts)

    def _tallies(self) -> Iterator[VerificationCheck]:
        basis, labels = Basis("A second tally of the records"), self._result.ladder.labels
        for name, counts, column in (
            ("Known response outcomes", self.patients.evaluated, "assessed"),
            ("Responses", self.patients.dlts, "responses"),
            ("Pending responses", self.patients.pending, "responses_pending"),
        ):
            shown = self._column(column)
            yield basis.numbers("data", f"{name} at each dose", counts, shown, labels=labels)

    def _against(
        self, name: str, source: str, parts: list[Integrals]
    ) -> Iterator[VerificationCheck]:
        result, labels = self._result, self._result.ladder.labels
        reason = (
            f"{FLOOR:g}, plus the errors that the analysis and this route state for themselves."
        )
        error = result.numerics.error + 2 * max(part.error for part in parts)
        basis, (weights, mean, below) = Basis(source, reason, FLOOR + error), self._averaged(parts)
        if curves := result.response_models:
            yield basis.numbers(
                "evidence",
                f"{name}: log evidence and weight of each response curve",
                np.transpose([[part.log_evidence for part in parts], weights]),
                [(curve.log_evidence, curve.weight) for curve in curves],
                labels=[curve.name for curve in curves],
            )
        pairs = {
            "mean response rates": (mean, self._column("response_mean")),
            "P(futile)": (below[:, 0], self._column("p_futile")),
        }
        if below.shape[1] > 1:
            tail = (1 - result.level) / 2
            levels = np.broadcast_to([tail, 1 - tail], (len(labels), 2))
            pairs["levels of the response intervals"] = (
                levels,
                levels.clip(below[:, 1:3], below[:, 3:]),
            )
        if result.doses[0].p_levelled_off is not None:
            means = np.array([part.mean for part in parts])
            higher = np.array(
                [
                    (means[:, row:].max(axis=1) > means[:, row] * (1 + 1e-10))
                    for row in range(len(labels))
                ]
            )
            rises = higher & np.array([means.argmax(axis=1) > row for row in range(len(labels))])
            pairs["P(levelled off)"] = ~rises @ weights, self._column("p_levelled_off")
        if result.design.fits_curve:
            u, p = self._efficacy.utility, self._column("mean")
            utility = mean * (u.response * (1 - p) + u.both * p)
            utility += (1 - mean) * (u.neither * (1 - p) + u.dlt * p)
            pairs["utilities, out of 1"] = utility / 100, self._column("utility") / 100
        for what, pair in pairs.items():
            yield basis.numbers("summaries", f"{name}: {what}", *pair, labels=labels)
