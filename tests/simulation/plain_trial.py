"""One trial in calendar time, a patient at a time, as a site would run it on `recommend`.

It shares only its random numbers with the simulator. Each analysis is of the listing as it stands
on that day: with dates where the days are whole, and otherwise with days of follow-up.
"""

from dataclasses import dataclass
from datetime import date, timedelta
from itertools import count
from math import ceil, inf, log, log1p, log2

import numpy as np

import dosefind
from dosefind.simulation.streams import Use, uniforms

ROUNDING = 1e-8


def date_of(day):
    return date(2030, 1, 1) + timedelta(ceil(day - ROUNDING))


@dataclass
class Patient:
    cohort: int
    dose: float
    backfill: bool
    start: float
    end: float
    outcome: str
    """yes, no, not evaluable or off study."""
    moderate: bool
    responds: float


class PlainTrial:
    def __init__(self, design, truth, trial, seed):
        self.design = design = dosefind.load_design(design)
        self.accrual = design.accrual
        self.truth = {
            outcome: dict(zip(design.doses, np.float32(rates), strict=True))
            for outcome, rates in truth.items()
        }
        self.window = design.followup.window if design.followup else design.accrual.window
        self.numbers = {
            use: uniforms(seed, use, range(trial, trial + 1), 400)[:, 0].tolist() for use in Use
        }
        self.patients, self.today, self.arrivals, self.waits = [], 0.0, count(1), 0
        self.goes_on = bool(design.followup) or design.models[0].type == "rolling-6"
        # Then every patient is dosed, and every analysis made, on a whole day.
        self.dated = (self.accrual.arrivals, self.accrual.when_closed) == ("fixed", "lost")
        self.result = self.run()

    def run(self):
        cohort = 0
        while True:
            cohort += 1
            while (result := self.advice()).action in ("wait", "stop"):
                if not self.pending():
                    return result
                if result.action == "stop":
                    self.nobody_before(max(each.end for each in self.patients))
                else:
                    self.no_place(result)
            dose, size = result.dose, self.size(result)
            if result.decision.tied and self.number(Use.LOT) < 0.5:
                dose = next(each for each in result.decision.tied if each != dose)
            for _ in range(size):
                self.treat(cohort, dose)
            while not self.goes_on:
                members = [p for p in self.patients if p.cohort == cohort and not p.backfill]
                awaited = [p for p in members if p in self.pending()]
                if sum(p in awaited or p.outcome in ("yes", "no") for p in members) < size:
                    self.treat(cohort, dose)
                elif awaited:
                    self.no_place(self.advice() if self.design.backfill else None)
                else:
                    break

    def pending(self):
        return [each for each in self.patients if each.end > self.today + ROUNDING]

    def advice(self):
        rows, pending = [], self.pending()
        for number, each in enumerate(self.patients):
            amounts = each.dose if isinstance(each.dose, tuple) else [each.dose]
            names = [drug.name or "dose" for drug in self.design.ladder.drugs]
            row = {"patient": f"P{number}", "cohort": each.cohort}
            row |= dict(zip(names, amounts, strict=True))
            row["dlt"] = "pending" if each in pending else each.outcome
            row["backfill"] = "yes" if each.backfill else "no"
            if self.design.uses_grades and row["dlt"] in ("yes", "no"):
                row["grade"] = 3 if each.outcome == "yes" else 2 * each.moderate
            if self.design.uses_responses:
                row["response"] = "yes" if each.responds <= self.today + ROUNDING else "pending"
            if self.dated:
                row["start_date"] = date_of(each.start)
                row["dlt_date"] = date_of(each.end) if row["dlt"] == "yes" else None
            elif self.design.followup:
                row["followup"] = round(min(self.today, each.end) - each.start, 10)
            rows.append(row)
        as_of = date_of(self.today) if self.dated and rows else None
        return dosefind.recommend(self.design, rows or None, as_of=as_of)

    def number(self, use):
        return self.numbers[use][len(self.patients)]

    def size(self, result):
        sizes = self.accrual.cohort_sizes
        if not sizes or (self.design.run_in and not any(row.dlts for row in result.doses)):
            return result.cohort_size
        counted = sum(row.treated - row.not_evaluable for row in result.doses)
        counted -= sum(each.backfill for each in self.patients)
        drawn = sizes[int(self.number(Use.COHORT_SIZE) * len(sizes))]
        return min(drawn, self.design.stop.max_patients - counted)

    def onset(self, uniform, rate):
        """The share of the window at which the distribution function reaches the uniform."""
        if (late := self.accrual.late_share) is None:
            return uniform / rate
        shape = log2(log1p(-rate) / log1p(-(1 - late) * rate))
        return (log1p(-uniform) / log1p(-rate)) ** (1 / shape)

    def treat(self, cohort, dose, backfill=False):
        tolerance, rate = self.number(Use.TOLERANCE), float(self.truth["dlt"][dose])
        outcome, share = ("yes", self.onset(tolerance, rate)) if tolerance < rate else ("no", 1)
        if self.number(Use.NOT_EVALUABLE) < self.accrual.not_evaluable:
            outcome, share = "not evaluable", 1
        leaves = self.number(Use.DROPOUT) / self.accrual.dropout if self.accrual.dropout else inf
        if leaves < share:
            outcome, share = "off study", leaves
        end, responds = self.today + share * self.window, inf
        moderate = outcome == "no" and tolerance < rate + self.truth["moderate"][dose]
        uniform, chance = self.number(Use.RESPONSE), float(self.truth["response"][dose])
        if self.design.uses_responses and uniform < chance:
            responds = self.today + self.onset(uniform, chance) * self.window
            responds = inf if outcome == "off study" and responds > end else responds
        patient = Patient(cohort, dose, backfill, self.today, end, outcome, moderate, responds)
        self.patients.append(patient)
        self.next_arrival()

    def next_arrival(self):
        uniform = self.numbers[Use.ARRIVAL][next(self.arrivals)]
        gaps = {"fixed": 1, "uniform": 2 * uniform, "poisson": -log(1 - uniform)}
        self.today += self.accrual.gap * gaps[self.accrual.arrivals]

    def no_place(self, result):
        self.waits += 1
        if result and (doses := result.decision.backfill):
            dose = doses[0] if self.design.backfill.order == "lowest" else doses[-1]
            self.treat(self.patients[-1].cohort, dose, backfill=True)
        elif self.accrual.when_closed == "lost":
            self.next_arrival()
        else:
            days = [each.end for each in self.patients]
            for dose in self.design.doses:
                days.append(min((p.responds for p in self.patients if p.dose == dose), default=inf))
            self.today = min(day for day in days if day > self.today + ROUNDING)

    def nobody_before(self, day):
        while self.accrual.when_closed == "lost" and self.today + ROUNDING < day:
            self.next_arrival()
        self.today = max(self.today, day)
