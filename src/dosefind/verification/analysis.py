"""One analysis, repeated by independent routes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dosefind.analysis.expansion import Expanding
from dosefind.analysis.recommendation import Recommendation
from dosefind.core.progress import Progress
from dosefind.core.wording import listed
from dosefind.verification.agreement import Agreement
from dosefind.verification.chains import run_chains
from dosefind.verification.check import VerificationCheck, by_step
from dosefind.verification.comparators import check_comparator
from dosefind.verification.expansion import check_expansion
from dosefind.verification.mcmc import Mcmc
from dosefind.verification.recomputed import (
    ROUTE_NAMES,
    Recomputed,
    check_counts,
    check_likelihoods,
)
from dosefind.verification.redecide import redecide
from dosefind.verification.result import Verification
from dosefind.verification.subject import Subject
from dosefind.verification.waiting import check_waiting


@dataclass(frozen=True, kw_only=True)
class Round:
    draws: int
    """In each chain of a single model. Several models share them, down to `least` each."""
    least: int
    target_accept: float
    """The sampler's acceptance rate. It is raised to this only if the round before failed."""


ROUNDS = (
    Round(draws=2000, least=1000, target_accept=0.9),
    Round(draws=6000, least=2000, target_accept=0.97),
    Round(draws=12000, least=12000, target_accept=0.99),
)


@dataclass(frozen=True, kw_only=True)
class OfArm:
    """What the check of one arm takes from the other arms."""

    subject: Subject
    """Its routes have the patients of all."""
    waiting: Sequence[VerificationCheck]
    """The check of the wait rule, over the pending outcomes of all."""


def crosscheck(
    result: Recommendation, seed: int, progress: Progress, of_arm: OfArm | None = None
) -> Verification:
    subject = of_arm.subject if of_arm else Subject(result)
    checks = [*check_counts(subject), *check_likelihoods(subject)]
    checks += subject.responses.checks() if subject.responses else ()
    agreements: list[Agreement] = []
    for done, method in enumerate(ROUTE_NAMES, 1):
        route = Recomputed(subject, method)
        checks += route.checks()
        agreements += filter(None, [route.agreement()])
        progress(done / 8)
    mcmc = None
    if not subject.without_route:
        refuted = not all(check.passed for check in checks)
        for mcmc, agreement in _rounds(subject, seed):
            progress(1 - 0.7 / 2**mcmc.rounds)
            finding = agreement.finding if agreement else "same"
            sound = all(check.passed for check in mcmc.checks) and finding != "different"
            mixed = all(check.passed for check in mcmc.health)
            if (refuted and mixed) or (sound and (finding == "same" or mcmc.rounds > 1)):
                break
        agreements += filter(None, [agreement])
        checks += mcmc.checks if mcmc else ()
    checks += [each.check(subject) for each in agreements]
    # In an expansion, the escalation's moves and its waiting are checked on its own patients.
    checks += check_expansion(result)
    if of_arm:  # It has a model, so there is no comparator's table to check.
        checks += of_arm.waiting
    else:
        escalation = Subject(result.escalation) if isinstance(result, Expanding) else subject
        checks += [*check_comparator(escalation), *check_waiting(escalation)]
    progress(1)
    return Verification(
        checks=by_step(checks),
        seed=seed,
        analysis=result,
        mcmc=mcmc,
        agreements=tuple(agreements),
        design=result.design,
        not_checked=_not_checked(subject),
    )


def _not_checked(subject: Subject) -> tuple[str, ...]:
    if not subject.without_route:
        return ()
    return (
        f"The likelihood, evidence, summaries and predictions of {listed(subject.without_route)} "
        "were not checked, because verify has no independent statement of that type of model.",
        "No MCMC was run, and the table by dose and the decision were not worked out again, "
        "because they need every model of the design.",
    )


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
        yield mcmc, None if not subject.design.fits_curve else redecide(mcmc, last)
