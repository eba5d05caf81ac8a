"""Simulated trials as rows. They are run again from the seed, so no result has to hold them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from dosefind.core import lazy
from dosefind.core.decisions import Conclusion
from dosefind.core.errors import InputError
from dosefind.core.progress import Progress, silent
from dosefind.design.calendar import Calendar, is_timed
from dosefind.design.design import Design
from dosefind.engine.batch import Engine
from dosefind.engine.posteriors import FIGURES, Posteriors
from dosefind.files.writing import check_output, write_file
from dosefind.planning.generated import as_text
from dosefind.simulation.batch import Patients
from dosefind.simulation.expansion import Expanded, Expander
from dosefind.simulation.metrics import REASONS, STOPS, Endings
from dosefind.simulation.monte_carlo import pieces, run_trials
from dosefind.simulation.sample_size import most_patients
from dosefind.simulation.truth import Truth

MAX_ROWS = 3_000_000
_START = b"scenario,trial,"


def check_rows(design: Design, scenarios: int, trials: int | None, patients: bool) -> int:
    """The number of trials, if their rows can be listed."""
    if trials is None:
        raise InputError(
            "trials: exact figures come from no simulated trials, so there are none to list. "
            "Ask for a number of trials, such as 1000."
        )
    most = most_patients(design)
    most = Calendar.of(design, most).treated if is_timed(design) else most
    most += design.expansion.patients * len(design.expansion.doses) if design.expansion else 0
    each = scenarios * (most if patients else 1)
    if each * trials > MAX_ROWS:
        raise InputError(
            f"trials: up to {each * trials:,} rows pass the limit of {MAX_ROWS:,} for a listing. "
            f"Ask for at most {MAX_ROWS // each:,} trials; with the same seed they are the first "
            "trials of any longer run."
        )
    return trials


def check_listing(path: str | PathLike[str]) -> Path:
    """The path, unless it holds anything but an earlier listing: it might be real patients."""
    target = check_output(path, suffixes=[".csv"])
    if target.exists():
        with target.open("rb") as file:
            if file.read(len(_START)) not in (_START, b""):
                raise InputError(
                    f"{target} is not a listing of simulated trials, so it is left as it is. "
                    "Choose another name."
                )
    return target


@dataclass(frozen=True, kw_only=True)
class SimulatedTrials:
    design: Design
    names: list[str]
    """Of the scenarios."""
    truth: Truth
    trials: int | None
    seed: int
    posterior: bool = False
    """Add each trial's final posterior at each dose?"""

    def frame(self, patients: bool) -> "lazy.DataFrame":
        from pandas import concat

        return concat(self._frames(self.names, patients, silent), ignore_index=True)

    def export(self, path: str | PathLike[str], patients: bool, progress: Progress) -> None:
        target = check_listing(path)
        content, names = BytesIO(), list(map(as_text, self.names))
        for part in self._frames(names, patients, progress):
            part.to_csv(content, header=not content.tell(), index=False, lineterminator="\n")
        write_file(target, content.getvalue())

    def _frames(
        self, names: list[str], patients: bool, progress: Progress
    ) -> Iterator["lazy.DataFrame"]:
        design, truth = self.design, self.truth
        trials = check_rows(design, truth.scenarios, self.trials, patients)
        if patients and self.posterior:
            raise InputError("posterior: belongs to the rows of trials, not patients. Ask for one.")
        engine, posteriors = Engine(design, rough=True), Posteriors(design)
        expander = Expander(design) if design.expansion else None
        work = pieces(design, truth.scenarios, trials, patients=True)
        for done, (scenarios, numbers) in enumerate(work):
            progress(done / len(work))
            batch = run_trials(engine, truth.take(scenarios), numbers, self.seed, patients=True)
            assert batch.patients is not None
            for place, scenario in enumerate(range(truth.scenarios)[scenarios]):
                columns = slice(place * len(numbers), (place + 1) * len(numbers))
                own = batch.patients.take(columns)
                endings = batch.of_scenario(place)
                rates = truth.one(scenario).rates_for(design.endpoint)[..., 0]
                later = expander and expander.run(endings, rates, numbers, self.seed)
                if patients:
                    rows = _by_patient(design, own, numbers)
                    rows = _with_expansion(design, rows, own, later, numbers) if later else rows
                else:
                    rows = _by_trial(design, endings, truth.one(scenario), numbers)
                    if self.posterior:
                        states = replace(
                            design.plan.beginning(len(numbers)),
                            tallies=endings.tallies,
                            partial=batch.partial and batch.partial.take(columns),
                        )
                        figures = dict(zip(FIGURES, posteriors(states), strict=True))
                        rows |= _columns(design.ladder.full_labels, figures)
                    if later:
                        by_dose = {
                            "expansion patients": later.patients,
                            "expansion dlts": later.dlts,
                        }
                        rows |= _columns(design.ladder.full_labels, by_dose)
                    rows |= _outcomes(design, own)
                yield lazy.DataFrame({"scenario": names[scenario]} | rows)


