"""The [followup] table: the weight of a patient who is part-way through the DLT window."""

from typing import Literal

import numpy as np

from dosefind.core.arrays import Floats
from dosefind.core.settings import Positive, Settings


class Followup(Settings):
    window: Positive
    """Days from the first dose, which is day 0."""
    weight: Literal["linear", "adaptive"] = "linear"

    def weights(self, days: Floats, onsets: Floats) -> Floats:
        """The w of 1 − w p, for pending patients followed so many days (Cheung and Chappell 2000).

        Linear: w = u / window. Adaptive: the z onsets of DLTs so far cut the window into z + 1
        pieces, and w rises by 1 / (z + 1) across each. Both arrays have the trials on their last
        axis; pad `onsets` with infinity.
        """
        if days.max(initial=0) > self.window:
            days = np.minimum(days, self.window)
        if self.weight == "linear":
            return days / self.window
        passed, before = np.zeros(days.shape), np.zeros(days.shape)
        after = np.full(days.shape, self.window)
        for onset in onsets:
            is_past = np.where(np.isfinite(onset), np.minimum(onset, self.window), np.inf) <= days
            passed += is_past
            before = np.where(is_past, np.maximum(before, onset), before)
            after = np.where(is_past, after, np.minimum(after, onset))
        within = np.divide(
            days - before, after - before, out=np.ones(days.shape), where=after > days
        )
        # A patient dosed today adds nothing, even if another had a DLT on day 0.
        return np.where(days > 0, (passed + within) / (np.isfinite(onsets).sum(axis=0) + 1), 0)

    def describe(self, in_likelihood: bool = True) -> str:
        if not in_likelihood:
            return f"The DLT window is {self.window:g} days from the first dose."
        weight = f"w = u / {self.window:g}"
        if self.weight == "adaptive":
            weight = (
                "w rises from 0 to 1 over the window, by an equal amount between the onsets of "
                "successive DLTs"
            )
        return (
            f"The DLT window is {self.window:g} days from the first dose. A patient without a DLT "
            f"after u days of it contributes 1 − w × p to the likelihood, where {weight}. A DLT "
            "counts in full."
        )
