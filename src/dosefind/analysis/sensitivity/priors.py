"""Other priors that a statistician might have written. Each model offers its own."""

from collections import defaultdict
from copy import deepcopy
from typing import Any

from dosefind.design.design import Design
from dosefind.design.efficacy import response_tables
from dosefind.design.registry import model_class, response_model_class


def shifted_priors(design: Design) -> tuple[dict[str, dict[str, Any]], list[str]]:
    """The design's settings under each variant, by name; and a sentence for each model with none.

    A variant changes all the models that offer one of that name, at once.
    """
    shifted: dict[str, dict[str, Any]] = defaultdict(design.to_dict)
    skipped = []
    for place, table in enumerate(_tables(design.to_dict())):
        model = model_class(table["type"], design.to_dict()).model_validate(table)
        variants = model.prior_variants(design.target)
        for name, changes in variants.items():
            _tables(shifted[name])[place] |= changes
        if not variants:
            skipped.append(
                f"Other priors for {model.name or model.type}: it offers none. To try one, write a "
                "design file and pass it to dosefind sensitivity with --other."
            )
    curves = response_tables(design.to_dict()) if design.response_models else []
    for place, table in enumerate(_listed(curves)):
        model = response_model_class(table["type"]).model_validate(table)
        for name, changes in model.prior_variants(design.target).items():
            efficacy = shifted[f"Response: {name[0].lower()}{name[1:]}"]["efficacy"]
            _listed(efficacy.setdefault("model", deepcopy(curves)))[place] |= changes
    return {name: each for name, each in shifted.items() if each != design.to_dict()}, skipped


def _tables(settings: dict[str, Any]) -> list[dict[str, Any]]:
    return _listed(settings["model"])


def _listed(tables: Any) -> list[dict[str, Any]]:
    return tables if isinstance(tables, list) else [tables]
