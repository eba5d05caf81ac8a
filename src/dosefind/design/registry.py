"""The types of [model] table: models, and designs that decide from counts.

To add one, write its module and name it here.
"""

from importlib import import_module

from dosefind.models.model import ModelTable

MODELS = {
    "crm": "dosefind.models.crm:CRM",
    "blrm": "dosefind.models.blrm:BLRM",
    "beta": "dosefind.models.beta:Beta",
    "curves": "dosefind.models.curves:Curves",
    "combination": "dosefind.models.combination:Combination",
    "hierarchical": "dosefind.models.hierarchical:Hierarchical",
    "pocrm": "dosefind.models.pocrm:PartialOrderCRM",
    "boin": "dosefind.policies.boin:BOIN",
    "keyboard": "dosefind.policies.keyboard:Keyboard",
    "3+3": "dosefind.policies.three_plus_three:ThreePlusThree",
}


def model_class(name: str) -> type[ModelTable]:
    """Imported on first use, so that a design pays only for its own models."""
    module, _, attribute = MODELS[name].partition(":")
    found: type[ModelTable] = getattr(import_module(module), attribute)
    return found
