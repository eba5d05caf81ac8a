"""Which column holds what. A header that could be misread is refused, never guessed at."""

import re
from collections.abc import Mapping
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

from dosefind.core.errors import refuse
from dosefind.core.ladder import Drug
from dosefind.core.settings import show
from dosefind.design.columns import Columns
from dosefind.files.listings.cells import check_unit, fold, is_unit, unit_of

_WHO = "(patient|subject|subj|participant|pat|pt)"
_HOW_MANY = "(n|no|nr|num|number|count|total)(of)?"
_EVENT = "(dlt|tox|toxicity|doselimitingtoxicity)"
_EVENTS = "(dlts|toxicities|doselimitingtoxicities|events)"
_ANSWER = "(yn|yesno|fl|fn|flag|status)?"
_NAMES = {
    "patient": f"usubjid|{_WHO}(id|identifier|no|nr|num|number|code)?|id"
    "|uniquesubjectid(entifier)?",
    "cohort": "a?cohort(n|no|nr|num|number|id|label|name)?",
    "dlt": rf"(any|had|has|is)?{_EVENT}(occurred|observed|outcome)?{_ANSWER}\d?",
    "dlts": f"{_EVENTS}|({_HOW_MANY})?({_WHO}s?)?with({_EVENT}|{_EVENTS})"
    f"|{_HOW_MANY}({_EVENT}|{_EVENTS})|({_EVENT}|{_EVENTS})(n|count)",
    "patients": f"n|{_HOW_MANY}{_WHO}s?|{_WHO}s(n)?|{_WHO}count|samplesize|cohortsize"
    f"|({_HOW_MANY})?({_WHO}s)?evaluated|{_HOW_MANY}(dlt)?eval(uable)?({_WHO}s)?"
    f"|evaluable{_WHO}s|{_WHO}sevaluable",
    "treated": f"({_HOW_MANY})?({_WHO}s)?(treated|enrolled|dosed)",
    "pending": f"({_HOW_MANY})?({_WHO}s)?(pending|ongoing)",
    "evaluable": f"(is)?(dlt)?(evaluable|evaluability|eval|evl)(fordlts?)?{_ANSWER}",
    "not_evaluable": f"({_HOW_MANY})?(ne|(not|non|un|in)(dlt)?evaluable){_ANSWER}",
    "backfill": f"(is)?(backfill(ed)?|bf)({_WHO}|cohort)?{_ANSWER}",
    "followup": "(days?(of|in)?)?(followup|fu|fup|followed)(time)?(in)?(days?|weeks?|months?)?",
    "start_date": "trtsdtm?|tr01sdt|rfxstdtc|exstdtc|(treatment|trt|dosing)?start(date|dt)?"
    "|(dateof)?(first|1st)dose(date|dt)?|datefirstdose|dos(e|ing)date|c1d1(date)?",
    "dlt_date": "dlt(onset|start|st)?(date|dt|dtc|dtm)|date(of)?dlt(onset)?",
    "unit": "(dose)?units?|doseu|exdosu",
    "trial": "(trial|study)(id|name|no|number)?",
}
_DOSE = (
    r"(actual|assigned|planned|starting|ex)?dose(level|amount|given|received|assigned|[abpn\d])?"
)
_ANOTHER_THING = r"%|date|grade|term|type|desc|rate|day|week"
"""In brackets after DLT, these make it some other column."""

_RESEMBLES = {
    "evaluable": r"^(?!.*(eff|resp|pk|pd|recist|tumou?r|date|reason)).*(evalua?b|evlfl|evalfl)",
    "backfill": "backfill",
    "pending": "pending",
    "followup": "^(?!.*(date|dt|visit|status|lost)).*followup",
}
"""Left unread, a column in one of these roles would turn patients into a plain no."""

_PER_PATIENT = ("patient", "dlt", "evaluable", "followup", "start_date", "dlt_date")
_PER_GROUP = ("patients", "dlts", "pending")


