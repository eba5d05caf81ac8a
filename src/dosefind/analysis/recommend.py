"""The next dose, from a design and the patients seen so far."""

from collections.abc import Sequence

from dosefind.analysis.amounts import checked_amounts
from dosefind.analysis.expansion import with_expansion
from dosefind.analysis.recommendation import Recommendation
from dosefind.analysis.warnings import warnings_on
from dosefind.core.arguments import probability
from dosefind.core.errors import InputError
from dosefind.core.trial import Trial
from dosefind.design.design import Design
from dosefind.engine.advice import WAIT, Advice
from dosefind.engine.live import reach_verdict
from dosefind.engine.observed import observe
from dosefind.engine.pending_analysis import PendingAnalysis
from dosefind.files.by_arms import by_arms
from dosefind.files.design_file import DesignLike, load_design
from dosefind.files.listings.reader import AsOf, Current, Data, Events, read_trial

HIGHEST_LEVEL = 0.999999


def checked_level(level: float) -> float:
    if (level := probability("level", level)) > HIGHEST_LEVEL:
        raise InputError(f"level: {level!r} is too near 1. Write at most {HIGHEST_LEVEL}.")
    return level


@by_arms("arms.recommend:recommend")
def recommend(
    design: DesignLike,
    data: Data = None,
    *,
    current: Current = None,
    as_of: AsOf = None,
    level: float = 0.95,
    sheet: str | None = None,
    events: Events = None,
    candidates: float | Sequence[float] | None = None,
) -> Recommendation:
    """The posterior, the next dose and the reasons for it.

    Args:
        design: A design, its file or its settings.
        data: The patients so far: a path, a data frame or an outcome string such as "1NNN 2NTN".
        current: The current dose, in place of that of the last cohort.
        as_of: A date. The trial is shown as it stood then.
        level: The probability in each credible interval.
        sheet: The sheet to read in a workbook.
        events: The adverse events of the patients in `data`.
        candidates: For a BLRM, further amounts at which to show the posterior.

    Example:
        >>> dosefind.recommend("examples/bma-crm/design.toml", "1NNN").action
        'escalate'
    """
    design, level = load_design(design), checked_level(level)
    amounts = () if candidates is None else checked_amounts(design, candidates)
    trial = read_trial(design, data, current=current, as_of=as_of, sheet=sheet, events=events)
    if trial.is_expanding and design.expansion is None:
        raise InputError(
            f"{design.source}: {trial.reading.source} has expansion patients, and this design has "
            "no [expansion] table. Add one."
        )
    if trial.is_expanding and amounts:
        raise InputError("candidates: the trial is in its expansion, so no new amount is advised.")
    escalation = _next_cohort(design, trial.escalation, level, amounts)
    return with_expansion(escalation, trial) if design.expansion else escalation


def _next_cohort(
    design: Design, trial: Trial, level: float, amounts: tuple[float, ...]
) -> Recommendation:
    observed = observe(design, trial)
    policy = design.policy_on(observed.ladder)
    verdict = reach_verdict(policy, observed.state)
    known = verdict.trace.decisions
    pending = PendingAnalysis(design, policy, observed, known)
    advice = Advice.of(observed.ladder, int(observed.state.last_dose[0]), known)
    advice = WAIT if pending.must_wait() else advice
    return Recommendation(
        design=design,
        trial=trial,
        level=level,
        observed=observed,
        policy=policy,
        verdict=verdict,
        pending_analysis=pending,
        advice=advice,
        candidate_amounts=amounts,
        _find_warnings=warnings_on,
    )
