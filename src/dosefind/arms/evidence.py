"""The evidence of each arm, with its DLT rates from the posterior that all the arms share."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from dosefind.analysis.evidence.evidence import NO_PATIENTS, checked_margin, evidence_of
from dosefind.analysis.evidence.result import Evidence
from dosefind.arms.recommend import recommend
from dosefind.core import lazy
from dosefind.core.errors import InputError, ResultWarning
from dosefind.design.arms import ArmsDesign
from dosefind.files.listings.arms import ArmsTrial, is_listing, read_arms, understand_arms
from dosefind.files.listings.evidence import Listed, Patient, open_for_evidence, with_columns
from dosefind.files.listings.reader import AsOf, Events
from dosefind.result import Result


@dataclass(frozen=True, eq=False, kw_only=True)
class ArmsEvidence(Result):
    """The result of `evidence` for a design with arms. No dose is compared with another arm's."""

    view = "arms.evidence"

    design: ArmsDesign
    trial: ArmsTrial
    arms: Mapping[str, Evidence]
    """By name, for each arm that has patients."""

    @property
    def warnings(self) -> tuple[ResultWarning, ...]:
        found = (warning for arm in self.arms.values() for warning in arm.warnings)
        return tuple(dict.fromkeys((*self.design.warnings, *found)))

    def to_dict(self) -> dict[str, Any]:
        return {
            "data": self.trial.to_dict(),
            "arms": [{"name": name} | arm.to_dict() for name, arm in self.arms.items()],
            "warnings": self._plain_warnings(),
        }

    def to_frame(self) -> "lazy.DataFrame":
        """A row for each dose of each arm."""
        from pandas import concat

        frames = {name: arm.to_frame() for name, arm in self.arms.items()}
        return concat(frames, names=["arm"]).reset_index("arm").reset_index(drop=True)


def evidence(
    design: ArmsDesign,
    data: Any,
    *,
    margin: float = 0.1,
    level: float = 0.95,
    current: Any = None,
    as_of: AsOf = None,
    sheet: str | None = None,
    events: Events = None,
) -> ArmsEvidence:
    margin, listed = checked_margin(margin), {}
    if is_listing(design, data):
        listing = open_for_evidence(design.arms[0].design, data, sheet, events, parts=False)
        trial, counted = understand_arms(
            design, listing, current=current, as_of=as_of, events=events
        )
        rows = {row: counted[place] for row, place in enumerate(listing.kept) if place in counted}
        for name, own in trial.arms.items():
            records = {row: record for row, (arm, record) in rows.items() if arm == name}
            listed[name] = with_columns(listing, own, records)
    else:
        trial = read_arms(design, data, current=current, as_of=as_of, events=events)
        for name, own in trial.arms.items():
            listed[name] = Listed(trial=own, patients=tuple(Patient(record=r) for r in own.records))
    if not trial.records:
        raise InputError(NO_PATIENTS)
    arms = {}
    for name, arm in recommend(design, trial, level=level).arms.items():
        safety = {"too_toxic", *(each.key for each in arm.policy.limits if each.stage == "safety")}
        reasons = (
            "; and ".join(each.reason for each in found if each.key in safety)
            for found in arm.explanation.exclusions
        )
        barred = {row: reason for row, reason in enumerate(reasons) if reason}
        for each in arm.expansion:
            if each.action == "pause" and each.treated:
                reason = f"its expansion is paused: {each.reason}"
                barred.setdefault(arm.ladder.rows[each.dose], reason)
        if arm.trial.records:
            arms[name] = evidence_of(
                arm.design,
                listed[name],
                arm.ladder,
                arm.posterior,
                barred,
                margin=margin,
                level=level,
            )
    return ArmsEvidence(design=design, trial=trial, arms=arms)
