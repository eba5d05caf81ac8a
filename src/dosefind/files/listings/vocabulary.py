"""What headers and cells speak of, when they are not ones that the reader knows by name."""

import re
from enum import Enum
from functools import lru_cache

from dosefind.files.listings.cells import fold


@lru_cache(maxsize=4096)
def words_of(text: str) -> str:
    """`DoseGiven_mg` as `dose given mg`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", " ", text[:300])
    return re.sub(r"[\W_]+", " ", fold(spaced).replace("%", " percent ")).strip()


def _stems(stems: str) -> re.Pattern[str]:
    """Finds a word that begins with one of these. `$` ends a word, and `~` is an optional space."""
    return re.compile(r"\b(?:" + stems.replace("$", r"\b").replace("~", " ?") + ")")


DLT = _stems(r"\w*dlt|dose~limit|dosislimit|tdl$")
OF_THE_WINDOW = re.compile("eval|evl|assess|compl|clear|clos|pass|finish|review|window|period")
"""Beside DLT, these make a header one of follow-up or evaluability, and not of the outcome."""
BACKGROUND = _stems(
    "age$|agegr|ageu$|sex|gender|race|ethnic|birth|brth|dob$|initials|site|cent(er|re)|hospital"
    "|country|region|investigator$|physician|prior|previous|histor|baseline|concomitant|con~med"
    "|smok|tobacco|alcohol|weight|height|bmi|bsa|body|ecog|performance|karnofsky|tumou?r|cancer"
    "|diagnos|histolog|disease|indication|metasta|mets$|mutat|biomarker|marital|menopaus|insur"
    "|consent|icf|rfic|screen(ing|ed) (date|on)|date of screening|pk|pharmaco|biops|sampl|respon"
    "|recist|bor$|efficacy|eff~fl|scan|imaging|lesion|sae|serious|adverse|t?e?aes?$|quer(y|ies)"
    "|entered|entry|sdv|monitor|blood|lab|ecg|qtc|allerg|comorbid|diabet|hypertens|pregnan"
    "|employ|lines?$|surgery|radiother|premed|batch|lot$|kit$|creatinin|bilirubin|alt$|ast$"
    "|h(a?e)?moglobin|platelet|neutrophil|albumin|signed|tnm|ajcc|figo"
)
"""Headers of what cannot change a count: who the patient is, and what else was measured."""
DECISIVE = _stems("withdr|replac|screen(ing)?~fail|discont|days? (since|from) (first|c1|start)")
"""With these, or a DLT, even a header such as `Consent withdrawn` is no background."""
COMMENT = _stems("comment|notes?$|remark|narrative|free~text|bemerk|kommentar")

OUTCOME = _stems("tox(?!.*(gr|term))|adjudic|outcome|src$|committee|verdict|limiting")
GRADE = _stems(r"\w*toxgr|grade|ctcae|severity|g[1-5]$|worst|max")
REQUIRED = _stems(
    r"\w*eval|\w*evl|assessable|\w*compl(et|fl)|finish|clear|closed|passed|reached|elapsed|final"
    r"|dosed|treated|receiv|administ|given|took|taken|started|exposed|saf~fl|safety|protocol"
    r"|pp\w*fl|dds|determining|analys|population|includ|count(s|ed)$|eligib|valid|sufficient"
    "|adequate|confirmed|auswertbar|observ|window|period"
)
"""Headers of flags that must be yes for a patient to count as free of DLT."""
EXCLUDING = _stems(
    r"not$|non|un(eval|treat|dos)|in(eval|compl|elig|suff)|ne$|never|pending|ongoing|await|open$"
    "|still|in~(follow|window|progress|observ|dlt)|under|withdr|replac|exclu|discont|drop|fail"
    "|lost|early|off$|delet|void|cancel|duplicate|censor|missed|reduc|modif|interrupt|back~fill"
    "|struck|outstanding|remaining"
)
"""Headers of flags that must be no."""
STATUS = re.compile(
    r"((patient|subject|participant|pt|study|trial|treatment|current|enroll?ment|evaluation|review"
    r"|follow up|cycle|window|period|observation|assessment|cohort|end of|eos|eot|on|dlt|\d) ?)*"
    r"(status|statut|estado|state|disposition|stt)( \w+)?|dsdecod|dsterm|dcs?t?reas|.*\breason\b.*"
)
DOSE = _stems(r"(ex|a|cum)?dos(e|is|age|ing|$)|amount|strength|level$|dl$|administered")
EXPOSURE = _stems(
    "complian|adheren|intensity|rdi$|doses$|percent.*dos|dos.*percent|cum.*dos|dosing days"
    "|days (dosed|of dosing)|tablets|capsules|infusions|cycles"
)
CODE = _stems(r"level|dl$|code|index|step|rank|group|dosen$|trt\w*n$|no$|number")
SCHEDULE_HEADER = _stems(
    r"schedul|regimen|freq|\w*dosfrq|interval|route|exroute|formulation|schema"
)
ARM_HEADER = _stems(
    r"(act)?arm|part$|apart|phase|stud(y|yid)( id| name| no| number)?\Z|trial\Z|substudy|module"
    r"|strat(um|a)|group|grp|track|treatment\Z|trt(\d\d)?[ap]?$|drug\Z|agent|combin|combo|partner"
    r"|mono|fed$|fast(ed|ing)|food|bras$|cohort type|protocol( id| no| number)?\Z"
)
TIME = _stems(
    r"days?$|\w*dur|weeks?$|wks?$|months?$|hours?$|time|follow|fup?$|observ|exposure|elapsed"
    r"|on~study|ady$|tage$|jours$|dias$"
)
END_DATE = _stems(
    r"last|latest|end|off$|stop|discont|withdr|death|dth|cut|dco|extract|snapshot|as~of|until"
    r"|through|assess|review|follow|eo[st]|trtedt|lst|rf\w*endtc|complet"
)
VISIT = _stems(r"a?visit|week|cycle|time~point|day$|folder|instance|event name|assessment")
IDENTIFIER = _stems(r"\w*id$|no$|nr$|num|code$|record|mrn|subj|patient|participant|case|ref")
RUNNING = _stems("cum|running|to~date|so~far|accumul|kumul")

_SCHEDULES = {
    "once daily": r"q ?d|o ?d|q24h|once (a |per )?da(il)?y|(?<!twice )(?<!times )daily|1x daily",
    "twice daily": r"b ?i ?d|bd|q12h|twice (a |per )?da(il)?y|2x daily",
    "three times daily": r"t ?i ?d|tds|q8h",
    "weekly": r"q1?w|(once )?weekly",
}
_OTHER_SCHEDULE = _stems(
    r"q\d+[hdw]$|q[io]d$|[bt]iw$|(twice|bi)~weekly|every (other|\d+) \w+|continuous|intermittent"
    r"|\d+ ?(d|days?|w|weeks?)? ?on \d+ ?(d|days?|w|weeks?)? ?off"
)
_ARM = _stems(
    r"(arm|part|schedule|regimen|module) ([a-z]|\d+[a-z]?|i+)$|mono(therapy)?$|combination$|combo$"
    "|single agent|fed$|fasted$|placebo$"
)


@lru_cache(maxsize=4096)
def arm_of(text: str) -> str:
    """The arm, part or schedule that a cell names, in one spelling. Blank if it names none."""
    words = words_of(text).replace("total daily", "")
    found = [match[0] for match in _ARM.finditer(words)]
    if other := _OTHER_SCHEDULE.search(words):
        return " ".join([*found, other[0]])
    found += [name for name, forms in _SCHEDULES.items() if re.search(rf"\b({forms})\b", words)]
    return " ".join(found)


class Standing(Enum):
    """What a cell says of a patient's place in the trial."""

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
    Standing.NOT_DOSED: r"screen(ing)?~fail|failed screening|(not|never) (yet )?(been )?"
    r"(dosed|treated(?! with| for))|(never|not) (receive|start|t[ao]k|took)\w* (any )?(study )?"
    r"(drug|treatment|dos)|(before|prior to) (the )?(first dose|dosing|c1d1)\Z",
    Standing.NOT_EVALUABLE: r"(?<!response )(?<!pk )(?<!recist )(not |non~|un|in)(dlt )?"
    rf"(evaluable|assessable)${_OF_SOMETHING_ELSE}|replaced(\Z| by (pt|pat|subj|\w*\d))"
    r"|excluded from (the )?(dlt|dose)|entered in error|duplicate (entry|row|record|of)",
    Standing.PENDING: rf"(still |currently |remains |\A)(with)?in (the )?{_WINDOW}"
    rf"|{_WINDOW} (is )?(still )?(ongoing|open|pending|incomplete|not (yet )?(complete|over|fin))"
    rf"|(not|never) (yet )?complete\w* (the )?{_WINDOW}|dlt (status )?pending|(possible|suspected"
    r"|potential) dlt",
}
_WHOLE_CELLS = {
    Standing.NOT_DOSED: r"sf|untreated|(in )?screening|not (yet )?started|planned|reserved|slot.*"
    r"|withdr\w+ (consent )?(before|pre|prior to) ?(first )?(dos|treat)\w*",
    Standing.NOT_EVALUABLE: "ne|n e|excluded|nicht auswertbar|no evaluable|non évaluable",
    Standing.PENDING: r"pending.*|awaiting.*|incomplete|not (yet )?(complete|assess|evaluat)e?d?"
    r"|tb[cd]|too early|(under|in) (review|observation|evaluation|assessment)|in window",
    Standing.LEFT: r"(.* )?(withdr|discontinu|drop(ped)? ?out|lost to|terminat|off (study|treat))"
    r".*|died|death|dead|deceased|ltfu|stopped.*|removed.*",
    Standing.ONGOING: r"on ?going.*|active|(still )?on (study|treatment|trial|therapy)|continuing"
    r"|in (follow ?up|progress|treatment)|follow ?up|open",
    Standing.COMPLETE: r"(.* )?(?<!not )(?<!yet )(completed?|cleared|finished)( .*)?|(dlt )?"
    r"evalu(able|ated)|no dlts?|done|ok|final|treated|dosed|enrolled|alive",
}
_NAMES_A_DLT = _stems(r"(dlt|dose limiting)$(?! (\w+ )?(window|period|eval|assess|observ|follow))")
_DENIAL = _stems("no$|not$|non$|without|free$|never|nor$|after|outside|for dlt|replac")
_PHRASE_PATTERNS = {standing: _stems(phrases) for standing, phrases in _PHRASES.items()}
_CELL_PATTERNS = {standing: re.compile(cells) for standing, cells in _WHOLE_CELLS.items()}


def stated_standing(text: str) -> Standing | None:
    """What a text says in so many words, so that it holds even within a comment."""
    words = words_of(text)
    for standing, phrases in _PHRASE_PATTERNS.items():
        if phrases.search(words):
            return standing
    return Standing.DLT if _NAMES_A_DLT.search(words) and not _DENIAL.search(words) else None


def standing_of(text: str) -> Standing | None:
    """What a cell would mean in a column of status."""
    words = words_of(text)
    whole = (standing for standing, cells in _CELL_PATTERNS.items() if cells.fullmatch(words))
    return stated_standing(text) or next(whole, None)
