"""The roles that a column can have, and the headers that give it one with no question.

To add a role, list it here and in `design.columns.Columns`, and read it with `Listing.parse`.
These names are a convenience, not the safeguard: `unread` examines every other column.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from dosefind.core.ladder import Drug
from dosefind.files.listings.cells import fold, is_unit, unit_of


@dataclass(frozen=True, kw_only=True)
class Role:
    headers: str
    """A regular expression for a header without its case, spaces and punctuation."""
    layout: Literal["patient", "counts", "either"] = "patient"
    """Does it belong with one row per patient, or with counts by cohort?"""
    preferred: str = ""
    """The headers to take, where several fit."""


_WHO = "(patient|subject|subj|participant|pat|pt)"
_HOW_MANY = "(n|no|nr|num|number|count|total)(of)?"
_THOSE = f"({_HOW_MANY})?({_WHO}s?)?"
_DLT = "(dlt|doselimitingtoxicity)"
_EVENT = f"({_DLT}|tox|toxicity)"
_EVENTS = "(dlts|toxicities|doselimitingtoxicities|events)"
_ANSWER = "(yn|yesno|fl|fn|flag|status)?"
_WINDOW = "(dlt)?(observation|evaluation|assessment)?(period|window)"
_FIRST_CYCLE = f"((in|during|within)?(cycle1|c1|firstcycle)|(in|during|within)(the)?{_WINDOW})"
_FOLLOWED = "(followup|fu|fup|followed|observed|observation)"
_DATE = "(date|dt|dtc|dtm)"

ROLES = {
    "patient": Role(
        headers=f"usubjid|{_WHO}(id|identifier|no|nr|num|number|code)?|id"
        f"|uniquesubjectid(entifier)?|{_WHO}identifierforthestudy",
        preferred="usubjid|unique.*",
    ),
    "site": Role(headers="(study)?(site|centre|center)(id|no|number|name|code)?", layout="either"),
    "cohort": Role(
        headers="(a|dose)?cohort(n|no|nr|num|number|id|label|name)?",
        layout="either",
        preferred="a?cohort(n|no|nr|num|number|id)",
    ),
    "dlt": Role(
        headers=f"(did|has|was)?(the|there)?{_WHO}?(experience|have|any|had|has|is|experienced|adjudicated|confirmed|final|cycle1|c1)?a?"
        rf"{_EVENT}(occurred|observed|experienced|reported|outcome)?{_FIRST_CYCLE}?{_ANSWER}\d?",
        preferred=f".*{_DLT}.*",
    ),
    "dlts": Role(
        headers=f"({_EVENTS}|{_THOSE}with(a|any|1|atleast1)?({_EVENT}|{_EVENTS})"
        f"|{_HOW_MANY}({_EVENT}|{_EVENTS})|({_EVENT}|{_EVENTS})(count|(?=n)))"
        f"(observed)?{_FIRST_CYCLE}?(n|nn|npct|evaluable|patients)?",
        layout="counts",
        preferred=".*with.*",
    ),
    "patients": Role(
        headers=f"n|{_HOW_MANY}{_WHO}s?|{_WHO}s(n)?|{_WHO}count|samplesize|cohortsize"
        f"|{_THOSE}evaluated|{_HOW_MANY}(dlt)?eval(uable)?({_WHO}s)?(fordlts?)?"
        f"|(dlt)?evaluable({_WHO}s|n)|{_THOSE}{_WHO}s(dlt)?evaluable(fordlts?)?",
        layout="counts",
        preferred=".*eval.*",
    ),
    "treated": Role(
        headers=f"{_THOSE}(treated|enrolled|dosed)({_WHO}s|n)?",
        layout="counts",
        preferred=".*(treated|dosed).*",
    ),
    "pending": Role(headers=f"{_THOSE}(pending|ongoing|(still)?infollowup)", layout="either"),
    "evaluable": Role(
        headers=f"(is)?(dlt)?(evaluable|evaluability|eval|evl)(fordlts?)?{_ANSWER}",
    ),
    "not_evaluable": Role(
        headers=f"{_THOSE}(ne|(not|non|un|in)(dlt)?evaluable){_ANSWER}", layout="either"
    ),
    "complete": Role(headers=f"({_WINDOW}completed?|completed{_WINDOW}){_ANSWER}"),
    "dosed": Role(headers=f"(dosed|treated|saf|safety(population|set)){_ANSWER}"),
    "status": Role(headers=f"({_WHO}|study)?status"),
    "backfill": Role(headers=f"(is)?(backfill(ed)?|bf)({_WHO}|cohort)?{_ANSWER}", layout="either"),
    "part": Role(
        headers="(study|trial|a)?(part|phase)(name|label)?|(study|trial)stage",
        layout="either",
        preferred=".*part.*",
    ),
    "followup": Role(
        headers=f"(days?(of|in)?)?{_FOLLOWED}(time|duration)?(in)?(days?|weeks?|months?)?"
        "|daysonstudy",
        preferred=".*(follow|fu).*",
    ),
    "start_date": Role(
        headers="trtsdtm?|tr01sdt|rfxstdtc|exstdtc|(treatment|therapy|trt|dosing)?start(date|dt)?"
        "|(dateof)?(first|1st)(dose|treatment)(date|dt)?|datefirstdose|dos(e|ing)date|c1d1(date)?"
        "|cycle1day1(date)?",
    ),
    "last_date": Role(
        headers=f"(dateof)?last(assessment|contact|seen|followup|visit(?=d)|(?<=oflast)visit){_DATE}?|lastdate",
    ),
    "dlt_date": Role(headers=f"dlt(onset|start|st)?{_DATE}|date(of)?dlt(onset)?|onsetdate"),
    "dlt_term": Role(
        headers="dlt(term|preferredterm|description|desc|details?|type|event|decod)s?"
        "|(type|description|nature)ofdlts?",
        layout="either",
    ),
    "dlt_grade": Role(headers="dlt(ctcae)?(grade|gr|toxgr)|gradeofdlt"),
    "grade": Role(
        headers="(worst|max|maximum|highest)?((treatment|drug)?related)?"
        f"(ctcae|ae|trae|tox|toxicity)?(grade|toxgr){_FIRST_CYCLE}?",
        preferred=".*(related|trae).*",
    ),
    "moderates": Role(headers=f"{_THOSE}(with)?moderate(s|events?)?", layout="counts"),
    "response": Role(
        headers=f"(best)?(overall|objective|tumou?r)?respon(se|der){_ANSWER}|bor",
        preferred="best.*|bor",
    ),
    "reason": Role(
        headers="reason(for|if)?(ne|(not|non|un|in)evaluab(le|ility))"
        "|(ne|(not|non|un|in)evaluab(le|ility))reason"
    ),
    "unit": Role(headers="(dose)?units?|doseu|exdosu", layout="either", preferred=".*dos.*"),
    "trial": Role(headers="(trial|study)(id|name|no|number)?", layout="either"),
}

_DOSE = (
    r"(actual|assigned|planned|starting|administered|ex)?dose"
    r"(level|amount|given|received|assigned|administered|[abpn\d])?"
)
_ANOTHER_THING = r"^\W*%|date|grade|term|type|desc|rate|day(?!s? 1)|week"
"""In brackets after DLT, these make it some other column."""


def dose_role(drug: Drug) -> str:
    return f"dose {drug.name}".strip()


def key_of(header: str) -> str:
    """A header without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", fold(header).replace("#", "no").replace("%", "pct"))


