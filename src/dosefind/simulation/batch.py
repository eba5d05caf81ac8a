"""Simulated trials as they come from a run: how each ended and, on request, each patient."""

from dataclasses import dataclass

import numpy as np

from dosefind.core.arrays import Batched, Bools, Floats, Ints
from dosefind.core.counts import Partial
from dosefind.simulation.metrics import Endings


@dataclass(frozen=True, kw_only=True, eq=False)
class Patients(Batched):
    """(patients, scenarios × trials), in order of entry. The dose of an empty place is −1."""

    dose: Ints
    cohort: Ints
    """From 0."""
    dlt: Bools
    start: Floats
    """The day of the first dose. Both days are 0 unless the trial ran in calendar time."""
    known: Floats
    """The day of the DLT, or else the end of the window or of the patient's time on study."""
    backfill: Bools | None = None
    evaluated: Bools | None = None
    """Both are None unless the trial ran in calendar time."""
    response: Bools | None = None
    """With [efficacy]."""

    @classmethod
    def none(cls, patients: int, trials: int) -> "Patients":
        shape = (patients, trials)
        dose, cohort = np.full((2, *shape), -1, np.int16)
        start, known = np.zeros((2, *shape))
        return cls(dose=dose, cohort=cohort, dlt=np.zeros(shape, bool), start=start, known=known)


@dataclass(frozen=True, kw_only=True, eq=False)
class Batch:
    endings: Endings
    """Trials that ended alike may share one."""
    places: Ints
    """(scenarios, trials): each trial's place among the endings."""
    patients: Patients | None = None
    partial: Partial | None = None
    """Of each trial: the patients who went off study, and count by their follow-up."""

    def of_scenario(self, scenario: int) -> Endings:
        """An ending for each trial."""
        return self.endings.take(self.places[scenario])