def _doses(design: Design, rows: Any, heading: str = "") -> dict[str, Any]:
    """A column of amounts for each drug, blank where there is no dose."""
    amounts = np.vstack([design.ladder.amounts, np.full(len(design.ladder.drugs), np.nan)])[rows]
    return {
        as_text(f"{heading} {drug.name}".strip() or "dose"): column
        for drug, column in zip(design.ladder.drugs, amounts.T, strict=True)
    }


def _by_trial(design: Design, endings: Endings, truth: Truth, numbers: range) -> dict[str, Any]:
    figures, labels = endings.figures(truth), design.ladder.full_labels
    by_dose = {"patients": endings.patients, "dlts": endings.dlts}
    if design.backfill and endings.backfill is not None:
        by_dose["backfill"] = endings.backfill
    if design.accrual and design.accrual.loses_patients and endings.not_evaluable is not None:
        by_dose["no outcome"] = endings.not_evaluable
    return {
        "trial": np.array(numbers) + 1,
        **_doses(design, endings.dose, "selected"),
        "conclusion": np.array([each.code for each in Conclusion])[endings.conclusion],
        "stopped_by": np.array(REASONS)[np.searchsorted(STOPS, endings.status)],
        "correct": figures.correct.astype(int),
        "patients": figures.sample_size.astype(int),
        "dlts": figures.total_dlts.astype(int),
        **({"responses": endings.tallies[2].sum(axis=0)} if design.efficacy else {}),
        **({"days": endings.days} if is_timed(design) else {}),
        **_columns(labels, by_dose),
    }


def _columns(labels: Sequence[str], by_dose: Mapping[str, Any]) -> dict[str, Any]:
    return {
        f"{name} at {label}": row
        for name, rows in by_dose.items()
        for label, row in zip(labels, rows, strict=True)
    }


def _outcomes(design: Design, patients: Patients) -> dict[str, list[str]]:
    """Each trial as an outcome string, which `recommend` reads; unless one cannot hold it."""
    if design.backfill or (design.accrual and design.accrual.loses_patients):
        return {}
    opens = np.diff(patients.cohort, axis=0, prepend=-1) > 0
    levels = range(patients.dose.max() + 2)
    words = np.array(
        [(f" {n}" if n else "") + end for n in levels for end in "NTEB"] + [""], object
    )
    letter = patients.dlt if patients.response is None else patients.dlt + 2 * patients.response
    picks = np.where(patients.dose < 0, -1, 4 * opens * (patients.dose + 1) + letter)
    return {"outcomes": ["".join(trial)[1:] for trial in words[picks.T].tolist()]}


def _by_patient(design: Design, patients: Patients, numbers: range) -> dict[str, Any]:
    trial, place = (patients.dose.T >= 0).nonzero()
    each = {name: a[place, trial] for name, a in vars(patients).items() if a is not None}
    rows = {
        "trial": trial + numbers.start + 1,
        "patient": place + 1,
        "cohort": each["cohort"] + 1,
        **_doses(design, each["dose"]),
        "dlt": each["dlt"].astype(int),
    }
    if design.efficacy:
        rows["response"] = each["response"].astype(int)
    if design.backfill:
        rows["backfill"] = each["backfill"].astype(int)
    if design.accrual and design.accrual.loses_patients:
        rows["evaluable"] = each["evaluated"].astype(int)
    if is_timed(design):
        rows |= {"start_day": each["start"], "outcome_day": each["known"]}
    return rows


def _with_expansion(
    design: Design, rows: dict[str, Any], first: Patients, later: Expanded, numbers: range
) -> dict[str, Any]:
    """Each trial's expansion patients after its others. They have no cohort and no days."""
    trial, place = (later.dose.T >= 0).nonzero()
    added = {
        "trial": trial + numbers.start + 1,
        "patient": (first.dose >= 0).sum(axis=0)[trial] + place + 1,
        **_doses(design, later.dose[place, trial]),
        "dlt": later.dlt[place, trial].astype(int),
        "backfill": np.zeros(len(trial), dtype=int),
        "response": later.response[place, trial].astype(int),
        "evaluable": np.ones(len(trial), dtype=int),
    }
    blank = np.full(len(trial), np.nan)
    both = {name: np.concatenate([rows[name], added.get(name, blank)]) for name in rows}
    both["part"] = np.repeat(["escalation", "expansion"], [len(rows["trial"]), len(trial)])
    order = np.argsort(both["trial"], kind="stable")
    return {name: values[order] for name, values in both.items()}
