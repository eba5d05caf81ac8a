"""The BLRM with a shift for each arm.

    logit p(arm, d) = α + δ(arm) + β log(d / reference_dose)

d is on the common scale. An arm that has no shift has δ = 0, so such arms are pooled.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field
from scipy.special import expit

from dosefind.core.arrays import Floats
from dosefind.core.counts import Counts
from dosefind.core.errors import InputError, ResultWarning
from dosefind.core.ladder import Ladder
from dosefind.core.settings import Text, show
from dosefind.core.wording import listed
from dosefind.models.arms.joint import JointFit, JointModel, SomeRows, stack_of, unknown_arms
from dosefind.models.arms.shift_batch import ShiftTabulator
from dosefind.models.arms.shift_fit import fit_shifted
from dosefind.models.arms.shift_grid import Grid, ShiftedCurves
from dosefind.models.arms.shift_prior import Shift
from dosefind.models.arms.shift_reuse import BySize, Remembering
from dosefind.models.blrm import BLRM
from dosefind.models.blrm_fit import slopes
from dosefind.models.grid import MAX_CELLS, Tabulator, Tier
from dosefind.models.model import Cost, Statement, Variants

MAX_SD = (10, 3)
"""Of α and log β. The grid is even, so it cannot follow a wider prior."""


class ShiftBLRM(BLRM, JointModel):
    cost: ClassVar[Cost] = Cost(seconds=3e-5, pathways=20_000)

    shift: Annotated[Mapping[Text, Shift], Field(max_length=50)] = Field(default_factory=dict)

    @property
    def _pools(self) -> bool:
        return not any(each.spread or each.at(0) for each in self.shift.values())

    def problems(self, ladder: Ladder) -> Iterator[tuple[str, str]]:
        yield from super().problems(ladder)
        yield from unknown_arms("shift", self.shift, stack_of(ladder))
        if not self._pools and (np.array(self.prior_sd) > MAX_SD).any():
            yield (
                "sd" if self.sd else "variance",
                f"standard deviations of {show(self.prior_sd)} are too wide for a model with "
                f"shifts. [2, 1] is usual, and {list(MAX_SD)} is the limit.",
            )

    def warnings(self, ladder: Ladder) -> Iterator[ResultWarning]:
        yield from super().warnings(ladder)
        pooled = [name for name in stack_of(ladder).names if name not in self.shift]
        if len(pooled) > 1:
            yield ResultWarning(
                "arms-pooled",
                f"{listed(pooled)} have no shift, so the model takes them to be equally toxic at "
                "the same dose. If they may differ, add shift to the model; if not, say so with a "
                "shift whose sd is 0.",
            )

    def _curves(self, ladder: Ladder) -> ShiftedCurves:
        stack = stack_of(ladder)
        shifts = tuple(map(self.shift.get, stack.names))
        return ShiftedCurves(prior=self, stack=stack, x=self.log_doses(stack), shifts=shifts)

    def curve(self, ladder: Ladder, parameter: Floats) -> Floats:
        stack = stack_of(ladder)
        if parameter.shape != (2 + len(self.shift),):
            raise InputError(
                f"parameter: {parameter.size} numbers. This model has α, log β and each shift."
            )
        logits = parameter[0] + slopes(parameter[1]) * self.log_doses(stack)
        for name, delta in zip(self.shift, parameter[2:], strict=True):
            logits[stack.spans[stack.names.index(name)]] += delta
        return np.asarray(expit(logits))

    def fit(self, ladder: Ladder, counts: Counts, effort: int = 0) -> JointFit:  # type: ignore[override]
        if not self._pools:
            return fit_shifted(self._curves(ladder), counts, effort)
        stack, whole = stack_of(ladder), super().fit(ladder, counts, effort)
        return JointFit(stack, [SomeRows(whole, rows) for rows in stack.spans], whole.log_evidence)

    def tabulator(  # type: ignore[override]
        self, ladder: Ladder, cuts: Floats, patients: int, tier: Tier
    ) -> Tabulator | None:
        if self._pools:
            return super().tabulator(ladder, cuts, patients, tier)
        curves = self._curves(ladder)
        box, steps = curves.box(tier.reach), curves.steps(patients, tier.fineness)
        if (np.diff(box)[:, 0] / steps).prod() * len(ladder) * (len(cuts) + 3) > MAX_CELLS:
            return None

        def for_patients(count: int) -> Tabulator:
            return ShiftTabulator(Grid(curves, box, curves.steps(count, tier.fineness)), cuts, tier)

        return Remembering(BySize(for_patients, patients), len(cuts))

    def prior_variants(self, target: float) -> Variants:
        def each(sds: float = 0, times: float = 1) -> dict[str, object]:
            shifts = {
                arm: {"mean": s.mean + sds * s.spread, "sd": times * s.spread}
                | {"one_sided": s.one_sided}
                for arm, s in self.shift.items()
            }
            return {"shift": shifts}

        if not any(shift.spread for shift in self.shift.values()):
            return self.normal_variants()
        return self.normal_variants() | {
            "Shift 1 sd more toxic": each(sds=1),
            "Shift 1 sd less toxic": each(sds=-1),
            "Shift sd doubled": each(times=2),
            "Shift sd halved": each(times=0.5),
        }

    def statement(self, ladder: Ladder) -> Statement:
        one = super().statement(Ladder(ladder.drugs))
        shifts = [f"For {arm}, δ is {shift}." for arm, shift in self.shift.items()]
        rest = "For any other arm it is 0. These priors are independent." if shifts else "δ is 0."
        return replace(
            one,
            title=f"{one.title}, with a shift for each arm",
            formula=one.formula.replace("p(d) = α", "p(arm, d) = α + δ(arm)"),
            prior=" ".join([one.prior, *shifts, rest]),
        )
