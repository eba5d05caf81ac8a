"""The sampler that checks single analyses, itself checked where the answer is known."""

from collections.abc import Iterator
from functools import cache, partial
from math import log

from dosefind.analysis.recommend import recommend
from dosefind.verification.analysis import crosscheck
from dosefind.verification.cases.case import UNIFORM, Case
from dosefind.verification.check import Basis
from dosefind.verification.estimate import Estimate


def cases(seed: int) -> Iterator[Case]:
    @cache
    def found() -> dict[str, Estimate]:
        mcmc = crosscheck(recommend(UNIFORM, "1TNN"), seed, lambda share: None).mcmc
        return {each.name: each for each in mcmc.estimates} if mcmc else {}

    def estimate(name: str) -> float:
        return found()[name].mean

    source, reason = "Algebra, for Beta(2, 3)", "Five standard errors of 1,600 effective draws."
    known = {"mean": (0.4, 0.2), "P(p > 0.3)": (0.6517, 0.48), "log evidence": (log(1 / 12), 0.2)}
    for name, (value, sd) in known.items():
        basis = Basis(source, reason, 5 * sd / 40)
        yield Case(
            "sampling", f"MCMC after 1 DLT in 3: {name}", basis, value, partial(estimate, name)
        )
    basis = Basis("Mixed chains have an R-hat of 1", "The usual limit of 1.01.", 0.01)
    yield Case("sampling", "MCMC after 1 DLT in 3: R-hat", basis, 1, lambda: found()["mean"].rhat)
