"""An analysis against a second tally of its patients and two more integrations of its models."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import lgamma

import numpy as np

from dosefind.analysis.steps import likelihood
from dosefind.core.arrays import Floats
from dosefind.verification.agreement import Agreement
from dosefind.verification.check import Basis, VerificationCheck
from dosefind.verification.integration import Integrals
from dosefind.verification.routes.route import Method
from dosefind.verification.subject import FLOOR, Subject

ROUTE_NAMES: dict[Method, str] = {"grid": "Finer grid", "adaptive": "Adaptive integration"}
_SOURCES = {
    "grid": "An even grid with spline areas, out to e⁻⁴⁵ of the peak; for a finite prior, the sum",
    "adaptive": "SciPy's adaptive Gauss-Kronrod integration; for a finite prior, the sum",
}
_REASON = f"{FLOOR:g}, plus the errors that the analysis and this route state for themselves."


def check_counts(subject: Subject) -> Iterator[VerificationCheck]:
    basis, labels = Basis("A second tally of the records"), subject.ladder.labels
    names = {"evaluated": "Known outcomes", "dlts": "DLTs", "pending": "Pending outcomes"}
    names |= {"moderates": "Moderate events"} if subject.design.uses_grades else {}
    for column, name in names.items():
        counts = getattr(subject.patients, column), subject.column(column)
        yield basis.numbers("data", f"{name} at each dose", *counts, labels=labels)


def check_likelihoods(subject: Subject) -> Iterator[VerificationCheck]:
    """At a few seeded values from each prior."""
    patients, design, rng = subject.patients, subject.design, np.random.default_rng(0)
    counts = zip(patients.evaluated, patients.dlts, strict=True)
    ways = sum(lgamma(n + 1) - lgamma(y + 1) - lgamma(n - y + 1) for n, y in counts)
    basis = Basis(
        "The product over patients, with the curve and any follow-up weights worked out afresh",
        "Rounding: 1e-9 for each patient.",
        1e-9 * (1 + sum(patients.evaluated) + sum(patients.pending)),
    )
    tried = [group.row for group in patients.groups]
    for index, route in subject.routes.items():
        probes = [route.probe(route.from_prior(rng)) for _ in range(20)]
        # Nearer 0 or 1 than this, p has too few digits to give its own logarithms.
        usable = [p for p in probes if p and (np.abs(p.curve[tried] - 0.5) < 0.5 - 1e-6).all()][:3]
        if not usable:
            continue
        curves = np.transpose([probe.curve for probe in usable])
        expected = patients.log_likelihood(partial(_logs, curves))
        observed = [
            likelihood(design, subject.result.trial, p.parameter, model=index, log=True)
            for p in usable
        ]
        name = f"Log-likelihood{subject.of_model(index)}"
        yield basis.numbers("likelihood", name, expected + np.full(len(usable), ways), observed)


def _logs(curves: Floats, row: int) -> tuple[Floats, Floats]:
    return np.log(curves[row]), np.log1p(-curves[row])


class Recomputed:
    """One route without sampling. It leaves out a model with too many parameters to integrate."""

    def __init__(self, subject: Subject, method: Method) -> None:
        self._subject, self._method, self._name = subject, method, ROUTE_NAMES[method]
        cuts: Floats = np.tile(subject.cuts, (len(subject.ladder), 1))
        if method == "grid":
            cuts = np.hstack([cuts, subject.quantiles[1]])
        size = subject.result.cohort_size
        parts = {i: route.integrate(method, cuts, size) for i, route in subject.routes.items()}
        self._parts = {index: part for index, part in parts.items() if part}
        complete = len(self._parts) == len(subject.result.models)
        self._whole = list(self._parts.values()) if complete else []
        own_error = max((part.error for part in self._parts.values()), default=0)
        self._error = subject.result.numerics.error + 2 * own_error
        source = next((r.grid for r in subject.routes.values() if method == "grid"), "")
        self._basis = Basis(source or _SOURCES[method], _REASON, FLOOR + self._error)
        if self._whole:
            evidence = np.array([part.log_evidence for part in self._whole])
            self._weights, self._used = subject.weights(evidence)

    def _mixed(self, field: str) -> Floats:
        return np.tensordot(self._used, [getattr(part, field) for part in self._whole], 1)

    def _estimate(self) -> Floats:
        """As the rules take it. A median is the analysis's own, which the quantile check covers."""
        subject = self._subject
        if subject.result.policy.needs.estimate == "plugin":
            pairs = zip(subject.routes.values(), self._whole, strict=True)
            return self._used @ [route.curves(p.parameters[:, None])[:, 0] for route, p in pairs]
        is_median = subject.result.policy.needs.estimate == "median"
        return subject.column("median") if is_median else self._mixed("mean")

    def checks(self) -> Iterator[VerificationCheck]:
        for index, part in self._parts.items():
            yield from self._of_model(index, part)
        if self._whole:
            yield from self._of_whole()
            yield from self._of_moderate()

    def _of_moderate(self) -> Iterator[VerificationCheck]:
        subject, limit = self._subject, self._subject.design.limits.moderate
        cuts = np.full((len(subject.ladder), 1), limit.above if limit else 0.5)
        parts = list(filter(None, (r.integrate_moderate(cuts) for r in subject.routes.values())))
        if not parts:
            return
        pairs = {"moderate_mean": ("means", [part.mean for part in parts])}
        if limit:
            pairs["p_moderate_over"] = "P(over)", [1 - part.below[:, 0] for part in parts]
        for column, (name, values) in pairs.items():
            yield self._basis.numbers(
                "summaries",
                f"{self._name}: {name}, at least moderate",
                self._used @ np.array(values),
                subject.column(column),
                tolerance=self._basis.tolerance + 2 * max(part.error for part in parts),
                labels=subject.ladder.labels,
            )

    def _of_model(self, index: int, part: Integrals) -> Iterator[VerificationCheck]:
        subject, basis, name = self._subject, self._basis, self._name
        row, route = subject.result.models[index], subject.routes[index]
        under = subject.of_model(index)
        yield basis.numbers(
            "evidence",
            f"{name}: log evidence{under}",
            part.log_evidence,
            row.log_evidence,
            tolerance=basis.tolerance + 1e-13 * abs(part.log_evidence),
        )
        if reported := route.reported(row.parameters):
            means, sds = np.transpose(list(reported.values()))
            yield replace(basis, reason=_REASON[:-1] + ", times 1 + |mean| + sd.").numbers(
                "summaries",
                f"{name}: parameter means{under}",
                part.parameters[list(reported)],
                means,
                tolerance=basis.tolerance * (1 + np.abs(means) + sds),
                labels=[route.names[place] for place in reported],
            )
        if under:
            labels = subject.ladder.labels
            yield basis.numbers(
                "summaries", f"{name}: means{under}", part.mean, row.mean, labels=labels
            )

    def _of_whole(self) -> Iterator[VerificationCheck]:
        subject, basis, result = self._subject, self._basis, self._subject.result
        labels, mean = subject.ladder.labels, self._mixed("mean")
        if len(self._whole) > 1:
            yield basis.numbers(
                "evidence",
                f"{self._name}: model weights",
                np.transpose([self._weights, self._used]),
                [(row.weight, row.used_weight) for row in result.models],
                labels=[row.name for row in result.models],
            )
        below, around = np.hsplit(self._mixed("below"), [len(subject.cuts)])
        under, not_over = (below[:, subject.cuts.index(cut)] for cut in subject.design.interval)
        pairs: dict[str, tuple[Floats, Floats | Sequence[Floats]]] = {
            "means": (mean, subject.column("mean")),
            "variances": (self._mixed("square") - mean**2, subject.column("sd") ** 2),
            "P(under-dosing)": (under, subject.column("p_under")),
            "P(target)": (not_over - under, subject.column("p_target")),
            "P(overdosing)": (1 - not_over, subject.column("p_over")),
        }
        for place, cut in enumerate(subject.cuts):
            if cut not in subject.design.interval:
                used = result.verdict.summaries.below[cut][:, 0]
                pairs[f"P(p > {cut:g})"] = 1 - below[:, place], 1 - used
        if result.policy.needs.estimate == "plugin":
            pairs["plug-in estimates"] = self._estimate(), subject.column("estimate")
        if around.size:
            levels = np.broadcast_to(subject.quantiles[0], (len(labels), 3))
            pairs["levels of the quantiles"] = levels, np.clip(levels, *np.hsplit(around, 2))
        for name, pair in pairs.items():
            yield basis.numbers("summaries", f"{self._name}: {name}", *pair, labels=labels)
        predictive = self._mixed("predictive")
        shown = subject.column("predictive")[:, : predictive.shape[1]]
        name = f"{self._name}: DLTs in the next cohort"
        yield basis.numbers("predictive", name, predictive, shown, labels=labels)

    def agreement(self) -> Agreement | None:
        subject = self._subject
        if not self._whole or not subject.design.fits_curve:
            return None
        below = self._mixed("below").T[: len(subject.cuts), :, None]
        decisions = subject.decide(self._mixed("mean")[:, None], self._estimate()[:, None], below)
        advice, verdict = subject.advice(decisions), subject.result.verdict
        if advice == subject.advised and verdict.stable:
            return Agreement(route=self._name, advice=advice, finding="same")
        margin = min(decisions.margin[0], verdict.margin)
        if subject.design.select.combine == "select" and len(self._whole) > 1:
            margin = min(margin, np.diff(np.sort(self._weights))[-1] / 2)
        near = margin <= self._basis.tolerance
        return Agreement(
            route=self._name, advice=advice, finding="cannot tell" if near else "different"
        )