def split_unit(header: str, drug: Drug) -> tuple[str, str]:
    """The key of a dose header, and its unit: `Dose (mg)`, `dose_mg`, `Dose in mg/kg`."""
    text = fold(header)[:100]
    for gap in re.finditer(r"[\s_,.(\[]+(in )?", text):
        unit = text[gap.end() :].strip(")]. ").replace("_", "/")
        if unit and (is_unit(unit) or unit_of(unit) == unit_of(drug.unit)):
            return key_of(text[: gap.start()]), unit
    return key_of(text), ""


@lru_cache(maxsize=1024)
def role_of(header: str, drugs: tuple[Drug, ...]) -> str | None:
    """The role that a header names, if any."""
    if not header or len(header) > 100:
        return None
    for drug in drugs:
        name = re.escape(key_of(drug.name))
        pattern = f"(dose(of)?)?(drug)?{name}(dose)?" if name else _DOSE
        if len(drugs) == 1:
            pattern += f"|{_DOSE}"
        if re.fullmatch(pattern, split_unit(header, drug)[0]):
            return dose_role(drug)
    stem, _, aside = fold(header).replace("[", "(").partition("(")
    for key in dict.fromkeys((key_of(header), key_of(stem))):
        for name, role in ROLES.items():
            if re.fullmatch(role.headers, key):
                counted = name in ("dlt", "dlts", "patients") and key != key_of(header)
                return None if counted and re.search(_ANOTHER_THING, aside) else name
    return None
