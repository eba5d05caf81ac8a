"""What a design's trial looks like in calendar time."""

from dataclasses import dataclass

from dosefind.core.endpoints import Endpoint
from dosefind.core.errors import InputError
from dosefind.design.accrual import Accrual
from dosefind.design.design import Design

MAX_ARRIVALS = 20_000
"""In one simulated trial, with the patients who are turned away."""


def overlaps(design: Design) -> bool:
    """Does it open a cohort while outcomes of the last are still pending?"""
    return design.followup is not None or design.policy.reads_pending


def needs_calendar(design: Design) -> bool:
    """Do its doses or its number of patients depend on when things happen?"""
    if design.followup or design.backfill:
        return True
    accrual = design.accrual
    return bool(
        accrual and accrual.gap and (accrual.loses_patients or overlaps(design) or design.efficacy)
    )


def is_timed(design: Design) -> bool:
    """Are its trials simulated in calendar time, so that they have a duration?"""
    return needs_calendar(design) or bool(design.accrual and design.accrual.gap)


def window_of(design: Design) -> float | None:
    """Days from the first dose to the end of the DLT window, if the design states them."""
    if design.followup:
        return design.followup.window
    return design.accrual.window if design.accrual else None


@dataclass(frozen=True, kw_only=True)
class Calendar:
    accrual: Accrual
    window: float
    endpoint: Endpoint
    overlaps: bool
    draws_responses: bool
    patients: int
    """`stop.max_patients`. Backfill and replacements come on top."""
    treated: int
    """Roughly the most patients in one trial, with those."""
    arrivals: int
    """The same, with those who are turned away."""

    @classmethod
    def of(cls, design: Design, patients: int) -> "Calendar":
        accrual, window = design.accrual, window_of(design)
        if accrual is None or accrual.gap is None:
            what = "With [backfill], the patients" if design.backfill else "This design's decisions"
            also = "" if window else ", and the days of the DLT window, as in window = 28"
            raise InputError(
                f"{design.source}, accrual.gap: is missing. {what} depend on how fast patients "
                "arrive. Add an [accrual] table with the mean days between arrivals, as in "
                f"gap = 14{also}."
            )
        if window is None:
            raise InputError(
                f"{design.source}, accrual.window: is missing. The trial waits for outcomes, so "
                "its duration depends on the DLT window. Give its days, as in window = 28."
            )
        if design.efficacy and accrual.response_window is None:
            raise InputError(
                f"{design.source}, accrual.response_window: is missing. The doses depend on how "
                "late responses come. Give the days from a patient's first dose until the response "
                "outcome is known, as in response_window = 56."
            )
        treated = patients + (design.backfill.most(len(design.ladder)) if design.backfill else 0)
        arrivals = treated = round(treated / (1 - accrual.not_evaluable) / (1 - accrual.dropout))
        if accrual.when_closed == "lost":
            arrivals += round(min(patients / design.cohort_size * window / accrual.gap, 1e15))
        if arrivals > MAX_ARRIVALS:
            raise InputError(
                f"{design.source}, accrual.gap: about {arrivals:,} patients would arrive in one "
                f"trial, which passes the limit of {MAX_ARRIVALS:,}. Check that the gap is in "
                "days, as the window is."
            )
        return cls(
            accrual=accrual,
            window=window,
            endpoint=design.plan.endpoint,
            overlaps=overlaps(design),
            draws_responses=design.uses_responses,
            patients=patients,
            treated=treated,
            arrivals=arrivals,
        )
