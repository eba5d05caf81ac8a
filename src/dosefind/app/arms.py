"""The app treats every trial as one with arms. One that has none has a single arm, with no name."""

from typing import Any

from dosefind.analysis.recommendation import Recommendation
from dosefind.design.arms import ArmsDesign
from dosefind.design.design import Design
from dosefind.study.inputs import arms_of


def designs_by_arm(design: Design) -> dict[str, Design]:
    if isinstance(design, ArmsDesign):
        return {arm.name: arm.design for arm in design.arms}
    return {"": design}


def first_arm(design: Design) -> Design:
    """For what all arms share, such as their drugs and how a listing is read."""
    return next(iter(designs_by_arm(design).values()))


def results_by_arm(result: Any) -> dict[str, Recommendation]:
    return {name or "": each for name, each in arms_of(result).items()}


def in_arm(words: str, arm: str) -> str:
    return f"{words} in {arm}" if arm else words
