"""What a status or a comment says of a patient's place in the trial."""

import re
from enum import Enum

from dosefind.files.listings.vocabulary import BACKGROUND, Stems, words_of


class Standing(Enum):
    """What a cell says of a patient's place in the trial."""

    SPURIOUS = "spurious"
    """The row is an example, a mistake or a copy."""
    NOT_DOSED = "not dosed"
    NOT_EVALUABLE = "not evaluable"
    PENDING = "pending"
    DLT = "yes"
    LEFT = "left"
    """The patient has stopped, perhaps within the window and perhaps after it."""
    ONGOING = "ongoing"
    """The patient goes on, perhaps within the window and perhaps after it."""
    COMPLETE = "evaluable"


_WINDOW = r"(dlt|observation|evaluation) (\w+ )?(window|period|assessment|follow up|review)"
_OF_SOMETHING_ELSE = r"(?! (for|by|per) (?!dlt|tox|safety|dose|src))"
_PHRASES = {
    Standing.SPURIOUS: r"\A(example|dummy|test|sample|demo|deleted|void|duplicate"
    r"|superseded)( \d+)?\Z"
    r"|(example|dummy|test|training) (only|row|patient|subject|record|entry|data)|\Ae g \d"
    r"|(entered|created|added) in error|duplicate (entry|row|record|of)|same (patient|subject"
    r"|person|pt|participant)"
    r"|(delete|ignore|disregard) (this|before|row)|re ?(enrolled|entered)|previously (enrolled"
    r"|listed)"
    r"|(also|already) (listed|counted)|intra ?(patient|subject)",
    Standing.NOT_DOSED: r"screen(ing)?~fail|failed screening|(not|never) (yet )?(been )?"
    r"(dosed|treated(?! with| for))|(never|not) (receive|start|t[ao]k|took)\w* (any )?(study )?"
    r"(drug|treatment|dos)|(before|prior to) (the )?(first dose|dosing|c1d1)\Z",
    Standing.NOT_EVALUABLE: r"(?<!response )(?<!pk )(?<!recist )(not |non~|un|in|no |nicht )(dlt )?"
    rf"([eé]valuable|assessable|valorable|valutabile|auswertbar)${_OF_SOMETHING_ELSE}"
    rf"|replaced by (pt|pat|subj|\w*\d)"
    r"|(and|was|be|been|patient|subject|pt|study) replaced|\Areplaced|(not|n t) (be )?count(ed)?$"
    r"|excluded from (the )?(dlt|dose)",
    Standing.PENDING: rf"(still |currently |remains |\A)(with)?in (the )?{_WINDOW}"
    rf"|{_WINDOW} (is )?(still )?(ongoing|open|pending|incomplete|not (yet )?(complete|over|fin))"
    rf"|(not|never) (yet )?complete\w* (the )?{_WINDOW}|dlt (status )?pending|(possible|suspected"
    r"|potential) dlt|(ends?|closes?) on \d.* (dlt|window)|too early to|provisional"
    r"|still (with)?in (the )?(window|follow)|awaiting (the )?(day|d|c2|end of) ?\d*"
    r"|not (yet )?final|so far|to be confirmed"
    rf"|{_WINDOW} (ends|closes|runs|continues|until)",
}
_WHOLE_CELLS = {
    Standing.NOT_DOSED: r"sf|untreated|failed|ineligible|(in )?screening|not (yet )?started"
    r"|planned.*|reserved|slot.*"
    r"|opens .*|not (yet )?open(ed)?|proposed|projected|scheduled|to be (dosed|enrolled|opened)"
    r"|withdr\w+ (consent )?(before|pre|prior to) ?(first )?(dos|treat)\w*",
    Standing.NOT_EVALUABLE: "ne|n e|excluded",
    Standing.PENDING: r"pending.*|awaiting.*|incomplete|not (yet )?(complete|assess|evaluat)e?d?"
    r"|tb[cd]|too early|(under|in) (review|observation|evaluation|assessment)|in window"
    r"|interim|preliminary",
    Standing.LEFT: r"(.* )?(withdr|discontinu|drop(ped)? ?out|lost to|terminat|off (study|treat))"
    r".*|died|death|dead|deceased|ltfu|stopped.*|removed.*",
    Standing.ONGOING: r"on ?going.*|active|(still )?on (study|treatment|trial|therapy)|continuing"
    r"|in (follow ?up|progress|treatment)|follow ?up|open",
    Standing.COMPLETE: r"(.* )?(?<!not )(?<!yet )(completed?|cleared|finished)( .*)?|(dlt )?"
    r"evalu(able|ated)|no dlts?|done|closed|ok|final|treated|dosed|enrolled|alive",
}
_NAMES_A_DLT = Stems(r"(dlt|dose limiting)$(?! (\w+ )?(window|period|eval|assess|observ|follow))")
_DENIAL = re.compile(
    r"\b(no|not|non|without|never|nor|free of|after|outside|(evalu|assess|observ|monitor|count"
    r"|follow|watch)\w+ for|if|replac\w+)( \w+){0,5} (dlt|dose limiting)"
    r"|\b(dlt|dose limiting toxicity) (\w+ ){0,2}(free|no|none|not|n|ruled out|excluded)\b"
)
_PHRASE_PATTERNS = {standing: Stems(phrases) for standing, phrases in _PHRASES.items()}
_CELL_PATTERNS = {standing: re.compile(cells) for standing, cells in _WHOLE_CELLS.items()}
_OF_THE_WINDOW = Stems(
    r"dlts?$|dose~limit|\w*evalua(ble|bility)|window|(observation|evaluation|assessment) period"
    r"|dose determining|stopping (criteri|rule)|qualif|in(sufficient|adequate) (expos|dos|treat)"
    r"|needs? replac|never .*dos(ed|ing)|(complian|adheren)\w+ [0-6]?\d percent"
    r"|(cycle 1|c1|follow up) (is )?(still )?(not|ongoing|in progress|incomplete)"
    r"|not (to be counted|started)|still (being |under )?(observ|follow)|only (one|1) (dose|infus)"
    r"|counts? (for|towards?|in|as)$|substitute|replacement (is )?(need|requir|to$)"
    r"|(drug|imp|treatment|dose) (was )?never|no (study )?(drug|imp|treatment) (was )?(giv|tak|rec)"
)
_SETTLED = Stems(
    r"(no|not|non|without|never|nor|free of)( \w+){0,5} (dlt|dose~limit)\w*$(?! (eval|window|per))"
    r"|dlt (\w+ ){0,2}(free|no|none|ruled out|excluded)$|complet|cleared|finished|passed|uneventful"
    r"|\A(dlt |fully )?evaluable( for dlts?)?\Z|(and|is|remains|still) (dlt )?evaluable|replaces"
    r"|replacement for|(after|outside|beyond|out of|post) (the )?(\w+ )?(window|period)"
)
_HEDGED = Stems(
    r"yet$|so far|to date|until|await|pending|will$|due$|expected"
    r"|(not|never) (complet|finish|clear)"
)
_OF_OTHER_THINGS = Stems("visit|appointment|husband|wife|spouse|mother|father|family")
_LEAVING = Stems(
    r"withdr|discontinu|off (study|trial|treat)|lost to|died|death|dropped out|came off"
    r"|(left|stopped) (the )?(study|trial|treat|drug|dos)"
)


