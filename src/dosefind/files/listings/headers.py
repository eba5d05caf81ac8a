"""Which column has which role. A column that loses to a rival must then agree with it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from dosefind.core.errors import InputError
from dosefind.core.ladder import Drug
from dosefind.design.columns import Columns
from dosefind.files.listings.cells import Marks, fold, unit_of
from dosefind.files.listings.labels import are_doses
from dosefind.files.listings.roles import ROLES, dose_role, key_of, role_of, split_unit
from dosefind.files.listings.vocabulary import ARM_HEADER, BACKGROUND, DOSE, RUNNING, words_of

RATIO = re.compile(r"(\d+) ?(?:/|of|out of) ?(\d+)(?= *\(|$)")
"""DLTs and patients in one cell, as in `1/6` or `1/6 (17%)`."""


@dataclass(frozen=True, kw_only=True)
class Wanted:
    """What to look for in a table."""

    drugs: tuple[Drug, ...]
    settings: Columns = field(default_factory=Columns)
    history: bool = False
    """Is it a file of earlier trials, which needs a `trial` column and has no settings?"""
    has_events: bool = False
    """Do the outcomes come from a second file?"""
    grades: bool = False
    """Does the design count moderate events? If not, a column of grades is passed over."""
    window: float | None = None
    """The days within which an event counts, if the design says."""
    responses: bool = False
    """Does the design use responses? If not, they are read only as far as they are clear."""
    parts: bool = False
    """Are expansion patients told from the others? If not, to mark any is a question."""

    @cached_property
    def named(self) -> dict[str, str]:
        """The header of each role that the design names."""
        named = {role: header for role in ROLES if (header := getattr(self.settings, role, None))}
        doses = self.settings.dose or {}
        if isinstance(doses, str):
            doses = {self.drugs[0].name if len(self.drugs) == 1 else "": doses}
        if doses.keys() - {drug.name for drug in self.drugs}:
            form = ", ".join(f'{drug.name} = "..."' for drug in self.drugs)
            form = f"{{ {form} }}" if len(self.drugs) > 1 else '"..."'
            raise InputError(f"columns.dose: does not fit the design's drugs. Write dose = {form}.")
        return named | {dose_role(Drug(name, ())): header for name, header in doses.items()}

    @cached_property
    def ignored(self) -> frozenset[str]:
        return frozenset(map(fold, (*self.settings.ignore, *self.settings.for_evidence)))

    @cached_property
    def dose_roles(self) -> list[str]:
        return [dose_role(drug) for drug in self.drugs]

    def candidates(self, header: Sequence[str]) -> dict[str, list[int]]:
        """The columns whose headers name each role, the best first."""
        named = {fold(name): role for role, name in self.named.items()}
        settled = set(self.named)
        settled |= {"dlt", "dlts"} if settled & {"dlt", "dlts"} else set()
        settled |= set() if self.history else {"trial"}
        settled |= set() if self.grades else {"grade", "moderates"}
        settled |= set() if self.parts else {"part"}
        found: dict[str, list[int]] = {}
        for index, text in enumerate(header):
            role = named.get(fold(text))
            if role is None and fold(text) not in self.ignored:
                role = role_of(text, self.drugs)
                role = None if role in settled else role
            if role:
                found.setdefault(role, []).append(index)
        for role, indices in found.items():
            indices.sort(key=lambda index: self._rank(role, header[index]))
        return found

    def fit(self, header: Sequence[str]) -> float:
        """The share of the essential columns that a row names."""
        found = self.candidates(header)
        if self.has_events:
            return float("patient" in found)
        doses = sum(role in found for role in self.dose_roles)
        return (doses + ("dlt" in found or "dlts" in found)) / (len(self.drugs) + 1)

    def _rank(self, role: str, header: str) -> tuple[bool, ...]:
        key = key_of(header)
        if role in ROLES:
            running = RUNNING.search(words_of(header)) is not None
            return running, not re.fullmatch(ROLES[role].preferred, key), key == "id"
        drug = self.drugs[self.dose_roles.index(role)]
        unit = unit_of(split_unit(header, drug)[1])
        other_unit = bool(unit and drug.unit) and unit != unit_of(drug.unit)
        return other_unit, not unit and bool(re.search("level|^dosen$", key))


def assign_roles(
    header: Sequence[str], columns: Sequence[Sequence[str]], wanted: Wanted
) -> dict[str, int]:
    """The column of each role. It has `dlts` with counts by cohort, and `dlt` otherwise."""
    found = wanted.candidates(header)
    outcomes = found.pop("dlt", []) + (counted := found.pop("dlts", []))
    if _has_counts(found, outcomes, bool(counted), columns, wanted.named):
        layout, outcomes = "counts", list(dict.fromkeys(counted + outcomes))
        if "patients" not in wanted.named and "evaluable" in found:
            found["patients"] = found["evaluable"] + found.get("patients", [])
        if len(found.get("patients", ())) > 1:  # N beside Evaluable counts everyone.
            everyone = [i for i in found["patients"][1:] if "eval" not in key_of(header[i])]
            found["treated"] = found.get("treated", []) + everyone
    else:
        layout = "patient"
        flags = [i for i in found.get("treated", ()) if "enrol" not in key_of(header[i])]
        found.setdefault("dosed", [i for i in flags if max(map(len, columns[i]), default=0) < 6])
    found["dlts" if layout == "counts" else "dlt"] = outcomes
    where = {
        role: indices[0]
        for role, indices in found.items()
        if indices and (role not in ROLES or ROLES[role].layout in (layout, "either"))
    }
    if len(wanted.drugs) == 1 and not wanted.named.keys() & set(wanted.dose_roles):
        _take_dose_from_a_label(where, header, columns, wanted)
    return where


def _has_counts(
    found: Mapping[str, list[int]],
    outcomes: list[int],
    plural: bool,
    columns: Sequence[Sequence[str]],
    named: Mapping[str, str],
) -> bool:
    """Does a row hold a cohort? The values decide, since `Treated` heads both counts and flags."""

    def counts(role: str) -> bool:
        values = (text for index in found.get(role, ()) for text in set(columns[index]))
        return any(text.isdecimal() and text not in ("0", "1") for text in values)

    if named.keys() & {"patients", "treated"}:
        return True
    if "patient" in found:
        return plural and ("patients" in found or counts("treated") or counts("evaluable"))
    values = {text for index in outcomes[:1] for text in columns[index]} - {""}
    if values and not any(text[0].isdigit() or text[0] == "#" for text in values):
        return False
    ratios = any(map(RATIO.match, values))
    return plural or ratios or "patients" in found or counts("treated") or counts("evaluable")


def _take_dose_from_a_label(
    where: dict[str, int], header: Sequence[str], columns: Sequence[Sequence[str]], wanted: Wanted
) -> None:
    """Where no column of amounts is named, take a treatment label such as `ZX-101 20 mg QD`."""
    drug, role = wanted.drugs[0], wanted.dose_roles[0]
    if role in where and not (
        "level" in key_of(header[where[role]]) and not split_unit(header[where[role]], drug)[1]
    ):
        return
    labels = [
        index
        for index, words in enumerate(map(words_of, header))
        if (ARM_HEADER.search(words) or DOSE.search(words) or index == where.get("cohort"))
        and not BACKGROUND.search(words)
        and fold(header[index]) not in wanted.ignored
        and are_doses(set(columns[index]), drug, Marks(), split_unit(header[index], drug)[1])
    ]
    if labels and where.get(role) not in labels:
        where[role] = min(labels, key=lambda index: index == where.get("cohort"))
