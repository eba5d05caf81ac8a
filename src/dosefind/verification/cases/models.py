"""The CRM, the BLRM and their averages, against closed forms and another integrator."""

from collections.abc import Iterator
from functools import partial
from math import exp, log, sqrt
from statistics import NormalDist

import dosefind
from dosefind.verification.cases.case import (
    ALGEBRA,
    CRM,
    SKELETON,
    Case,
    column,
    crm,
    design,
    evidence,
    integrated,
    log_evidence,
    posterior,
    summary,
)
from dosefind.verification.check import Basis

IN_R = integrated("R's integrate() to a relative 1e-12, on the model written out in R")
NORMAL = integrated("Algebra: before any patient, a tail of p is a tail of the normal prior")
BLRM = design({"type": "blrm", "reference_dose": 20, "mean": [-1, 0], "sd": [2, 1]}, 3)


def cases() -> Iterator[Case]:
    yield from _crm()
    yield from _average()
    yield from _blrm()


def _crm() -> Iterator[Case]:
    data, logistic = "1NNN 2NNN 3NTT", design(crm(link="logistic"))
    squares = [s * s for s in SKELETON]
    yield Case(
        "likelihood",
        "Power CRM curve at θ = log 2",
        ALGEBRA,
        squares,
        lambda: dosefind.curve(CRM, log(2)),
    )
    doubled = [1 / (1 + exp(3) * (1 / s - 1) ** 2) for s in SKELETON]
    yield Case(
        "likelihood",
        "Logistic CRM curve at θ = log 2",
        ALGEBRA,
        doubled,
        lambda: dosefind.curve(logistic, log(2)),
    )
    product = 0.95**3 * 0.88**3 * 3 * 0.25**2 * 0.75
    yield Case(
        "likelihood",
        "CRM at its skeleton, DLTs 0/3, 0/3, 2/3",
        ALGEBRA,
        product,
        lambda: dosefind.likelihood(CRM, data, 0),
    )
    tails = [NormalDist(0, sqrt(1.34)).cdf(log(log(0.3) / log(s))) for s in SKELETON]
    yield summary("CRM prior: P(p > 0.30)", NORMAL, tails, lambda: column("p_over", CRM))
    yield summary(
        "CRM prior: the medians are the skeleton", NORMAL, SKELETON, lambda: column("median", CRM)
    )
    for spread in ({"variance": 1.34}, {"sd": sqrt(1.34)}):
        settings = design(crm(SKELETON, **spread))
        yield evidence(
            f"CRM with its {next(iter(spread))} stated: log evidence",
            IN_R,
            -4.541580019688,
            partial(log_evidence, settings, data),
        )
    means = [0.1079626104, 0.1915965748, 0.3232493812, 0.4630313587, 0.5982440359]
    yield summary("CRM: means", IN_R, means, lambda: column("mean", CRM, data))
    chances = [0.3494868496, 0.3851986099, 0.2113940879, 0.0539204526]
    yield Case(
        "predictive",
        "CRM: DLTs in 3 more at 40 mg",
        IN_R,
        chances,
        lambda: column("predictive", CRM, data)[2],
    )


def _average() -> Iterator[Case]:
    late, early = [0.01, 0.03, 0.08, 0.16, 0.25], [0.2, 0.3, 0.4, 0.5, 0.6]
    three = design([crm(weight=0.5), crm(late, weight=0.3), crm(early, weight=0.2)])
    data, weights = "1NNN 2NNN 3NTT", [0.5979379847, 0.2347509180, 0.1673110973]
    means = [0.1170514912, 0.1961146328, 0.3126104501, 0.4372161975, 0.5572413178]
    yield evidence(
        "Three skeletons: weights", IN_R, weights, lambda: posterior(three, data).weights
    )
    yield summary("Three skeletons: means", IN_R, means, lambda: column("mean", three, data))


def _blrm() -> Iterator[Case]:
    data = "1TNN 2NNN 3TTN"
    tail = 1 - NormalDist(-1, 2).cdf(log(0.3 / 0.7))
    yield summary(
        "BLRM prior: P(p > 0.30) at the reference dose",
        NORMAL,
        tail,
        lambda: column("p_over", BLRM | {"limits": {"overdose": False}})[1],
    )
    centred = design(BLRM["model"] | {"mean": [0, 0.5], "corr": 0.6}, 3)
    symmetry = integrated("Algebra: α is symmetric about 0, so either outcome has probability 1/2")
    yield evidence(
        "BLRM, one patient at the reference dose",
        symmetry,
        log(0.5),
        lambda: posterior(centred, "2T").log_evidence,
    )
    yield evidence(
        "BLRM: log evidence", IN_R, -6.622797714541, lambda: posterior(BLRM, data).log_evidence
    )
    means, tails = (
        [0.1982997959, 0.3140655902, 0.4773725099],
        [0.2057460748, 0.4989043809, 0.8120655001],
    )
    yield summary("BLRM: means", IN_R, means, lambda: column("mean", BLRM, data))
    yield summary("BLRM: P(p > 0.30)", IN_R, tails, lambda: column("p_over", BLRM, data))
    yield Case(
        "predictive",
        "BLRM: one more patient",
        IN_R,
        [[1 - m, m] for m in means],
        lambda: posterior(BLRM, data).predictive(1),
    )
    sampled = Basis(
        IN_R.source, "Five standard errors of a mean of 20,000 independent draws.", 0.008
    )
    yield summary(
        "BLRM: the mean of whole-curve draws",
        sampled,
        means,
        lambda: posterior(BLRM, data).draws(20_000, seed=1).mean(axis=0),
    )
