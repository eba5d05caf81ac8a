"""The i3+3 design (Liu, Wang and Ji 2020), which compares y / n with the target interval.

Under the interval the trial goes up, and inside it, ends included, it stays. Above it the trial
goes down, unless one DLT fewer would put the rate under the interval: then it stays.
"""

from collections.abc import Iterator
from typing import ClassVar, Literal

import numpy as np

from dosefind.core.arrays import Ints
from dosefind.core.ladder import RELATIVE
from dosefind.core.wording import percent, setting
from dosefind.policies.counting import DOWN, UP
from dosefind.policies.interval import AboveTarget, Elimination, IntervalDesign
from dosefind.policies.pooling import PooledBoundaries
from dosefind.rules.plan import Plan


class IntervalBoundaries(PooledBoundaries):
    def moves(self, evaluated: Ints, dlts: Ints) -> Ints:
        low = self.plan.interval[0] * (1 - RELATIVE) * evaluated
        high = self.plan.interval[1] * (1 + RELATIVE) * evaluated
        return np.subtract(dlts < low, (dlts > high) & (dlts - 1 >= low), dtype=int)

    @property
    def _interval(self) -> str:
        return f"the interval from {' to '.join(map(setting, self.plan.interval))}"

    def finding(self, evaluated: int, dlts: int) -> str:
        rate, move = dlts / evaluated, self.moves(np.array(evaluated), np.array(dlts))
        where = f"{'under' if move == UP else 'above' if move == DOWN else 'in'} {self._interval}"
        if move != DOWN and rate > self.plan.interval[1] * (1 + RELATIVE):
            where = f"above {self._interval}, but under it with one DLT fewer"
        return f"a rate of {percent(rate, near=self.plan.interval)}, {where}"

    def describe(self) -> str:
        return (
            "The next cohort goes up one level if the observed DLT rate at the current dose is "
            f"under {self._interval}. It goes down one level if the rate is above that interval, "
            "and would not be under it with one DLT fewer. Otherwise, or if there is no such dose "
            "or it is barred, it stays. From a barred dose the trial goes down to the highest that "
            "is not barred."
        )

    def formulas(self) -> Iterator[str]:
        low, high = self.plan.interval
        yield f"up if y(c) / n(c) < {low:.10g}"
        yield f"down if y(c) / n(c) > {high:.10g} and (y(c) − 1) / n(c) ≥ {low:.10g}"


class I3Plus3(IntervalDesign):
    label: ClassVar[str] = "i3+3"
    title: ClassVar[str] = "i3+3 design"
    source: ClassVar[str] = (
        "Liu M, Wang SJ, Ji Y (2020). Journal of Biopharmaceutical Statistics 30, 294-304."
    )
    elimination: ClassVar[Elimination] = AboveTarget

    type: Literal["i3+3"] = "i3+3"

    def boundaries(self, plan: Plan) -> IntervalBoundaries:
        return IntervalBoundaries(plan)
