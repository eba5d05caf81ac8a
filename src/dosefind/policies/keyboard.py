"""The Keyboard design (Yan, Mandrekar and Yuan 2017), which decides as mTPI-2 does (Guo and others
2017).

The target interval is one key in a row of equally wide keys from 0 to 1. The strongest has the most
posterior probability per unit of width, under Beta(1 + y, 1 + n − y) at the current dose. That
density has one peak, so the two keys beside the target key show which side the strongest is on.
"""

from typing import ClassVar, Literal

import numpy as np
from scipy.special import betainc

from dosefind.core.arrays import Ints
from dosefind.core.ladder import RELATIVE
from dosefind.core.wording import setting
from dosefind.policies.counting import DOWN, STAY, UP
from dosefind.policies.interval import AboveTarget, Elimination, IntervalDesign
from dosefind.policies.pooling import PooledBoundaries
from dosefind.rules.plan import Plan


class KeyBoundaries(PooledBoundaries):
    def moves(self, evaluated: Ints, dlts: Ints) -> Ints:
        base = int(evaluated.max(initial=0)) + 1
        codes, places = np.unique(evaluated.astype(int) * base + dlts, return_inverse=True)
        n, y = np.divmod(codes, base)
        low, high = self.plan.interval
        edges = np.array([max(2 * low - high, 0), low, high, min(2 * high - low, 1)])[:, None]
        masses = np.diff(betainc(1.0 + y, 1.0 + n - y, edges), axis=0)
        under, target, over = masses / np.diff(edges, axis=0)
        # Of two equally strong keys the higher counts, which is the cautious side.
        moves = np.select(
            [
                n == 0,
                y <= edges[0] * n,  # Beyond the three keys, their masses may round to 0.
                y >= edges[3] * n,
                (y > low * n) & (over >= target * (1 - RELATIVE)),
                (y < high * n) & (under > target * (1 + RELATIVE)),
            ],
            [STAY, UP, DOWN, DOWN, UP],
            STAY,
        )
        return np.asarray(moves[places].reshape(dlts.shape))

    @property
    def _key(self) -> str:
        return f"the target key, {' to '.join(map(setting, self.plan.interval))}"

    def finding(self, evaluated: int, dlts: int) -> str:
        move = int(self.moves(np.array([evaluated]), np.array([dlts]))[0])
        side = {UP: "lies below", STAY: "is", DOWN: "lies above"}[move]
        return f"and the strongest key {side} {self._key}"

    def describe(self) -> str:
        return (
            f"DLT rates are divided into keys as wide as {self._key}. With y DLTs in n known "
            "outcomes at the current dose, the strongest key has the most probability per unit of "
            "width under Beta(1 + y, 1 + n − y). The next cohort goes up one level if it lies "
            "below the target key, and down one level if it lies above. Otherwise, or if there is "
            "no such dose or it is barred, it stays. From a barred dose the trial goes down to the "
            "highest that is not barred."
        )


class Keyboard(IntervalDesign):
    label: ClassVar[str] = "Keyboard"
    title: ClassVar[str] = "Keyboard design (mTPI-2)"
    source: ClassVar[str] = (
        "Yan F, Mandrekar SJ, Yuan Y (2017). Clinical Cancer Research 23, 3994-4003."
    )
    elimination: ClassVar[Elimination] = AboveTarget

    type: Literal["keyboard"] = "keyboard"

    def boundaries(self, plan: Plan) -> KeyBoundaries:
        return KeyBoundaries(plan)
