"""The Design tab's dialog that writes a prior from clinical guesses."""

from typing import Any

from dosefind import calibrate
from dosefind.app.edits import Edit, typed_of, value_of
from dosefind.app.reply import Reply
from dosefind.app.request import Guesses, Request
from dosefind.core.errors import InputError, refuse
from dosefind.design.design import Design

SKELETONS = 3
_OUTLINE = ("doses", "unit", "target", "interval")


def suggest(request: Request, reply: Reply) -> None:
    """An edit that replaces the models. Those need not be sound: the doses may have changed."""
    written, guesses = request.draft.written or {}, request.guesses
    outline = {key: written[key] for key in _OUTLINE if key in written}
    if guesses.kind == "blrm":
        design = _blrm(outline, guesses)
    elif guesses.kind == "crm":
        design = calibrate.skeleton(design=outline, mtd_level=guesses.mtd_level).design
    else:
        design = calibrate.skeleton(design=outline, spread=SKELETONS).design
    reply.data(edits=[Edit("model", "value", typed_of(design.to_dict()["model"], False))])


def _blrm(outline: dict[str, Any], guesses: Guesses) -> Design:
    quantiles: dict[Any, Any] = {
        dose: [value_of(rate, "value") if rate.strip() else None for rate in rates]
        for dose, rates in guesses.rates
    }
    if len(quantiles) < len(guesses.rates):
        raise InputError("Both rows have the same dose. Choose a low dose and a high one.")
    result = calibrate.prior(quantiles, design=outline)
    refuse([warning.message for warning in result.warnings if warning.code == "poor-fit"])
    return result.design
