"""The [backfill] table: further patients at doses that escalation has already passed.

A dose is open if it is below the current dose, has a known outcome, is tolerated and has room.
What "tolerated" means is the policy's to say. Meetings and simulation ask the same code.
"""

from typing import Literal

import numpy as np
from pydantic import Field

from dosefind.core.arrays import Bools, Ints
from dosefind.core.ladder import Ladder
from dosefind.core.order import no_higher_than
from dosefind.core.settings import Count, Flag, OrOff, Settings
from dosefind.core.states import NO_DOSE, States
from dosefind.core.wording import count
from dosefind.rules.clause import Clause


class Backfill(Settings):
    cap: Count = Field(12, title="Most patients at a backfilled dose")
    """Evaluated and pending patients, those of the escalation included."""
    total: OrOff[Count] = Field(None, title="Most backfill patients")
    needs_response: Flag = Field(False, title="Open only after a response")
    """At that dose or below."""
    order: Literal["highest", "lowest"] = Field("highest", title="Open dose to fill first")

    def room(self, ladder: Ladder, states: States, responded: Bools | None) -> Ints:
        """(doses, trials): the patients that each dose could take, were it tolerated.

        `responded` marks the doses at which a response has been seen.
        """
        rows = np.arange(len(ladder), dtype=np.int16)[:, None]
        passed = no_higher_than(ladder, states.current) & (states.evaluated > 0)
        passed &= rows != states.current.astype(np.int16)
        if self.needs_response:
            active = np.zeros_like(passed) if responded is None else responded.copy()
            for lower, higher in ladder.steps:
                active[higher] |= active[lower]
            passed &= active
        room = np.maximum(self.cap - states.evaluable, 0) * passed
        return np.asarray(room if self.total is None else np.minimum(room, self.left(states)))

    def left(self, states: States) -> Ints:
        """The patients that `total` still allows, over all doses together."""
        taken = 0 if states.backfill is None else states.backfill.sum(axis=0)
        return np.asarray(np.maximum((self.total or 0) - taken, 0))

    def first(self, is_open: Bools) -> Ints:
        """The row that the next backfill patient gets, or −1."""
        rows = np.arange(len(is_open))
        last_first = rows if self.order == "highest" else rows[::-1]
        ranks = is_open[last_first] * (rows[:, None] + 1).astype(np.int16)
        return np.asarray(np.append(NO_DOSE, last_first).take(ranks.max(axis=0)))

    def most(self, doses: int) -> int:
        """A bound on the backfill patients of one trial who are evaluated or pending."""
        by_cap = (self.cap - 1) * (doses - 1)
        return min(by_cap, self.total or by_cap)

    def clause(self, tolerated: str) -> Clause:
        """`tolerated` is the policy's sentence on the doses that it keeps closed."""
        response = ", once a response has been seen at or below it" if self.needs_response else ""
        total = f" The trial has at most {self.total:,} of them." if self.total else ""
        text = (
            "A patient for whom the current cohort has no place may be backfilled at a dose below "
            f"the current one that has a known outcome{response}, until that dose has "
            f"{count(self.cap, 'patient')} evaluated or pending. The {self.order} open dose is "
            f"filled first. {tolerated} No dose is open while the known outcomes call for a stop, "
            "or once the trial is full. Backfill patients count in every estimate, but not towards "
            f"the trial's number of patients.{total}"
        )
        return Clause(stage="backfill", key="backfill", title="backfill", text=text)
