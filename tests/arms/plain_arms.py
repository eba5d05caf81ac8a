"""One trial with arms, a patient at a time, as its sites would run it on `recommend`.

It shares only its random numbers with the simulator. Each arm is a generator that yields before it
acts, and the arm whose day is earliest acts next.
"""

from itertools import count
from math import inf

import numpy as np

import dosefind
from dosefind.simulation.streams import Use, uniforms
from tests.simulation.plain_trial import ROUNDING, PlainTrial


class PlainArm(PlainTrial):
    """It draws its patients as a single trial does, and runs by its own rules."""

    def __init__(self, whole, index, truth, trial, seed):
        arm = whole.design.arms[index]
        self.whole, self.name, self.design = whole, arm.name, arm.design
        gap = whole.settings["accrual"]["gap"] / arm.table.pace
        self.accrual = self.design.accrual.model_copy(update={"gap": gap})
        self.truth = {
            outcome: dict(zip(self.design.doses, np.float32(rates), strict=True))
            for outcome, rates in truth.items()
        }
        self.window = self.design.followup.window if self.design.followup else self.accrual.window
        self.numbers = {
            use: uniforms(seed, use, range(trial, trial + 1), 400, arm=index)[:, 0].tolist()
            for use in Use
        }
        self.patients, self.today, self.arrivals = [], 0.0, count(1)
        self.expansion, self.waiting, self.waits = [], False, 0

    def steps(self):
        for cohort in count(1):
            while (result := self.advice()).action == "wait":
                self.waits += 1
                self.no_place(result)
                yield
            if result.action == "stop":
                toxic = result.advice.conclusion == "too-toxic"
                self.whole.ended[self.name] = "too-toxic" if toxic else "stopped"
                return
            size = self.size(result)
            for _ in range(size):
                self.treat(cohort, result.dose)
                yield
            while not self.design.followup:
                members = [p for p in self.patients if p.cohort == cohort and not p.backfill]
                awaited = [p for p in members if p in self.pending()]
                if sum(p in awaited or p.outcome in ("yes", "no") for p in members) < size:
                    self.treat(cohort, result.dose)
                elif awaited:
                    self.no_place(self.advice() if self.design.backfill else None)
                else:
                    break
                yield

    def advice(self):
        return self.whole.advice(self.today).arms[self.name]

    def no_place(self, result):
        if result and (doses := result.decision.backfill):
            dose = doses[0] if self.design.backfill.order == "lowest" else doses[-1]
            self.treat(self.patients[-1].cohort, dose, backfill=True)
        elif self.design.followup and self.accrual.when_closed == "lost":
            self.next_arrival()
        else:
            self.waiting = True

    def next_day(self):
        """A wait lasts until the next outcome in any arm, or a first response in this one."""
        if not self.waiting:
            return self.today
        days = [each.end for arm in self.whole.arms for each in arm.patients]
        for dose in self.design.doses:
            days.append(min((p.responds for p in self.patients if p.dose == dose), default=inf))
        return min((day for day in days if day > self.today + ROUNDING), default=inf)

    def end_wait(self):
        day, self.waiting = self.next_day(), False
        if self.accrual.when_closed == "wait":
            self.today = day
            return
        self.next_arrival()
        while self.today + ROUNDING < day:
            self.next_arrival()

    def expand(self):
        """In blocks of the doses that are named at its opening. Any not open is passed over."""
        doses = [each.dose for each in self.whole.advice(inf).arms[self.name].expansion]
        width = len(self.design.expansion.doses)
        for block in count():
            lots, before = self.numbers[Use.ALLOCATION][block * width :], len(self.expansion)
            for _, dose in sorted(zip(lots[width - len(doses) :], doses, strict=False)):
                if dose in self.whole.advice(inf).arms[self.name].advice.expansion and (
                    self.standings()[dose] == "continue"
                ):
                    tolerance = self.numbers[Use.EXPANSION][len(self.expansion)]
                    self.expansion.append((dose, bool(tolerance < self.truth["dlt"][dose])))
            if len(self.expansion) == before:
                return self.standings()
        return None

    def standings(self):
        return {each.dose: each.action for each in self.whole.advice(inf).arms[self.name].expansion}

    def rows(self, day):
        for number, each in enumerate(self.patients):
            row = {"patient": f"{self.name}{number}", "cohort": each.cohort, "dose": each.dose}
            row["dlt"] = "pending" if each.end > day + ROUNDING else each.outcome
            row |= {"backfill": "yes" if each.backfill else "no", "part": "escalation"}
            if self.design.uses_grades and row["dlt"] in ("yes", "no"):
                row["grade"] = 3 if each.outcome == "yes" else 2 * each.moderate
            if self.design.uses_responses:
                seen = each.responds < inf and each.responds <= day + ROUNDING
                row["response"] = "yes" if seen else "pending"
            if self.design.followup:
                row["followup"] = round(min(day, each.end) - each.start, 10)
            yield row
        for number, (dose, dlt) in enumerate(self.expansion):
            row = {"patient": f"{self.name}X{number}", "cohort": 99, "dose": dose}
            row |= {"dlt": "yes" if dlt else "no", "backfill": "no", "part": "expansion"}
            row |= {"grade": 3 * dlt} if self.design.uses_grades else {}
            yield row | ({"followup": self.window} if self.design.followup else {})


class PlainArms:
    def __init__(self, settings, truths, trial, seed):
        self.settings, self.design, self.ended = settings, dosefind.load_design(settings), {}
        self.arms = [PlainArm(self, n, own, trial, seed) for n, own in enumerate(truths.values())]
        going, self._last = {arm: arm.steps() for arm in self.arms}, (None, None)
        while going and (arm := min(going, key=PlainArm.next_day)).next_day() < inf:
            if arm.waiting:
                arm.end_wait()
            elif next(going[arm], "over") == "over":
                del going[arm]
        self.result = self.advice(inf)
        self.standings = [arm.expand() for arm in self.arms if arm.design.expansion]

    def advice(self, day):
        rows = [{"arm": arm.name} | row for arm in self.arms for row in arm.rows(day)]
        if self._last[0] != (key := (rows, dict(self.ended))):
            self._last = key, dosefind.recommend(self.design, rows or None, current=self.ended)
        return self._last[1]
