"""The doses that `limits.max_fold` leaves out of reach, whatever else is wrong in a design."""

from collections.abc import Iterator
from dataclasses import replace

from dosefind.core.ladder import Dose, Ladder
from dosefind.design.faults import Faults
from dosefind.rules.limits_table import Limits
from dosefind.rules.plan import Plan
from dosefind.rules.step_limits import first_unreachable

_OF_REACH = ("max_fold", "max_step_up", "one_at_a_time")


def out_of_reach(ladder: Ladder, start: Dose, written: object) -> Iterator[str]:
    """A sentence for each gap that no trial could cross. `written` is the [limits] table."""
    if not isinstance(written, dict) or not written.get("max_fold"):
        return
    own = {key: written[key] for key in _OF_REACH if key in written}
    limits = Faults("", {}).check(Limits, own, "limits")  # Its faults are reported with the table.
    if limits is None or any(limits.problems(ladder)):
        return
    # Which doses are within reach does not depend on the target or the size of a cohort.
    plan = Plan(ladder=ladder, start=start, target=0.25, interval=(0.2, 0.3), cohort_size=1)
    while (row := first_unreachable(plan, limits.rules(plan))) is not None:
        yield (
            f"{ladder.labels[row]} cannot be reached: it is too large a rise from "
            f"{ladder.labels[max(row - 1, 0)]}. Raise the fold, or add a dose between them."
        )
        if len(ladder.drugs) > 1 or row <= ladder.rows[plan.start]:
            return
        plan = replace(plan, start=ladder.doses[row])
