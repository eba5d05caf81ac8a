"""Other priors that a statistician might have written. Each model offers its own."""

from collections import defaultdict
from typing import Any

from dosefind.design.design import Design
from dosefind.design.registry import model_class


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
    return {name: each for name, each in shifted.items() if each != design.to_dict()}, skipped


def _tables(settings: dict[str, Any]) -> list[dict[str, Any]]:
    return settings["model"] if isinstance(settings["model"], list) else [settings["model"]]