class Wanted(NamedTuple):
    """What to look for, in a form that can be hashed."""

    drugs: tuple[Drug, ...]
    named: tuple[tuple[str, str], ...] = ()
    """(role, header) for each column that the design names."""
    ignore: tuple[str, ...] = ()
    history: bool = False
    timed: bool = False
    """Does the design use the days of follow-up?"""

    @classmethod
    def of(cls, drugs: tuple[Drug, ...], columns: Columns, timed: bool) -> "Wanted":
        if not columns.model_fields_set:
            return cls(drugs, timed=timed)
        named = [(role, header) for role in _NAMES if (header := getattr(columns, role, None))]
        doses, roles = columns.dose or {}, [dose_role(drug) for drug in drugs]
        if isinstance(doses, str):
            doses = {drugs[0].name if len(drugs) == 1 else "": doses}
        named += [(dose_role(Drug(name, ())), header) for name, header in doses.items()]
        if any(role.startswith("dose") and role not in roles for role, _ in named):
            form = ", ".join(f'{drug.name} = "..."' for drug in drugs)
            form = f"{{ {form} }}" if len(drugs) > 1 else '"..."'
            refuse([f"columns.dose: does not fit the design's drugs. Write dose = {form}."])
        return cls(drugs, tuple(named), tuple(map(fold, columns.ignore)), timed=timed)

    def fit(self, header: tuple[str, ...]) -> float:
        """The share of the essential columns that a row names."""
        found = _candidates(header, self)
        doses = sum(dose_role(drug) in found for drug in self.drugs)
        return (doses + ("dlt" in found or "dlts" in found)) / (len(self.drugs) + 1)


class Layout(NamedTuple):
    where: Mapping[str, int]
    """The column of each role. `patients` is there only with one row per cohort or dose."""
    unread: tuple[int, ...]
    units: Mapping[str, str]
    """The unit that a dose column's header states."""


def dose_role(drug: Drug) -> str:
    return f"dose {drug.name}".strip()


