"""One analysis, repeated by independent routes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dosefind.analysis.recommendation import Recommendation
from dosefind.core.progress import Progress
from dosefind.verification.agreement import Agreement
from dosefind.verification.chains import run_chains
from dosefind.verification.check import Check
from dosefind.verification.comparators import check_comparator
from dosefind.verification.mcmc import Mcmc
from dosefind.verification.recomputed import (
    ROUTE_NAMES,
    Recomputed,
    check_counts,
    check_likelihoods,
)
from dosefind.verification.redecide import redecide
from dosefind.verification.subject import Subject
from dosefind.verification.waiting import check_waiting


class Round(NamedTuple):
    draws: int
    """In each chain of a single model. Several models share them, down to `least` each."""
    least: int
    target_accept: float
    """If the round before had poor diagnostics."""


ROUNDS = (Round(2000, 1000, 0.9), Round(6000, 2000, 0.97), Round(12000, 12000, 0.99))


class Crosscheck(NamedTuple):
    checks: list[Check]
    mcmc: Mcmc
    agreements: list[Agreement]


def crosscheck(result: Recommendation, seed: int, progress: Progress) -> Crosscheck:
    subject = Subject(result)
    checks = [*check_counts(subject), *check_likelihoods(subject)]
    agreements: list[Agreement] = []
    for done, method in enumerate(ROUTE_NAMES, 1):
        route = Recomputed(subject, method)
        checks += route.checks()
        agreements += filter(None, [route.agreement()])
        progress(done / 8)
    refuted = not all(check.passed for check in checks)
    for number, (mcmc, agreement) in enumerate(_rounds(subject, seed), 1):
        progress(1 - 0.7 / 2**number)
        finding = agreement.finding if agreement else "same"
        sound = all(check.passed for check in mcmc.checks) and finding != "different"
        mixed = all(check.passed for check in mcmc.health)
        if (refuted and mixed) or (sound and (finding == "same" or number > 1)):
            break
    agreements += filter(None, [agreement])
    checks += [*mcmc.checks, *(each.check(subject) for each in agreements)]
    checks += [*check_comparator(subject), *check_waiting(subject)]
    return Crosscheck(checks, mcmc, agreements)


def _rounds(subject: Subject, seed: int) -> Iterator[tuple[Mcmc, Agreement | None]]:
    """Ever longer chains, each from fresh starts. A fluke will not recur, and a fault will."""
    models, target_accept, healthy = len(subject.routes), 0.0, False
    for number, each in enumerate(ROUNDS, 1):
        *streams, last = np.random.default_rng([number, seed]).spawn(models + 1)
        draws = max(each.least, each.draws // models // 100 * 100)
        target_accept = target_accept if healthy else each.target_accept
        runs = [run_chains(subject, i, rng, draws, target_accept) for i, rng in enumerate(streams)]
        mcmc = Mcmc(subject, runs, number)
        healthy = all(check.passed for check in mcmc.checks)
        yield mcmc, None if subject.design.comparator else redecide(mcmc, last)
