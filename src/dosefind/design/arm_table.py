"""One [[arm]] table: its doses, what it overrides, and how it depends on other arms."""

from collections.abc import Mapping
from itertools import product
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from dosefind.core.ladder import Drug, Ladder
from dosefind.core.settings import (
    MAX_DOSES,
    Listed,
    Number,
    Positive,
    Settings,
    Text,
    require,
    show,
)
from dosefind.design.columns import Values
from dosefind.design.faults import Faults
from dosefind.design.outline import Amounts, Doses
from dosefind.rules.across_arms import Behind

MAX_ARMS = 8
OVERRIDES = ("start", "cohort_size", "run_in", "limits", "stop")
"""Each takes the place of the design's own; in a table, key by key."""

_AS_LIST = BeforeValidator(lambda v: v if isinstance(v, list | tuple) else [v])


def _as_gates(value: object) -> object:
    each = value if isinstance(value, list | tuple) else [value]
    return [{"arm": one} if isinstance(one, str) else one for one in each]


class _Combinations(Settings):
    doses: Listed[
        Annotated[
            tuple[Number, ...],
            require(
                lambda v: any(v) and all(a == 0 or 1e-100 < a < 1e100 for a in v),
                "{} is not a dose. Write amounts, with 0 only for a drug that is not given.",
            ),
        ]
    ]


class _ByDrug(Settings):
    doses: Mapping[Text, Annotated[Amounts, _AS_LIST]]


class ArmTable(Settings):
    name: Annotated[
        Text,
        require(
            lambda v: v == v.strip() and 0 < len(v) <= 60 and not set(v) & set(":;=\n"),
            "{} cannot name an arm. Write up to 60 characters, without : ; = or outer spaces.",
        ),
    ]
    labels: Values = ()
    """What else a listing may call it."""
    doses: Any = None
    scale: Annotated[
        Listed[Annotated[Positive, require(lambda v: 1e-6 <= v <= 1e6, "{} is out of range.")]],
        _AS_LIST,
    ] = (1.0,)
    """What puts its amounts on the model's scale, for every drug or for each: 2 for twice a day."""
    behind: Annotated[
        tuple[Behind, ...], Field(max_length=MAX_ARMS), BeforeValidator(_as_gates)
    ] = ()
    as_intense_as: Annotated[tuple[Text, ...], Field(max_length=MAX_ARMS), _AS_LIST] = ()
    pace: Annotated[Positive, require(lambda v: 0.01 <= v <= 100, "{} is outside 0.01 to 100.")] = 1
    """In a simulation: how fast its patients come, beside those of other arms.
    It divides `accrual.gap`."""
    start: Any = None
    cohort_size: Any = None
    run_in: Any = None
    limits: dict[str, Any] | None = None
    stop: dict[str, Any] | None = None

    def ladder(self, trial: Ladder | None, unit: str, faults: Faults) -> Ladder | None:
        """`trial` holds the design's own doses, if it lists any."""
        if self.doses is None and trial:
            return trial
        if trial is None or len(trial.drugs) == 1:
            given = {} if self.doses is None else {"doses": self.doses}
            doses = faults.check(Doses, given | {"unit": unit}, "")
            return doses.ladder(faults) if doses else None
        listed = self._combinations(trial, faults)
        if not listed:
            return None
        drugs = []
        for drug, amounts in zip(trial.drugs, map(set, zip(*listed, strict=True)), strict=True):
            # The rules ask for the lowest dose of every drug, even of one that is never given.
            amounts |= set() if any(amounts) else {min(filter(None, drug.doses))}
            drugs.append(Drug(drug.name, tuple(sorted(amounts)), drug.unit))
        return Ladder(tuple(drugs), listed=frozenset(listed))

    def _combinations(self, trial: Ladder, faults: Faults) -> list[tuple[float, ...]]:
        names = [drug.name for drug in trial.drugs]
        if isinstance(self.doses, dict):
            if not (table := faults.check(_ByDrug, {"doses": self.doses}, "")):
                return []
            if unknown := [name for name in table.doses if name not in names]:
                faults.add("doses", f"no drug is named {show(unknown[0])}. Use {show(names)}.")
                return []
            each = (table.doses.get(drug.name, drug.doses) for drug in trial.drugs)
            found = [dose for dose, _ in zip(product(*each), range(MAX_DOSES + 2), strict=False)]
            found = [dose for dose in found if any(dose)]
        elif rows := faults.check(_Combinations, {"doses": self.doses}, ""):
            found = list(rows.doses)
        else:
            return []
        if not 0 < len(found) <= MAX_DOSES:
            faults.add("doses", f"an arm has 1 to {MAX_DOSES} combinations. List that many.")
        elif any(len(dose) != len(names) for dose in found):
            faults.add("doses", f"give each combination an amount for each of {show(names)}.")
        elif len(set(found)) < len(found):
            faults.add("doses", "a combination is listed twice. List each once.")
        else:
            return found
        return []

    def settings(self, shared: Mapping[str, Any], ladder: Ladder) -> dict[str, Any]:
        """As a design of this arm alone would be written."""
        found = dict(shared)
        if len(ladder.drugs) == 1:
            found["doses"] = list(ladder.drugs[0].doses)
        for key in OVERRIDES:
            if (own := getattr(self, key)) is not None:
                merges = key in ("limits", "stop") and isinstance(found.get(key), dict)
                found[key] = found[key] | own if merges else own
        return found