def key_of(header: str) -> str:
    """A header without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", fold(header).replace("#", "no").replace("%", "pct"))


def _split(header: str, drug: Drug) -> tuple[str, str]:
    """The key of a dose header, and its unit: `Dose (mg)`, `dose_mg`, `Dose in mg/kg`."""
    text = fold(header)
    for gap in re.finditer(r"[\s_,.(\[]+(in )?", text):
        unit = text[gap.end() :].strip(")]. ").replace("_", "/")
        if unit and (is_unit(unit) or unit_of(unit) == unit_of(drug.unit)):
            return key_of(text[: gap.start()]), unit
    return key_of(text), ""


@lru_cache(maxsize=1024)
def _role_of(header: str, drugs: tuple[Drug, ...]) -> str | None:
    if not header or len(header) > 100:
        return None
    for drug in drugs:
        name = re.escape(key_of(drug.name))
        pattern = f"(dose(of)?)?(drug)?{name}(dose)?" if name else _DOSE
        if len(drugs) == 1:
            pattern += f"|{_DOSE}"
        if re.fullmatch(pattern, _split(header, drug)[0]):
            return dose_role(drug)
    stem, _, aside = fold(header).replace("[", "(").partition("(")
    for key in dict.fromkeys((key_of(header), key_of(stem))):
        for role, pattern in _NAMES.items():
            if re.fullmatch(pattern, key):
                other = role in ("dlt", "dlts", "patients") and re.search(_ANOTHER_THING, aside)
                return None if other else role
    return None


def _candidates(header: tuple[str, ...], wanted: Wanted) -> dict[str, list[int]]:
    named = {fold(name): role for role, name in wanted.named}
    settled = set(named.values())
    settled |= {"dlt", "dlts"} if settled & {"dlt", "dlts"} else set()
    settled |= {"treated"} if "patients" in settled else set()
    found: dict[str, list[int]] = {}
    for index, text in enumerate(header):
        if (key := fold(text)) in named:
            found.setdefault(named[key], []).append(index)
        elif (
            key not in wanted.ignore
            and (role := _role_of(text, wanted.drugs))
            and role not in settled
        ):
            found.setdefault(role, []).append(index)
    if not wanted.history:
        found.pop("trial", None)
    return found


@lru_cache(maxsize=64)
def find_layout(header: tuple[str, ...], wanted: Wanted, place: str) -> Layout:
    found = _candidates(header, wanted)
    named = dict(wanted.named)
    problems = [
        f"no column {show(name)}, the design's {role}. The headers are {show(header)}."
        for role, name in wanted.named
        if role not in found
    ]
    problems += _choose_layout(found, header, named)
    for role, indices in found.items():
        if role == "patient":  # Any id will do; USUBJID is the one that is unique across sites.
            indices.sort(key=lambda i: (key_of(header[i]) != "usubjid", key_of(header[i]) == "id"))
        elif role == "cohort" or role.startswith("dose"):  # Pass over a coded twin.
            twin = r"a?cohort" if role == "cohort" else r".*level.*|dosen"
            indices[:] = [
                i for i in indices if not re.fullmatch(twin, key_of(header[i]))
            ] or indices
        if len(indices) > 1 and role != "patient":
            names = " and ".join(f"{show(header[i])} (column {i + 1})" for i in indices[:6])
            problems.append(f"{names} could each be {role}. Keep one, or {_naming(role)}.")
    essential = [*map(dose_role, wanted.drugs), "dlts" if "patients" in found else "dlt"]
    problems += [
        f"no column for {role} among the headers {show(header)}. "
        f"Head one {show(role.removeprefix('dose '))}, or {_naming(role)}."
        for role in essential + ["trial"] * wanted.history
        if role not in found and role not in named
    ]
    where = {role: indices[0] for role, indices in found.items()}
    unread = tuple(i for i, text in enumerate(header) if text and i not in where.values())
    absent = [r for r in _RESEMBLES if r not in where and (wanted.timed or r != "followup")]
    for text in (header[i] for i in unread if fold(header[i]) not in wanted.ignore):
        problems += [
            f"column {show(text)} looks like {role}, which changes the result. "
            f"Either {_naming(role)}, or add ignore = [{show(text)}] there."
            for role in absent
            if _resembles(key_of(text)[:100], role)
        ]
    units = {}
    for drug in wanted.drugs:
        if (role := dose_role(drug)) in where:
            units[role] = _split(header[where[role]][:100], drug)[1]
            try:
                check_unit(units[role], drug)
            except ValueError as error:
                problems.append(f"column {show(header[where[role]])} {error}")
    for role, pattern, fault in (
        ("followup", r"week|month|hour|year|\b(wks?|h)\b", "is not in days. Give it in days."),
        ("dlt", r"0 ?= ?y|1 ?= ?n", "codes a DLT as 0. Write yes and no instead."),
    ):
        if role in where and re.search(pattern, fold(header[where[role]])):
            problems.append(f"column {show(header[where[role]])} {fault}")
    refuse([f"{place}: {problem}" for problem in problems])
    return Layout(where, unread, units)


def _choose_layout(
    found: dict[str, list[int]], header: tuple[str, ...], named: Mapping[str, str]
) -> list[str]:
    """Keep the roles of one layout in `found`, and say what makes the choice unsafe."""
    problems = []
    treated = found.pop("treated", [])
    if "patient" in found and "dlts" not in found:
        treated = []  # A flag or a date beside each patient.
    counts = found.get("patients", []) + treated
    outcomes = sorted(found.get("dlt", []) + found.get("dlts", []))
    if counts and "patient" in found and "dlts" not in found and "patients" not in named:
        problems.append(
            f"{show(header[found['patient'][0]])} suggests one row per patient, but "
            f"{show(header[counts[0]])} a count of patients. Remove one of them, or list it in "
            "ignore = [...] under [columns] in the design."
        )
    grouped = bool(counts) or ("dlts" in found and "patient" not in found)
    if grouped:
        counts += [] if "patients" in named else found.get("evaluable", [])
        if treated == counts != [] and ("pending" in found or "not_evaluable" in found):
            problems.append(
                f"{show(header[treated[0]])} may include patients without an outcome. Count only "
                'those with a known outcome, in a column headed "patients".'
            )
        if not counts:
            problems.append(
                f"{show(header[outcomes[0]])} counts DLTs, but no column counts patients. Head "
                'one "patients"; or, with one row per patient, head the outcome "dlt".'
            )
    for role in _PER_PATIENT if grouped else _PER_GROUP[:2]:
        found.pop(role, None)
    if counts:
        found["patients"] = counts
    if outcomes:
        found["dlts" if counts else "dlt"] = outcomes
    return problems


def _resembles(key: str, role: str) -> bool:
    misspelt = key[:1] == role[0] and SequenceMatcher(None, key, role).ratio() > 0.85
    return misspelt or re.search(_RESEMBLES[role], key) is not None


def _naming(role: str) -> str:
    if role not in Columns.model_fields and not role.startswith("dose "):
        return "rename the others"
    return f'name it in the design: [columns] {role.replace(" ", ".", 1)} = "..."'
