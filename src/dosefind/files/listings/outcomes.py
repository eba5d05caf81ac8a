"""Outcome strings: `1NNN 2NTN` is two cohorts, each a dose level from 1 and a letter a patient."""

import re
from typing import NoReturn

from dosefind.core.errors import InputError
from dosefind.core.ladder import Ladder
from dosefind.core.settings import show
from dosefind.core.trial import Reading, Record, Trial
from dosefind.files.tables.source import MAX_ROWS, too_large

SOURCE = "outcome string"

_COHORT = re.compile(r"([0-9]{1,9})([NTP]+)")
_WHOLE = re.compile(r"[\s,;]*+(?:[0-9]{1,9}[NTPntp]++[\s,;]*+)*+")
_READING = Reading(SOURCE, notes=("The current dose is that of the last cohort.",))


def is_outcomes(text: str) -> bool:
    return _WHOLE.fullmatch(text) is not None


def read_outcomes(text: str, ladder: Ladder) -> Trial:
    """T is a DLT, N is none and P is pending. Levels count the planned doses."""
    if len(text) > 3 * MAX_ROWS:
        raise too_large(SOURCE, f"{3 * MAX_ROWS:,} characters")
    if not is_outcomes(text):
        _explain(text)
    doses = ladder.doses
    if ladder.unplanned:
        doses = tuple(dose for dose in doses if dose not in ladder.unplanned)
    records, labels, problems = [], [], []
    for rank, (level, letters) in enumerate(_COHORT.findall(text.upper())):
        if not 1 <= int(level) <= len(doses):
            problems.append(
                f"{SOURCE}, cohort {rank + 1}: {show(level + letters)} has no dose. "
                f"Write the level, from 1 to {len(doses)}, not the amount."
            )
            continue
        pending, label = letters.count("P"), str(rank + 1)
        counts = (len(letters) - pending, letters.count("T"), pending, 0)
        name = "cohort " + label
        records.append(Record(doses[int(level) - 1], *counts, rank, False, None, None, name))
        labels.append(label)
    if problems:
        raise InputError(*problems)
    if not records:
        return Trial()
    return Trial(tuple(records), records[-1].dose, tuple(labels), _READING)


def _explain(text: str) -> NoReturn:
    groups = enumerate(re.findall(r"[^\s,;]+", text), 1)
    raise InputError(
        *(
            f"{SOURCE}, cohort {number}: {show(group)} is not a cohort. Write the dose level, then "
            'T (DLT), N (none) or P (pending) for each patient, such as "1NNN 2NTN".'
            for number, group in groups
            if not is_outcomes(group)
        )
    )
