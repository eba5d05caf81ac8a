"""What free text tells of a patient who counts as free of DLT.

A clause raises a concern if it has a word of one of the kinds below, unless it puts the matter
before the trial or after the window. To raise none does not show it harmless: see `routine`.
"""

import re
from enum import Enum

from dosefind.files.listings.followup import SHORTEST_WINDOW
from dosefind.files.listings.standing import clauses_of, is_aside, is_settled
from dosefind.files.listings.vocabulary import Stems, words_of


class Concern(Enum):
    TOXICITY = "toxicity"
    """An event grave enough to be a DLT, or one that is still being judged."""
    TREATMENT = "treatment"
    """Less of the drug than was planned, or more, or another."""
    ABSENCE = "absence"
    """The patient was not seen to the end of the window."""


_GRAVE = (
    "severe|serious|saes?$|susar|threatening|fatal|icu$|itu$|hdu$|intensive|hospitali[sz]|admitted"
    "|admission|readmit|inpatient|emergency|ventilat|intubat|dialysis|resuscit|sepsis|septic"
    "|febrile|failure|arrest|seizure|coma$|stroke|infarct|embol|perforat|h(a?e)?morrhag|bleed"
    "|anaphyla|icans|pneumonitis|colitis|hepatitis|myocarditis|pancreatitis|encephal|nephritis"
    "|torsade|lysis|tls$|aki$|dili$|hy$|hys$|stevens|sjs$|intolera|unacceptable|toxic"
    "|transfus|g?csf$|(peg)?filgrastim|tocilizumab|infliximab|vasopress|methylpred"
)
_UNDECIDED = (
    "quer(y|i)|discuss|adjudicat|unclear|uncertain|unsure|undecided|tb[cd]$|borderline|criteri"
    "|definition|disput|disagree|await|pending|overrul|reclassif|upgrad|investigating|unresolved"
    "|unconfirmed|unverified|ineligib|violat|worsen|deteriorat|prolonged|persist"
)
_SHORTFALL = (
    "miss(ed|ing|es)|skip|omit|held$|hold$|withh[eo]ld|interrupt|paus|suspend|stop|halt|ceas|refus"
    "|declin|forg[oe]t|reduc|halv|half$|lower|decreas|modifi|delay|partial$|part$|abort|vomit"
    "|only$|few$|most$|not$|never$|unable|didn|couldn|wasn|out$|off$|break$|short|less$|erratic"
    "|wrong|error|mistake|accident|double|twice|extra$|increas|escalat|switch|chang|cross"
)
_MISDOSED = (
    "overdos|underdos|misdos|noncompl|nonadher|poorly|poor$|uptitrat|titrat|escalated|crossover"
    "|prohibited|forbidden"
)
_GONE = (
    "hospice|palliati|away$|deceased|expired|rip$|funeral|autopsy|emigrat|relocat|uncontactable"
    "|unreachable|untraceable|ltfu|quit|exit|dropout|terminated|removed|eot$|eos$|absconded|dead$"
    "|suicid|killed|euthan"
)
DRUG = Stems(
    "dos(e|es|ed|ing)$|drug|imp$|ip$|medication|meds$|treatment|therapy|tablets?|capsules?|pills?"
    "|infusions?|injections?|bottles?|supply|mg$|complian|adheren|given|administered"
    "|taken|took|taking"
)
_GRADE = r"(?:grade|gr|g|ctcae) ?"
_WORST_GRADES = Stems(rf"{_GRADE}(4|5|iv|v)$")
_FATAL = Stems("fatal|died|death|life threatening")
_RELATED = Stems("(?<!not )(?<!disease )(?<!cancer )related(?! to (dis|prog|canc))|toxic")
_GRADE_THREE = Stems(rf"{_GRADE}(3|iii)$")
_LASTING = Stems(r"(for|x|lasting|lasted|over|than) ?([4-9]|\d\d) (days|d)$|weeks|despite|ongoing")
MILD = Stems(rf"{_GRADE}(1|2|i|ii)$|mild|minor|slight")
_NOT_SEEN = Stems(
    r"(not|never|no|didn t|hasn t|failed to|unable to|cannot)( \w+){0,2} (return|come back|came"
    r" back|seen|contact|reach|data|news|further|show)|(taken|came|went) off$|pulled out"
    r"|(new|another|other|subsequent) (anti ?cancer|chemo|therapy|trial)"
)
_DENIED = re.compile(
    r"\b(no|without|nil|non|not(?= (an? )?(serious|sae|severe|admit|hospit)))\b"
    r"(?!.*\b(but|until|yet|except)\b)"
)
_A_DOSE_OR_TWO = Stems(
    r"(?<!only )(?<!after )(1|2|one|two|a|single) (\w+ )?(doses?|tablets?|capsules?|days?|hours?)$"
)
_BEFORE_THE_TRIAL = Stems(
    r"\A(\w+ )?(history|hx$|prior(?! to)|previous|pre~existing|baseline|known$)"
    r"|at (baseline|screening)|(before|prior to) (study|trial|enrol|entry|screening|consent)"
)
UNRELATED = Stems("unrelated|not (\\w+ )?related|elective|planned (admi|hospital)|per protocol$")
_TIME = re.compile(
    r"\b(?:c(?:ycle)? ?(?P<cycle>\d+)|(?P<cycles>\d+) cycles|(?:day|d) ?(?P<day>\d+)"
    r"|(?P<days>\d+) (?:days|doses)|(?:week|wk) ?(?P<week>\d+)|(?P<weeks>\d+) weeks"
    r"|month (?P<month>\d+)|(?P<months>\d+) months)"
)
_DAYS_IN = {"cycle": SHORTEST_WINDOW, "day": 1, "week": 7, "month": 30}
_AFTERWARDS = Stems(
    r"(after|outside|beyond|post) (the )?(end of )?(the )?(\w+ )?(window|period|cycle 1|c1$)"
    r"|(?<!before )(?<!until )(c|cycle) ?([2-9]|\d\d)(?!.*(delay|due|not|postpon))"
)
_A_TIME_SINCE = Stems(
    r"(day|d|week|wk|month) ?\d+|after \d+ (cycles|weeks|months)|\d+ (weeks|months) (after|later)"
)
_A_SHARE = Stems(r"(?<!\d )([0-6]?\d|7[0-4]) percent")