def clauses_of(text: str) -> list[str]:
    return [words_of(clause) for clause in re.split(r"[;.] ", text[:300])]


def is_aside(clause: str) -> bool:
    """Is it about something other than the DLT, such as a scan or a relative?"""
    return "dlt" not in clause and bool(
        BACKGROUND.search(clause) or _OF_OTHER_THINGS.search(clause)
    )


def is_settled(clause: str) -> bool:
    """Does it say that all is in order, as `no DLT` and `completed the window` do?"""
    return bool(_SETTLED.search(clause)) and not _HEDGED.search(clause)


def unsettles(clause: str) -> bool:
    """Does it speak of a DLT, of evaluability or of the window, and not say that all is well?"""
    return bool(_OF_THE_WINDOW.search(clause)) and not is_settled(clause) and not is_aside(clause)


def tells_of_leaving(clause: str) -> bool:
    return bool(_LEAVING.search(clause)) and not (
        is_settled(clause) or _OF_OTHER_THINGS.search(clause)
    )


def stated_standing(text: str) -> Standing | None:
    """What a text says in so many words, so that it holds even within a comment."""
    words = words_of(text)
    for standing, phrases in _PHRASE_PATTERNS.items():
        if phrases.search(words):
            return standing
    clauses = clauses_of(text)
    affirmed = any(_NAMES_A_DLT.search(clause) and not _DENIAL.search(clause) for clause in clauses)
    return Standing.DLT if affirmed else None


def standing_of(text: str) -> Standing | None:
    """What a cell would mean in a column of status."""
    words = words_of(text)
    whole = (standing for standing, cells in _CELL_PATTERNS.items() if cells.fullmatch(words))
    return stated_standing(text) or next(whole, None)
