"""The BLRM of one drug, borrowing from earlier trials. `sampled.density` has the equations."""

from collections.abc import Iterator
from typing import Literal

from dosefind.core.ladder import Ladder
from dosefind.core.settings import Share
from dosefind.models.model import Model, Statement, Variants
from dosefind.models.sampled.borrowing import EXCHANGEABLE, Curve, History, Tau, in_words
from dosefind.models.sampled.density import Part
from dosefind.models.sampled.model import Sampled
from dosefind.models.sampled.surface import Surface

SOURCE = (
    "Neuenschwander B, Roychoudhury S, Schmidli H (2016). Statistics in Biopharmaceutical Research "
    "8, 345-354."
)


class Hierarchical(Curve, Sampled):
    type: Literal["hierarchical"] = "hierarchical"
    history: History
    tau: Tau
    exchangeable: Share = EXCHANGEABLE

    def problems(self, ladder: Ladder) -> Iterator[tuple[str, str]]:
        if len(ladder.drugs) > 1:
            yield "type", '"hierarchical" is for one drug. For several, write type = "combination".'
        else:
            yield from super().problems(ladder)

    def expanded(self, ladder: Ladder) -> tuple[Model, ...]:
        return (self.with_defaults(EXCHANGEABLE),)

    def structure(self, ladder: Ladder) -> tuple[Surface, tuple[Part, ...]]:
        return Surface(references=(self.reference_dose,)), (self.part(""),)

    def prior_variants(self, target: float) -> Variants:
        return self.normal_variants() | self.borrowing_variants(self.has_others)

    def statement(self, ladder: Ladder) -> Statement:
        return Statement(
            title="Bayesian logistic regression model with borrowing from earlier trials",
            formula=f"logit p(d) = α + β × log(d / {ladder.label(self.reference_dose)})",
            prior="\n".join([*self.history_in_words(), in_words(self.part(""), "(α, log β)")]),
            source=SOURCE,
        )