_IS_GRAVE, _IS_UNDECIDED, _IS_GONE = Stems(_GRAVE), Stems(_UNDECIDED), Stems(_GONE)
_IS_SHORT, _IS_MISDOSED = Stems(_SHORTFALL), Stems(_MISDOSED)
WORDS_OF_CONCERN = Stems(
    "|".join((_GRAVE, _UNDECIDED, _SHORTFALL, _MISDOSED, _GONE))
    + r"|(grade|gr|g|ctcae) ?(\d|i+v?|v)?$|no$|hasn|cannot|failed|new$"
    + "|died|death|another|other$|subsequent|percent"
)
"""A text without one of these words has no concern, so that it need not be read."""


def day_of(words: str) -> int | None:
    """The first time that a text names, as days since the first dose."""
    words = re.sub(r"(first|second) (week|days?|cycle(?<!second cycle))", "week 1", words)
    if not (found := _TIME.search(words)) or not (unit := found.lastgroup):
        return None
    number = int(found[unit])
    return 0 if unit.startswith("cycle") and number < 2 else number * _DAYS_IN[unit.rstrip("s")]


def is_outside(clause: str, window: float) -> bool:
    """Does a clause put its matter before the trial, or after the window?"""
    named = _A_TIME_SINCE.search(clause)
    later = named is not None and (day_of(named[0]) or 0) > window
    within = re.search(r"\b(in|during) (c|cycle) ?1\b|\bc1 ?d", clause)
    return not within and bool(
        later or _AFTERWARDS.search(clause) or _BEFORE_THE_TRIAL.search(clause)
    )


def concerns_of(text: str, window: float) -> set[Concern]:
    """`window` is in days."""
    found = set()
    judged = any("dlt" in clause and is_settled(clause) for clause in clauses_of(text))
    for clause in clauses_of(text):
        if is_outside(clause, window):
            continue
        if not judged and _may_be_a_dlt(clause):
            found.add(Concern.TOXICITY)
        if _departs_from_the_plan(clause):
            found.add(Concern.TREATMENT)
        if (_IS_GONE.search(clause) or _NOT_SEEN.search(clause)) and not _is_of_other_things(
            clause
        ):
            found.add(Concern.ABSENCE)
    return found


def is_of_the_gravest(text: str, window: float, *, any_death: bool = True) -> bool:
    """Does it tell of a death, or of grade 4, that may have been within the window?

    Unless `any_death`, a death must be said to be related to treatment.
    """
    any_death = any_death or bool(_RELATED.search(words_of(text)))
    return any(
        (
            (any_death and _affirmed(_FATAL, c))
            or (_affirmed(_WORST_GRADES, c) and not UNRELATED.search(c))
        )
        and not is_outside(c, window)
        for c in clauses_of(text)
    )


def _affirmed(stems: Stems, clause: str) -> bool:
    """Is one of these words there, and not as in `no serious events`?"""
    denials = [denial.end() for denial in _DENIED.finditer(clause)]
    return any(
        not any(end <= word.start() and clause.count(" ", end, word.start()) < 4 for end in denials)
        for word in stems.compiled.finditer(clause)
    )


def _may_be_a_dlt(clause: str) -> bool:
    third = _GRADE_THREE.search(clause)
    if _affirmed(_IS_UNDECIDED, clause) and (third or not _is_of_other_things(clause)):
        return True
    if UNRELATED.search(clause):
        return False
    if _affirmed(_WORST_GRADES, clause) or (third and _LASTING.search(clause)):
        return True
    return _affirmed(_IS_GRAVE, clause) and bool(third or not MILD.search(clause))


def _departs_from_the_plan(clause: str) -> bool:
    if _affirmed(_IS_MISDOSED, clause) and not is_aside(clause):
        return True
    clause = re.sub(
        r"(pre|post) ?dose|not (a )?dlt|dose limiting|(not )?(drug|treatment) related", "", clause
    )
    slight = _A_DOSE_OR_TWO.search(clause) and re.search("miss|forg|skip|vomit|delay", clause)
    of_samples = re.search(r"\b(pk|sampl|biops|ecg|blood|scan|photo|diary|consent)", clause)
    return bool(
        DRUG.search(clause) and (_affirmed(_IS_SHORT, clause) or _A_SHARE.search(clause))
    ) and not (slight or of_samples)


def _is_of_other_things(clause: str) -> bool:
    """Is its subject a sample, a scan or paperwork, and neither an event nor the patient's fate?"""
    return bool(
        re.search(
            r"\b(pk|sampl|biops|scan|imaging|ct\b|mri|respon|recist|tissue|archiv|diary|sdv|e?crf"
            r"|signature|questionnaire|genotyp|mutation|consent form|icf|travel|lives|expens|port\b"
            r"|kit\b|picc|weight|height|birth|wife|husband|spouse|mother|father|smok"
            r"|no further \w+|paperwork|insurance|quer\w+ (closed|answered|resolved)$)",
            clause,
        )
    )
