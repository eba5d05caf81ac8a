"""The types of [model] table: models, and designs that decide from counts.

To add one, write its module and name it here.
"""

from collections.abc import Container
from importlib import import_module
from typing import TYPE_CHECKING, Any

from dosefind.models.model import ModelTable

if TYPE_CHECKING:
    from dosefind.policies.with_efficacy import OwnPolicy

MODELS = {
    "crm": "dosefind.models.crm:CRM",
    "blrm": "dosefind.models.blrm:BLRM",
    "ordinal": "dosefind.models.ordinal:Ordinal",
    "beta": "dosefind.models.beta:Beta",
    "curves": "dosefind.models.curves:Curves",
    "combination": "dosefind.models.combination:Combination",
    "hierarchical": "dosefind.models.hierarchical:Hierarchical",
    "pocrm": "dosefind.models.pocrm:PartialOrderCRM",
    "efftox": "dosefind.models.efftox:EffTox",
    "boin": "dosefind.policies.boin:BOIN",
    "boin12": "dosefind.policies.boin12:BOIN12",
    "keyboard": "dosefind.policies.keyboard:Keyboard",
    "3+3": "dosefind.policies.three_plus_three:ThreePlusThree",
    "i3+3": "dosefind.policies.i3_plus_3:I3Plus3",
    "rolling-6": "dosefind.policies.rolling_six:RollingSix",
}
VARIANTS = {
    ("boin", "drug"): "dosefind.policies.combination_boin:CombinationBOIN",
    ("boin", "followup"): "dosefind.policies.tite_boin:TITEBOIN",
    ("boin", "backfill"): "dosefind.policies.boin:BFBOIN",
}
"""What a type stands for in a design that has such a table. The first that fits applies."""
RESPONSE_MODELS = {
    "crm": "dosefind.models.response.skeletons:Skeleton",
    "plateaus": "dosefind.models.response.skeletons:Plateaus",
    "umbrellas": "dosefind.models.response.skeletons:Umbrellas",
    "emax": "dosefind.models.response.emax:Emax",
}
"""The types of [[efficacy.model]] table."""
ARM_MODELS = {
    "crm": "dosefind.models.arms.crm:ArmsCRM",
    "blrm": "dosefind.models.arms.shift:ShiftBLRM",
    "hierarchical": "dosefind.models.arms.exchangeable:HierarchicalArms",
    "combination": "dosefind.models.arms.exchangeable:CombinationArms",
}
"""What a type stands for in a design with [[arm]] tables, which takes no other type."""
OWN_POLICIES = {"efftox": "dosefind.policies.efftox:EffToxPolicy"}
"""The models of toxicity and response together, each of which brings its own dose rules."""


def model_class(name: str, tables: Container[str] = ()) -> type[ModelTable]:
    """Imported on first use, so that a design pays only for its own models."""
    variants = (path for (kind, key), path in VARIANTS.items() if kind == name and key in tables)
    return _imported(next(variants, (ARM_MODELS if "arm" in tables else MODELS)[name]))


def response_model_class(name: str) -> type[ModelTable]:
    return _imported(RESPONSE_MODELS[name])


def own_policy(name: str) -> "type[OwnPolicy] | None":
    return _imported(OWN_POLICIES[name]) if name in OWN_POLICIES else None


def _imported(path: str) -> type[Any]:
    module, _, attribute = path.partition(":")
    found: type[Any] = getattr(import_module(module), attribute)
    return found
