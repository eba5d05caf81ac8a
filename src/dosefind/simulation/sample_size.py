"""The largest sample size of a simulated trial."""

from dosefind.core.errors import InputError
from dosefind.design.design import Design

MAX_SIMULATED_PATIENTS = 1000
"""In one simulated trial. The number of paths to a state, under 2¹⁰⁰⁰, then fits a float."""


def most_patients(design: Design) -> int:
    """`stop.max_patients`, which a simulated trial must have."""
    most = design.plan.max_patients
    if most is None:
        raise InputError(
            f"{design.source}, stop.max_patients: is missing, so a simulated trial might never "
            "end. Add it under [stop], as in max_patients = 30."
        )
    if most > MAX_SIMULATED_PATIENTS:
        raise InputError(
            f"{design.source}, stop.max_patients: {most:,} passes the limit of "
            f"{MAX_SIMULATED_PATIENTS:,} for a simulated trial. Lower it."
        )
    return most
