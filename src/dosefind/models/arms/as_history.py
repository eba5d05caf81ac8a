"""The other arms as one arm sees them: as earlier trials."""

from dataclasses import replace

import numpy as np

from dosefind.core.arrays import Floats
from dosefind.core.counts import Counts
from dosefind.core.stack import Stack
from dosefind.models.arms.joint import counts_of_arm
from dosefind.models.sampled.density import Hierarchy, Study


def _study(name: str, amounts: Floats, counts: Counts, every_dose: bool) -> Study:
    """An arm as an earlier trial. Each patient in follow-up has a row."""
    rows = np.flatnonzero(counts.evaluated + every_dose).tolist()
    following = [each.row for each in counts.partial]
    return Study(
        name=name,
        amounts=tuple(map(tuple, amounts[rows + following].tolist())),
        patients=(*counts.evaluated[rows].tolist(), *[1] * len(following)),
        dlts=(*counts.dlts[rows].tolist(), *[0] * len(following)),
        weights=(*[1.0] * len(rows), *(each.weight for each in counts.partial))
        if following
        else (),
    )


def seen_from(base: Hierarchy, stack: Stack, arm: int, counts: Counts, kept: bool) -> Hierarchy:
    """With the other arms after the history. `kept` asks for their θ, even if they have no data."""
    others = (
        _study(other.name, other.amounts, counts_of_arm(counts, rows), kept)
        for other, rows in zip(stack.arms, stack.spans, strict=True)
        if other is not stack.arms[arm]
    )
    studies = tuple(study for study in others if study.patients)
    if kept:
        return replace(base, history=(*base.history, *studies), arms=len(studies))
    return replace(base, history=tuple(sorted((*base.history, *studies), key=lambda s: s.name)))
