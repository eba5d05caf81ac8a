"""The BLRM of two or more drugs, with or without earlier trials.

`sampled.surface` has the equations of the surface, and `sampled.density` those of the borrowing.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from dosefind.core.errors import ResultWarning
from dosefind.core.ladder import Ladder
from dosefind.core.settings import Text, show
from dosefind.core.wording import listed
from dosefind.models.hierarchical import SOURCE
from dosefind.models.model import Model, Statement, Variants
from dosefind.models.sampled.borrowing import EXCHANGEABLE, Curve, Eta, in_words
from dosefind.models.sampled.density import Part
from dosefind.models.sampled.model import Sampled
from dosefind.models.sampled.surface import Surface, Term

MAX_ROBUST = 5
"""Each part in which the trial may or may not be exchangeable doubles the work."""


class DrugCurve(Curve):
    name: Text


class Interaction(Eta):
    drugs: Annotated[tuple[Text, ...], Field(max_length=8)] | None = None
    """By default, the table stands for every pair of drugs, each with an η of its own."""
    form: Literal["saturating", "linear"] = "saturating"


class Combination(Sampled):
    type: Literal["combination"] = "combination"
    drug: Annotated[tuple[DrugCurve, ...], Field(max_length=8)]
    interaction: Annotated[
        tuple[Interaction, ...],
        Field(max_length=28),
        BeforeValidator(lambda v: [v] if isinstance(v, dict) else [] if v is False else v),
    ]

    def _curves(self, ladder: Ladder) -> list[DrugCurve]:
        names = [drug.name for drug in ladder.drugs]
        return sorted(self.drug, key=lambda curve: names.index(curve.name))

    def _interactions(self, ladder: Ladder) -> list[tuple[Term, Interaction]]:
        names = [drug.name for drug in ladder.drugs]
        return [
            (
                Term(
                    drugs=tuple(sorted(map(names.index, group))),
                    saturating=table.form == "saturating",
                ),
                table,
            )
            for table in self.interaction
            for group in ([table.drugs] if table.drugs else combinations(names, 2))
        ]

    def structure(self, ladder: Ladder) -> tuple[Surface, tuple[Part, ...]]:
        names, interactions = [drug.name for drug in ladder.drugs], self._interactions(ladder)
        curves = self._curves(ladder)
        parts = [curve.part(curve.name) for curve in curves]
        parts += [eta.part(" × ".join(names[i] for i in term.drugs)) for term, eta in interactions]
        references = tuple(curve.reference_dose for curve in curves)
        return Surface(references=references, terms=tuple(term for term, _ in interactions)), tuple(
            parts
        )

    def expanded(self, ladder: Ladder) -> tuple[Model, ...]:
        chances = self._default_chances(ladder) if self.history else {}
        tables = {
            key: tuple(table.with_defaults(chances.get(table, 1.0)) for table in getattr(self, key))
            for key in ("drug", "interaction")
        }
        return (self.model_copy(update=tables),)

    def _default_chances(self, ladder: Ladder) -> dict[Curve | Eta, float]:
        """`exchangeable` for the tables that state none, where it is not 1.

        If MAX_ROBUST has no room for all, those on which the history has data take it, drugs
        first. Every combination still has a drug whose curve can depart from the history.
        """
        curves = self._curves(ladder)
        tables: list[Curve | Eta] = [*curves, *(eta for _, eta in self._interactions(ladder))]
        room = MAX_ROBUST - sum(0 < table.exchangeable < 1 for table in tables)
        wanting = [table for table in tables if table.takes_default]
        if len(wanting) <= room:
            return dict.fromkeys(wanting, EXCHANGEABLE)
        informed = [tables[index] for index in sorted(self.hierarchy(ladder).informed)]
        chances: dict[Curve | Eta, float] = {}
        for table in dict.fromkeys(informed):
            if table.takes_default and tables.count(table) <= room:
                chances[table] = EXCHANGEABLE
                room -= tables.count(table)
        given = ladder.amounts > 0
        free = [c not in informed or chances.get(c, c.exchangeable) < 1 for c in curves]
        tied_to_history = given[~given[:, free].any(axis=1)].sum(axis=0)
        for curve, tied in zip(curves, tied_to_history, strict=True):
            if tied:
                chances[curve] = 0.0
        return chances

    def warnings(self, ladder: Ladder) -> Iterator[ResultWarning]:
        yield from super().warnings(ladder)
        for curve in self.drug:
            if curve.exchangeable == 0 and curve.takes_default:
                yield ResultWarning(
                    "history-unused",
                    f"Nothing is borrowed for {curve.name}: only {MAX_ROBUST} drugs and "
                    "interactions can have exchangeable between 0 and 1. State it for each drug.",
                )

    def problems(self, ladder: Ladder) -> Iterator[tuple[str, str]]:
        if len(ladder.drugs) < 2:
            yield "type", '"combination" needs a [[drug]] table for each of two or more drugs.'
            return
        found = [*self._name_problems(ladder), *super().problems(ladder)]
        yield from found or self._part_problems(ladder)

    def _name_problems(self, ladder: Ladder) -> Iterator[tuple[str, str]]:
        names, given = [drug.name for drug in ladder.drugs], [curve.name for curve in self.drug]
        if sorted(given) != sorted(names):
            yield (
                "drug",
                f"there are curves for {show(given)}, and the drugs are {show(names)}. Give one "
                "[[model.drug]] table for each drug, under the same name.",
            )
        for number, table in enumerate(self.interaction, 1):
            group = table.drugs
            if group is not None and not 1 < len(group) == len(set(group) & set(names)):
                yield (
                    f"interaction[{number}].drugs",
                    f"{show(group)} cannot interact. Name two or more of {show(names)}, once each.",
                )

    def _part_problems(self, ladder: Ladder) -> Iterator[tuple[str, str]]:
        hierarchy = self.hierarchy(ladder)
        groups = [term.drugs for term in hierarchy.surface.terms]
        if len(set(groups)) < len(groups):
            yield "interaction", "two tables cover the same drugs. Name the drugs of each, once."
        for index, part in enumerate(hierarchy.parts):
            if index in hierarchy.informed and not part.spread:
                yield (
                    "drug" if part.size == 2 else "interaction",
                    f"the history has data on {part.name}, which has no tau. Add tau, the prior of "
                    "its spread between trials.",
                )
        for key in ("drug", "interaction"):
            for number, table in enumerate(getattr(self, key), 1):
                stated = table.model_fields_set & {"exchangeable", "history_exchangeable"}
                if table.nonexchangeable and not stated and not (self.history and table.tau):
                    yield (
                        f"{key}[{number}]",
                        "nonexchangeable has no weight. Add one, such as exchangeable = 0.8.",
                    )
        if (robust := sum(0 < part.exchangeable < 1 for part in hierarchy.parts)) > MAX_ROBUST:
            yield (
                "drug",
                f"{robust} drugs and interactions have exchangeable between 0 and 1, and the limit "
                f"is {MAX_ROBUST}. Set it to 1 for the interactions.",
            )

    def prior_variants(self, target: float) -> Variants:
        """Each changes every drug and interaction that has the setting."""
        keys = {"drug", "interaction"}
        found: Variants = defaultdict(lambda: self.model_dump(include=keys, exclude_unset=True))
        for key in ("drug", "interaction"):
            for place, table in enumerate(getattr(self, key)):
                variants = table.normal_variants() | table.borrowing_variants(self.has_others)
                for name, changes in variants.items():
                    found[name][key][place].update(changes)
        return found

    def statement(self, ladder: Ladder) -> Statement:
        surface, parts = self.structure(ladder)
        drugs = len(ladder.drugs)
        formula = [
            f"logit p_{{{i}}} = α_{{{i}}} + β_{{{i}}} × log(d_{{{i}}} / "
            f"{f'{reference:.10g} {drug.unit}'.strip()})"
            for i, (drug, reference) in enumerate(
                zip(ladder.drugs, surface.references, strict=True), 1
            )
        ]
        formula.append("p_{0} = 1 − " + " ".join(f"(1 − p_{{{i + 1}}})" for i in range(drugs)))
        symbols = [f"For {part.name}: " + in_words(part, "(α, log β)") for part in parts[:drugs]]
        added, products = "", []
        for term, part in zip(surface.terms, parts[drugs:], strict=True):
            mark = "_{" + "".join(str(i + 1) for i in term.drugs) + "}"
            x = f"x{mark}"
            added += f" + η{mark} × " + (f"2{x} / (1 + {x})" if term.saturating else x)
            ratios = (f"(d_{{{i + 1}}} / {surface.references[i]:.10g})" for i in term.drugs)
            products.append(f"{x} = {' × '.join(ratios)}")
            symbols.append(f"For the interaction {part.name}: {in_words(part, 'η')}")
        numbered = listed(f"{i} is {drug.name}" for i, drug in enumerate(ladder.drugs, 1))
        return Statement(
            title="Bayesian logistic regression model for a drug combination",
            formula="\n".join([*formula, f"logit p = logit p_{{0}}{added}", *products]),
            prior="\n".join(
                [
                    f"Drug {numbered}. A drug at dose 0 causes no toxicity. The priors below are "
                    "independent of each other.",
                    *self.history_in_words(),
                    *symbols,
                ]
            ),
            source=SOURCE,
        )
