"""A setting's title and value as a committee reads them, for amendments and the appendix."""

from collections.abc import Mapping
from typing import Any

from dosefind.core.settings import Settings
from dosefind.core.wording import count, listed, setting
from dosefind.design.design import Design
from dosefind.design.in_force import entries_of
from dosefind.rules.cohorts import SizeRule, Titration, moderate_events
from dosefind.rules.efficacy import Utility
from dosefind.rules.expansion import Toxicity
from dosefind.rules.max_fold import Fold
from dosefind.rules.safety import ModerateLimit
from dosefind.rules.stopping import Enough, TooToxic

_TITLES = {
    "start": "starting dose",
    "run_in": "run-in",
    "target": "target DLT rate",
    "interval": "target interval",
    "followup": "follow-up",
    "window": "DLT window",
    "response_window": "time until a response is known",
    "gap": "mean time between arrivals",
    "when_closed": "a patient with no place",
    "not_evaluable": "patients who are not evaluable",
    "dropout": "patients who go off study",
    "onset": "onset of DLTs",
    "late_share": "DLTs in the second half of the window",
    "mean": "prior mean",
    "sd": "prior standard deviation",
    "variance": "prior variance",
    "corr": "prior correlation",
    "tau": "spread between trials",
    "log_sd": "standard deviation of its log",
    "exchangeable": "prior probability of being exchangeable",
    "history_exchangeable": "prior probability that an earlier trial is exchangeable",
    "nonexchangeable": "if not exchangeable",
    "elicited": "elicited quantiles",
    "estimate": "estimate of the DLT rate",
    "enough": "stop early with at least",
    "too_toxic": "stop if the lowest dose is too toxic",
    "max_patients": "maximum sample size",
    "toxicity": "toxicity boundary",
    "resumed": "doses resumed after a review",
    "p_saf": "highest DLT rate that is too low",
    "p_tox": "lowest DLT rate that is too high",
    "bound_mtd": "bound on the MTD's estimate",
    "stay_on_1_of_3": "stay after 1 DLT in 3",
    "n_star": "patients before a lower dose is preferred",
    "n_explore": "patients before an untried dose is explored",
    "deescalation": "de-escalation",
    "expand_top": "expand the highest dose",
    "one_sided": "one-sided",
}
"""For keys whose own table gives them no title, or one that reads well only in a form."""
_RATES = {"at_least", "futile", "not_evaluable", "dropout", "late_share", "p_saf", "p_tox"}
_RATES |= {"weight", "exchangeable", "history_exchangeable"}
_DAYS = {"window", "response_window", "gap"}
_COUNTS = {"max_patients": "patient", "cohort_size": "patient", "min_complete": "outcome"}
_COUNTS |= {"max_step_up": "level", "max_step_down": "level"}
_CUTOFFS = {
    "overdose": "a dose is barred if P(overdosing) exceeds {}",
    "eliminate": "a dose is barred if, on its own outcomes, P(overdosing) exceeds {}",
    "hold_above": "no rise while P(overdosing) at the current dose is {} or more",
}
_CHOICES = {
    "rule": {
        "closest": "the estimate nearest the target",
        "interval": "the highest probability of the target interval",
        "highest": "the highest dose allowed",
        "loss": "the least expected loss",
        "utility": "the highest utility",
    },
    "estimate": {"mean": "posterior mean", "median": "posterior median", "plugin": "plug-in"},
    "combine": {
        "average": "average by posterior weight",
        "select": "use the most probable",
        "prior": "average by prior weight",
    },
    "final": {
        "tried": "doses that were given and are not barred",
        "any": "all doses that are not barred",
        "next": "doses that a next cohort could have had",
    },
    "relative_to": {"current": "the current dose", "highest": "the highest dose given"},
    "arrivals": {"poisson": "at random (Poisson)", "fixed": "evenly", "uniform": "uniform gaps"},
    "when_closed": {"wait": "waits", "lost": "is lost"},
    "type": {
        "crm": "CRM",
        "blrm": "BLRM",
        "ordinal": "ordinal BLRM",
        "hierarchical": "hierarchical BLRM",
        "combination": "combination BLRM",
        "pocrm": "partial-order CRM",
        "beta": "independent Beta priors",
        "curves": "a set of curves",
        "boin": "BOIN",
        "boin12": "BOIN12",
        "keyboard": "Keyboard",
        "rolling-6": "rolling six",
        "efftox": "EffTox",
        "emax": "Emax",
    },
}


