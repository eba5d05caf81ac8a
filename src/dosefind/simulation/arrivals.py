"""The patients who come to simulated trials: when they arrive, and what becomes of them."""

from dataclasses import dataclass

import numpy as np

from dosefind.core.arrays import Bools, Floats, Ints
from dosefind.core.ladder import RELATIVE
from dosefind.design.calendar import Calendar
from dosefind.simulation.streams import Stream, Use
from dosefind.simulation.truth import Truth


@dataclass(frozen=True, kw_only=True, eq=False)
class Courses:
    """What will become of one new patient in each of some trials."""

    shown: Bools
    """(tallies, trials): what the patient will add to each. Nothing, if not evaluable."""
    days: Floats
    """From the first dose until that is known."""
    leaves: Bools | None
    """Does the patient go off study then? None where nobody does."""
    responds: Floats | None
    """Days to a response, or infinity. None where no rule asks."""


def _flat(rates: Floats) -> Floats:
    """With the last two axes, of doses and scenarios, as one: scenario by scenario."""
    return rates.swapaxes(-1, -2).astype(np.float32).reshape(*rates.shape[:-2], -1)


class Arrivals:
    """Each trial's own day, on which a patient is at its door.

    The trials are those of the first scenario, then the same ones under the second, and so on.
    """

    def __init__(
        self, calendar: Calendar, truth: Truth, trials: range, seed: int, arm: int = 0
    ) -> None:
        self._calendar, self._accrual = calendar, calendar.accrual
        self._streams = {use: Stream(seed, use, trials, calendar.patients, arm) for use in Use}
        self._count = len(trials)
        scenario, trial = np.divmod(np.arange(truth.scenarios * len(trials)), len(trials))
        self._rates, self._curve = (
            _flat(truth.rates_for(calendar.endpoint)),
            scenario * len(truth.rates),
        )
        wanted = calendar.draws_responses and truth.response is not None
        self._responses = _flat(np.asarray(truth.response)) if wanted else None
        self._patient, self._arrival = trial, trial.copy()
        """Each trial's cell in the streams that count its patients, and its arrivals."""
        self.today = np.zeros(len(trial))

    def draw(self, use: Use, trials: Ints) -> Floats:
        """The random number of the patient who would be treated next."""
        return self._streams[use].at(self._patient.take(trials))

    def treat(self, trials: Ints, dose: Ints) -> Courses:
        """The patient at the door is dosed, and the trial's day moves on to the next arrival."""
        accrual, endpoint = self._accrual, self._calendar.endpoint
        tolerance = self.draw(Use.TOLERANCE, trials)
        cells, window = self._curve.take(trials) + dose, self._calendar.window
        rates = self._rates.take(cells, axis=-1)
        shown = np.array([np.ones(len(trials), bool), *endpoint.draw(tolerance, rates)])
        share, leaves = self._onsets(tolerance, np.atleast_2d(rates)[0], otherwise=1), None
        responds = None
        if self._responses is not None and not accrual.response_window:
            chance = self._responses.take(cells)
            responds = window * self._onsets(self.draw(Use.RESPONSE, trials), chance, np.inf)
        if accrual.not_evaluable:
            evaluable = self.draw(Use.NOT_EVALUABLE, trials) >= accrual.not_evaluable
            shown, share = shown & evaluable, np.where(evaluable, share, 1)
        if accrual.dropout:
            stays = self.draw(Use.DROPOUT, trials).astype(float) / accrual.dropout
            leaves = stays < share
            shown, share = shown & ~leaves, np.minimum(share, stays)
            if responds is not None:
                responds[leaves & (responds > window * stays)] = np.inf
        if accrual.response_window:  # A response is then one of the endpoint's own outcomes.
            responds = np.where(shown[2], accrual.response_window, np.inf)
        self._patient[trials] = self._patient.take(trials) + self._count
        self._next(trials)
        return Courses(shown=shown, days=window * share, leaves=leaves, responds=responds)

    def _onsets(self, uniforms: Floats, rates: Floats, otherwise: float) -> Floats:
        """As a share of the window, for the patients who have the event."""
        shares, has = np.full(len(rates), float(otherwise)), (uniforms < rates).nonzero()[0]
        uniforms, rates = (each.take(has).astype(float) for each in (uniforms, rates))
        shares[has] = self._accrual.onsets(uniforms, rates)
        return shares

    def _next(self, trials: Ints) -> Floats:
        self._arrival[trials] = cells = self._arrival.take(trials) + self._count
        gaps = self._accrual.gaps(self._streams[Use.ARRIVAL].at(cells))
        self.today[trials] = today = self.today.take(trials) + gaps
        return today

    def turn_away(self, trials: Ints, until: Floats | None = None) -> None:
        """The patient at the door is lost, and so is everyone who comes before that day."""
        while len(trials):
            today = self._next(trials)
            if until is None:
                return
            early = (today + RELATIVE * self._calendar.window < until).nonzero()[0]
            trials, until = trials.take(early), until.take(early)

    def close(self, trials: Ints, until: Floats) -> None:
        """There is no place before that day. The patient at the door waits for it, or is lost."""
        if self._accrual.when_closed == "lost":
            self.turn_away(trials, until)
        else:
            self.today[trials] = until
