"""The data frame of a result that has a part for each arm."""

from collections.abc import Mapping

from dosefind.core import lazy
from dosefind.result import Result


def by_arm_frame(results: Mapping[str, Result]) -> "lazy.DataFrame":
    """The frames of the arms, one under another, after a column of arms."""
    import pandas as pd

    frames = {name: each.to_frame() for name, each in results.items()}
    return pd.concat(frames, names=["arm"]).reset_index(level=0).reset_index(drop=True)
