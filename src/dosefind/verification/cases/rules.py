"""Each dose rule, on a trial where it alone settles the decision.

Most use one known curve, so that there is no posterior to get wrong.
"""

from collections.abc import Iterator

import dosefind
from dosefind.verification.cases.case import (
    BY_RULE,
    CRM,
    UNIFORM,
    Case,
    Settings,
    column,
    curves,
    decision,
    design,
)

_SAFE = curves([0.01, 0.02, 0.03, 0.04, 0.25])
_STEEP = curves([0.25, 0.4, 0.5, 0.6, 0.7])
_MIDDLE = curves([0.05, 0.25, 0.4, 0.5, 0.6])
_DOUBT = curves([0.05, 0.1, 0.2, 0.22, 0.24], [0.05, 0.1, 0.2, 0.4, 0.5], masses=[0.7, 0.3])
_FREE = {"max_step_up": False}

_DECISIONS: dict[str, tuple[str, Settings, str]] = {
    "One level at a time": ("escalate 20", design(_SAFE), "1NNN"),
    "No ceiling": ("escalate 160", design(_SAFE, limits=_FREE), "1NNN"),
    "At most a fourfold rise": (
        "escalate 40",
        design(_SAFE, limits=_FREE | {"max_fold": 4}),
        "1NNN",
    ),
    "A ceiling from the last dose": ("escalate 20", design(_SAFE), "1NNN 2NNN 3NNN 1NNN"),
    "A ceiling from the highest dose": (
        "escalate 80",
        design(_SAFE, limits={"relative_to": "highest"}),
        "1NNN 2NNN 3NNN 1NNN",
    ),
    "No escalation straight after a DLT": ("stay 20", design(_SAFE), "1NNN 2NTN"),
    "No escalation from part of a cohort": ("stay 20", design(_SAFE), "1NNN 2NN"),
    "3 DLTs in 3 bar a dose for good": ("stay 20", design(_SAFE), "1NNN 2NNN 3TTT 2NNN 2NNN"),
    "Overdose control at 25% bars a risk of 30%": (
        "escalate 40",
        design(_DOUBT, limits=_FREE, select={"rule": "highest"}),
        "1NNN",
    ),
    "Overdose control at 35% allows it": (
        "escalate 160",
        design(_DOUBT, limits=_FREE | {"overdose": 0.35}, select={"rule": "highest"}),
        "1NNN",
    ),
    "A hold while the current dose is in doubt": (
        "stay 10",
        design(curves([0.1, 0.2], [0.35, 0.4], masses=[0.9, 0.1]), 2, limits={"hold_above": 0.02}),
        "1NNN",
    ),
    "Down by any number of levels": ("de-escalate 10", design(_STEEP), "4NNT"),
    "Down by at most one level": (
        "de-escalate 40",
        design(_STEEP, limits={"max_step_down": 1}),
        "4NNT",
    ),
    "The least expected loss": (
        "escalate 40",
        design(
            _DOUBT,
            limits=_FREE | {"overdose": False},
            select={"rule": "loss", "cuts": [0.15, 0.3], "losses": [1, 0, 2]},
        ),
        "1NNN",
    ),
    "A tie goes to the dose under the target": ("stay 10", design(curves([0.2, 0.3]), 2), "1NNN"),
    "Enough patients at the chosen dose": (
        "stop 20 mtd",
        design(_MIDDLE, stop={"enough": [{"patients_at_dose": 6}]}),
        "1NNN 2NTN 2NNN",
    ),
    "No stop while a ceiling holds the choice down": (
        "stay 20",
        design(_SAFE, stop={"enough": [{"patients_at_dose": 6}]}),
        "1NNN 2NNN 2NTN",
    ),
    "A full trial that never neared the target": (
        "stop 20 not-reached",
        design(_SAFE, stop={"max_patients": 6}),
        "1NNN 2NNN",
    ),
    "Three patients do not establish an MTD": (
        "stop 20 not-established",
        design(_MIDDLE, stop={"max_patients": 6}),
        "1NNN 2NNT",
    ),
    "A fold does not bar a return": (
        "escalate 40",
        design(_SAFE, limits={"max_fold": [{"fold": 1.5, "from_dlts": 1}]}),
        "1NNN 2NNN 3NNT 2NNN",
    ),
    "A CRM stops after 3 DLTs in 3 at the lowest dose": (
        "stop too-toxic",
        CRM | {"limits": {"eliminate": False}},
        "1TTT",
    ),
    "A CRM by its means, 0.19 and 0.32": ("de-escalate 20", CRM, "1NNN 2NNN 3NTT"),
    "The same CRM by its plug-in estimates, 0.17 and 0.32": (
        "stay 40",
        CRM | {"select": {"estimate": "plugin"}},
        "1NNN 2NNN 3NTT",
    ),
    "BOIN never returns to an eliminated dose": ("stay 10", design({"type": "boin"}), "2TTT 1NNN"),
    "3+3 expands after one DLT": ("stay 20", design({"type": "3+3"}), "1NNN 2NTN"),
    "3+3 selects the dose under two DLTs": (
        "stop 10 mtd",
        design({"type": "3+3"}),
        "1NNN 2NTT 1NNT",
    ),
}


def cases() -> Iterator[Case]:
    for name, (expected, settings, outcomes) in _DECISIONS.items():
        yield decision(name, expected, settings, outcomes)

    def on_the_cutoff() -> str:
        risk = column("p_over", UNIFORM, "1NNN")[0]
        result = dosefind.recommend(UNIFORM | {"limits": {"overdose": risk}}, "1NNN")
        flagged = not result.decision.stable and "unstable" in [w.code for w in result.warnings]
        return f"{result.action}, {'unstable' if flagged else 'stable'}"

    yield Case(
        "decision", "A limit equal to the risk itself", BY_RULE, "stop, unstable", on_the_cutoff
    )
