"""Evidence that the arithmetic is right: of the installation, or of one analysis."""

from collections.abc import Iterable

from dosefind.analysis.recommend import recommend
from dosefind.core.arguments import whole_number
from dosefind.core.errors import InputError
from dosefind.core.progress import Progress
from dosefind.files.design_file import DesignLike
from dosefind.files.listings.reader import AsOf, Current, Data
from dosefind.simulation.workers import checked_progress
from dosefind.verification.check import STEPS, Check
from dosefind.verification.result import Verification


def verify(
    design: DesignLike | None = None,
    data: Data = None,
    *,
    current: Current = None,
    as_of: AsOf = None,
    sheet: str | None = None,
    seed: int = 1,
    progress: Progress | None = None,
) -> Verification:
    """Without a design, check the installation against known answers.

    With one, repeat the analysis that `recommend` makes of these data on a finer grid, by adaptive
    integration and by MCMC, and compare the numbers and the decision. `progress` is called with the
    share that is done. A failure is a result, not an error: look at `passed`.
    """
    seed = whole_number("seed", seed, 0, 2**63 - 1)
    progress = checked_progress(progress)
    if design is None:
        if any(value is not None for value in (data, current, as_of, sheet)):
            raise InputError(
                "design: none is given, but patient data or their options are. Give the design "
                "too, or give nothing to check the installation."
            )
        from dosefind.verification.installation import check_installation

        return Verification(_by_step(check_installation(seed, progress)), seed)

    from dosefind.verification.analysis import crosscheck

    analysis = recommend(design, data, current=current, as_of=as_of, sheet=sheet)
    checks, mcmc, agreements = crosscheck(analysis, seed, progress)
    progress(1)
    return Verification(_by_step(checks), seed, analysis, mcmc, tuple(agreements), analysis.design)


def _by_step(checks: Iterable[Check]) -> tuple[Check, ...]:
    return tuple(sorted(checks, key=lambda check: STEPS.index(check.step)))