def title_of(table: Settings | None, key: str) -> str:
    """That of the key's rule, or else of its field, or else the key as words."""
    field = type(table).model_fields[key] if table else None
    rules = [each for each in field.metadata if isinstance(each, type)] if field else []
    title: str = next((getattr(rule, "title", "") for rule in rules), "")
    title = title or _TITLES.get(key) or (field and field.title) or key.replace("_", " ")
    return title[0].lower() + title[1:] if title[1:2].islower() else title


def words_of(key: str, value: Any, design: Design) -> str:
    """`key` is as in `limits.overdose`, and `value` is the checked one."""
    name, ladder = key.rpartition(".")[2], design.ladder
    if value is True:
        return "on"
    if value is None or value is False or value == ():
        return "off"
    if isinstance(value, Settings):
        return _of_table(value, design)
    if isinstance(value, str):
        return _CHOICES.get(name, {}).get(value, value)
    if isinstance(value, Mapping):
        return "; ".join(f"{k}: {words_of(key, v, design)}" for k, v in sorted(value.items()))
    if key == "start":
        return ladder.label(design.start)
    if key == "interval":
        return " to ".join(map(setting, value))
    if key == "expansion.doses" and design.expansion:
        return design.expansion.doses_in_words(ladder)
    if key == "expansion.resumed":
        return listed(map(ladder.label, value))
    if isinstance(value, tuple | list):
        joint = "; " if isinstance(value[0], Settings | tuple | list) else ", "
        joint = "; or " if name == "enough" else joint
        return joint.join(words_of(key, each, design) for each in value)
    return _of_number(name, value, design)


def _of_number(name: str, value: float, design: Design) -> str:
    if name == "target":
        return design.plan.target_in_words
    if name in _CUTOFFS:
        return _CUTOFFS[name].format(setting(value))
    if name in _RATES:
        return setting(float(f"{value:.4g}"))
    if name in _DAYS:
        return f"{value:g} day{'' if value == 1 else 's'}"
    if name in _COUNTS:
        return count(int(value), _COUNTS[name])
    if name == "run_in":
        return f"cohorts of {value} until the first DLT"
    if name == "reference_dose" and len(design.ladder.drugs) == 1:
        return design.ladder.drugs[0].label(value)
    return f"{value:.4g}" if abs(value) < 1000 else f"{value:.10g}"


def _of_table(table: Settings, design: Design) -> str:
    plan, ladder = design.plan, design.ladder
    match table:
        case SizeRule():
            return f"{count(table.size, 'patient')} {table.condition(ladder)}".strip()
        case Titration():
            return f"cohorts of {table.size} until {table.ending(ladder)}"
        case Fold():
            return _of_fold(table, design)
        case Enough():
            return table.needed(plan)
        case TooToxic():
            rate = plan.rate_in_words(table.cut(plan))
            return f"if P(its DLT rate is above {rate}) exceeds {setting(table.probability)}"
        case ModerateLimit():
            return (
                "a dose is barred if P(the rate of moderate events and DLTs is above "
                f"{setting(table.above)}) exceeds {setting(table.probability)}"
            )
        case Toxicity():
            return (
                f"a chance of at most {setting(table.false_stop)} of a pause if the DLT rate is "
                f"{plan.rate_in_words(table.acceptable or plan.target)}"
            )
        case Utility():
            return (
                f"{table.response:g} for a response alone, {table.both:g} for one with a DLT, "
                f"{table.neither:g} for neither, and {table.dlt:g} for a DLT alone"
            )
    entries = entries_of(table, design).items()
    return ", ".join(
        f"{title_of(table, key)} {words_of(key, value, design)}"
        for key, value in entries
        if value is not False
    )


def _of_fold(rule: Fold, design: Design) -> str:
    drug = next(each for each in design.ladder.drugs if rule.drug in (None, each.name))
    when = [f"from {drug.label(rule.from_dose)}"] if rule.from_dose else []
    when += [f"after {count(rule.from_dlts, 'DLT')}"] if rule.from_dlts else []
    when += [f"after {moderate_events(rule.from_moderate)}"] if rule.from_moderate else []
    what = f"the amount of {rule.drug}" if rule.drug else "the dose"
    return " ".join([f"{rule.fold:.10g} times {what}", *when])
