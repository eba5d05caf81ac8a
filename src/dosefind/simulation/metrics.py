"""The figures by which a design is judged. Each is the mean of something that one trial shows."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace

import numpy as np

from dosefind.core.arrays import Batched, Bools, Floats, Ints
from dosefind.core.decisions import Conclusion, Decisions, Status
from dosefind.core.states import States
from dosefind.simulation.truth import Truth

STOPS = tuple(status for status in Status if status > Status.CONTINUE)
REASONS = tuple(status.name.lower().replace("_", "-") for status in STOPS)


@dataclass(frozen=True, kw_only=True, eq=False)
class Endings(Batched):
    """Finished trials, with every outcome known."""

    tallies: Ints
    """(tallies, doses, trials)"""
    dose: Ints
    """The row of the selected dose, or −1."""
    status: Ints
    conclusion: Ints
    days: Floats
    """From the first dose to the last outcome; 0 unless the trial ran in calendar time."""
    backfill: Ints | None = None
    not_evaluable: Ints | None = None
    """Both are (doses, trials), in calendar time. The second has everyone with no outcome."""

    @classmethod
    def of(cls, states: States, decisions: Decisions, days: Floats | None = None) -> "Endings":
        return cls(
            tallies=states.tallies,
            dose=decisions.dose,
            status=decisions.status,
            conclusion=decisions.conclusion,
            days=np.zeros(len(states)) if days is None else days,
        )

    @property
    def patients(self) -> Ints:
        """Everyone who was treated."""
        evaluated: Ints = self.tallies[0]
        return evaluated if self.not_evaluable is None else evaluated + self.not_evaluable

    @property
    def dlts(self) -> Ints:
        return np.asarray(self.tallies[1])

    def counts(self) -> Floats:
        """What each trial shows whatever the truth, as the rows that `Metrics.of` takes."""
        selected = np.arange(-1, len(self.dlts))[:, None] == self.dose
        reasons = np.array(STOPS)[:, None] == self.status
        no_mtd = (
            np.array([[Conclusion.NOT_REACHED], [Conclusion.NOT_ESTABLISHED]]) == self.conclusion
        )
        rows = (selected, self.patients, self.dlts, reasons, no_mtd, self.days)
        return np.vstack(rows, dtype=float)

    def mostly_above_mtd(self, truth: Truth) -> Bools:
        """(scenarios, trials): were more than half of the patients above the true MTD?"""
        signs = np.where(truth.above_mtd.T, np.float32(1), np.float32(-1))
        return np.asarray(signs @ self.patients.astype(np.float32) > 0)

    def figures(self, truth: Truth) -> "Metrics":
        """Each trial's own figures, under one scenario."""
        found = Metrics.of(self.counts(), self.mostly_above_mtd(truth)[0].astype(float), truth)
        if truth.benefit:
            found = self._with_responses(found, truth.benefit.futile[:, 0])
        if self.backfill is None or self.not_evaluable is None:
            return found
        backfill, not_evaluable = self.backfill.astype(float), self.not_evaluable.astype(float)
        return replace(found, backfill=backfill, not_evaluable=not_evaluable)

    def _with_responses(self, found: "Metrics", futile: Bools) -> "Metrics":
        responses = self.tallies[2].astype(float)
        return replace(
            found,
            responses=responses,
            total_responses=responses.sum(axis=0),
            patients_on_futile=futile @ found.patients,
            selected_futile=futile @ found.selected,
            stopped_futile=(self.conclusion == Conclusion.FUTILE).astype(float),
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class Metrics:
    """Probabilities and means, or their standard errors, or one trial's 0s, 1s and counts.

    The shapes given are for one scenario. Several scenarios, or several trials, add a last axis.
    """

    selected: Floats
    """(doses,)"""
    no_dose: Floats
    patients: Floats
    """(doses,)"""
    dlts: Floats
    """(doses,)"""
    backfill: Floats
    """(doses,): those of `patients` who were backfilled."""
    not_evaluable: Floats
    """(doses,): those of `patients` who ended with no outcome."""
    selected_by_band: Floats
    """(3,): at doses whose true rate is under, in and over the target interval."""
    patients_by_band: Floats
    dlts_by_band: Floats
    correct: Floats
    """The true MTD, or with [efficacy] the best dose, is selected; or no dose, if there is none."""
    patients_above_mtd: Floats
    most_above_mtd: Floats
    """More than half of the patients are treated above the true MTD."""
    sample_size: Floats
    total_dlts: Floats
    stopping: Floats
    """By each of `REASONS`."""
    not_reached: Floats
    """A dose is selected, with the conclusion that the MTD was not reached."""
    not_established: Floats
    """A dose is selected on too few known outcomes to be called the MTD."""
    days: Floats
    responses: Floats | None = None
    """(doses,). From here on, all are None without [efficacy]."""
    total_responses: Floats | None = None
    patients_on_futile: Floats | None = None
    """Treated at doses whose true response rate is below `efficacy.at_least`."""
    selected_futile: Floats | None = None
    stopped_futile: Floats | None = None
    """The trial ends with the conclusion `futile`."""

    @staticmethod
    def of(counts: Floats, most_above_mtd: Floats, truth: Truth) -> "Metrics":
        """From `Endings.counts`, or its mean in each scenario: the figures are linear in it."""
        doses = len(truth.rates)
        no_dose, (not_reached, not_established, days) = counts[0], counts[-3:]
        selected, patients, dlts = counts[1 : 1 + 3 * doses].reshape(3, doses, -1)

        def within(chosen: Bools, values: Floats) -> Floats:
            if truth.scenarios == 1:
                return np.asarray(chosen[..., 0].astype(float) @ values)
            return np.asarray((chosen * values).sum(axis=-2))

        return Metrics(
            selected=selected,
            no_dose=no_dose,
            patients=patients,
            dlts=dlts,
            backfill=np.zeros(dlts.shape),
            not_evaluable=np.zeros(dlts.shape),
            selected_by_band=within(truth.bands, selected),
            patients_by_band=within(truth.bands, patients),
            dlts_by_band=within(truth.bands, dlts),
            correct=within(truth.right, selected) + no_dose * ~truth.right.any(axis=0),
            patients_above_mtd=within(truth.above_mtd, patients),
            most_above_mtd=most_above_mtd,
            sample_size=patients.sum(axis=0),
            total_dlts=dlts.sum(axis=0),
            stopping=counts[1 + 3 * doses : -3],
            not_reached=not_reached,
            not_established=not_established,
            days=days,
        )

    def arrays(self) -> dict[str, Floats]:
        found = {field.name: getattr(self, field.name) for field in fields(Metrics)}
        return {name: values for name, values in found.items() if values is not None}

    def map(self, change: Callable[..., Floats], *others: "Metrics") -> "Metrics":
        """Apply a function to each figure, with the same figure of any others."""
        every = [each.arrays() for each in (self, *others)]
        return Metrics(**{name: change(*(each[name] for each in every)) for name in every[0]})

    def at(self, index: int) -> "Metrics":
        """One scenario's, or one trial's."""
        return self.map(lambda array: array[..., index][()])


@dataclass(frozen=True, kw_only=True, eq=False)
class Estimates:
    """What either method finds, with the scenarios on the last axis."""

    figures: Metrics
    sizes: Floats
    """(most patients + 1, scenarios): the probability of each sample size."""
    error: Floats
    """The mass left out or, for Monte Carlo, the largest standard error of a selection."""
    standard_errors: Metrics | None = None
    day_quantiles: Floats | None = None
    """(`DAY_LEVELS`, scenarios), for trials in calendar time."""
    day_errors: Floats | None = None
    """The standard error of each mean duration, which is never exact."""
    states: int = 0
    """How many the exact method decided."""


DAY_LEVELS = (0.1, 0.5, 0.9)
