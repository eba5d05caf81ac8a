"""The Design tab's dialog that writes a prior from clinical guesses."""

from typing import Any

from dosefind import calibrate
from dosefind.app.edits import Edit
from dosefind.app.form import tables
from dosefind.app.reply import Reply
from dosefind.app.request import Guesses, Request
from dosefind.app.values import as_toml, value_of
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
    old, new = len(tables(written, "model")), tables(design.to_dict(), "model")
    edits = [Edit(f"model[{n}]", "remove") for n in range(old, len(new), -1)]
    for n, (_, table) in enumerate(new, 1):  # Each in the place of an old one, if there is one.
        toml = as_toml(table)
        edits.append(Edit(f"model[{n}]", "table", toml) if n <= old else Edit("model", "add", toml))
    reply.data(edits=edits)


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
