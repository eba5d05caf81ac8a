"""What a study's record has to say about a randomisation list."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dosefind.analysis.recommendation import Recommendation
from dosefind.core.errors import InputError
from dosefind.files.listings.reader import Data
from dosefind.planning.randomise import Ruling
from dosefind.study.history import History
from dosefind.study.inputs import inputs_of
from dosefind.study.meeting import next_analysis


def standing(
    folder: Path, data: Data, **options: Any
) -> tuple[Recommendation, Mapping[str | None, Ruling]]:
    """Today's advice, by default on the last meeting's listing, and the committee's `rulings`."""
    history = History.of(folder)
    design, last = history.design(), history.meetings[-1].entry if history.meetings else None
    if data is not None:
        inputs, files = inputs_of(design, data, **options)
    elif last and last.design_version == history.version:
        if given := [key for key, value in options.items() if value is not None]:
            raise InputError(f"{given[0]}: goes with the patients' data. Give those too.")
        inputs, files = last.inputs, history.files(last)
    else:
        raise InputError(
            f"{folder}: no meeting has been held under the design in force. Hold one, or give the "
            "patients so far."
        )
    return next_analysis(history, design, inputs, files)[1], rulings(history)


def rulings(history: History) -> dict[str | None, Ruling]:
    """By arm: the doses to which the committee's decisions hold the expansion.

    A choice of doses stands until the next one. A pause lasts until the next meeting.
    """
    design: Any = history.design()
    first = design.arms[0].name if design.has_arms else None  # The trial, before it had arms.
    found: dict[str | None, Ruling] = {}
    for held in history.meetings:
        for decided in held.decision.decided if held.decision else ():
            arm, words = decided.arm or first, f"meeting {held.entry.number} decided to "
            if decided.action == "dose" or decided.reopens:
                found.pop(arm, None)
            elif decided.action != "pause" or held is history.meetings[-1]:
                doses = (*decided.expansion, *decided.carried_forward)
                found[arm] = Ruling(doses=doses, words=words + decided.words)
    return found
