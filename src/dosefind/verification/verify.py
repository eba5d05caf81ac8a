"""Evidence that the arithmetic is right: of the installation, or of one analysis."""

from dosefind.analysis.recommend import recommend
from dosefind.core.arguments import whole_number
from dosefind.core.errors import InputError
from dosefind.core.progress import Progress
from dosefind.files.by_arms import by_arms
from dosefind.files.design_file import DesignLike
from dosefind.files.listings.reader import AsOf, Current, Data, Events
from dosefind.simulation.workers import checked_progress
from dosefind.verification.check import by_step
from dosefind.verification.result import Verification


@by_arms("arms.verify:verify")
def verify(
    design: DesignLike | None = None,
    data: Data = None,
    *,
    current: Current = None,
    as_of: AsOf = None,
    sheet: str | None = None,
    events: Events = None,
    seed: int = 1,
    progress: Progress | None = None,
) -> Verification:
    """Check the installation against known answers, or repeat one analysis by other routes.

    The routes are a finer grid, adaptive integration and MCMC, and both the numbers and the
    decision are compared. A failure is a result, not an error: look at `passed`.

    Args:
        design: A design, its file or its settings. Without one, the installation is checked.
        data: The patients so far.
        current, as_of, sheet, events: As in `recommend`.
        seed: The same seed gives the same draws.
        progress: A function that is called with the share of the work that is done.

    Example:
        >>> dosefind.verify("examples/bma-crm/design.toml", "1NNN 2NTN").passed
        True
    """
    seed = whole_number("seed", seed, 0, 2**63 - 1)
    progress = checked_progress(progress)
    if design is None:
        if any(value is not None for value in (data, current, as_of, sheet, events)):
            raise InputError(
                "design: none is given, but patient data or their options are. Give the design "
                "too, or give nothing to check the installation."
            )
        from dosefind.verification.installation import check_installation

        return Verification(checks=by_step(check_installation(seed, progress)), seed=seed)

    from dosefind.verification.analysis import crosscheck

    analysis = recommend(design, data, current=current, as_of=as_of, sheet=sheet, events=events)
    return crosscheck(analysis, seed, progress)
