"""Outcome strings: `1NNN 2NTN` is two cohorts, each a dose level from 1 and a letter a patient."""

import re
from typing import NoReturn

from dosefind.core.errors import InputError
from dosefind.core.ladder import Dose, Ladder
from dosefind.core.settings import show
from dosefind.core.trial import Reading, Record, Response, Trial
from dosefind.files.tables.source import MAX_ROWS, too_large

SOURCE = "outcome string"

_COHORT = re.compile(r"([0-9]{1,9})([NTMEBP]+)")
_WHOLE = re.compile(r"[\s,;]*+(?:[0-9]{1,9}[NTMEBPntmebp]++[\s,;]*+)*+")
_READING = Reading(SOURCE, notes=("The current dose is that of the last cohort.",))
_BY_RESPONSE: dict[Response, str] = {"no": "NTM", "yes": "EB", "pending": "P"}


def is_outcomes(text: str) -> bool:
    return _WHOLE.fullmatch(text) is not None


def read_outcomes(text: str, ladder: Ladder, *, responses: bool = False) -> Trial:
    """T is a DLT, N is none, M is a moderate event and P is pending. Levels count planned doses.

    E is a response and B is a response and a DLT. With either in the string, or with `responses`,
    T, M and N also say that there was no response.
    """
    if len(text) > 3 * MAX_ROWS:
        raise too_large(SOURCE, f"{3 * MAX_ROWS:,} characters")
    if not is_outcomes(text):
        _explain(text)
    doses = ladder.doses
    if ladder.unplanned:
        doses = tuple(dose for dose in doses if dose not in ladder.unplanned)
    records, labels, problems = [], [], []
    responses = responses or re.search("[EBeb]", text) is not None
    for rank, (level, letters) in enumerate(_COHORT.findall(text.upper())):
        if not 1 <= int(level) <= len(doses):
            problems.append(
                f"{SOURCE}, cohort {rank + 1}: {show(level + letters)} has no dose. "
                f"Write the level, from 1 to {len(doses)}, not the amount."
            )
            continue
        dose, label = doses[int(level) - 1], str(rank + 1)
        if responses:
            for response, kinds in _BY_RESPONSE.items():
                if some := "".join(letter for letter in letters if letter in kinds):
                    records.append(_record(dose, some, rank)._replace(response=response))
        else:
            records.append(_record(dose, letters, rank))
        labels.append(label)
    if problems:
        raise InputError(*problems)
    if not records:
        return Trial()
    return Trial(tuple(records), records[-1].dose, tuple(labels), _READING)


def _record(dose: Dose, letters: str, rank: int) -> Record:
    pending, dlts = letters.count("P"), letters.count("T") + letters.count("B")
    return Record(
        dose,
        len(letters) - pending,
        dlts,
        pending,
        cohort=rank,
        patient=f"cohort {rank + 1}",
        moderates=letters.count("M"),
    )


def _explain(text: str) -> NoReturn:
    groups = enumerate(re.findall(r"[^\s,;]+", text), 1)
    raise InputError(
        *(
            f"{SOURCE}, cohort {number}: {show(group)} is not a cohort. Write the dose level, then "
            'T (DLT), N (none) or P (pending) for each patient, such as "1NNN 2NTN". '
            "M is a moderate event, E a response, and B a response and a DLT."
            for number, group in groups
            if not is_outcomes(group)
        )
    )
