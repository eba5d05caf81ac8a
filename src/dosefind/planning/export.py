"""Simulated trials as rows. They are run again from the seed, so no result has to hold them."""

from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from dosefind.core import lazy
from dosefind.core.decisions import Conclusion
from dosefind.core.errors import InputError
from dosefind.core.progress import Progress, silent
from dosefind.design.design import Design
from dosefind.engine.batch import Engine
from dosefind.files.writing import check_output, write_file
from dosefind.planning.generated import as_text
from dosefind.simulation.batch import Patients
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
    each = scenarios * (most_patients(design) if patients else 1)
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
        engine = Engine(design, rough=True)
        work = pieces(design, truth.scenarios, trials, patients=True)
        for done, (scenarios, numbers) in enumerate(work):
            progress(done / len(work))
            rates = truth.rates_for(design.endpoint)[..., scenarios]
            batch = run_trials(engine, rates, numbers, self.seed, patients=True)
            assert batch.patients is not None
            for place, scenario in enumerate(range(truth.scenarios)[scenarios]):
                columns = slice(place * len(numbers), (place + 1) * len(numbers))
                own = batch.patients.take(columns)
                if patients:
                    rows = _by_patient(design, own, numbers)
                else:
                    rows = _by_trial(design, batch.of_scenario(place), truth.one(scenario), numbers)
                    rows["outcomes"] = _outcomes(own)
                yield lazy.DataFrame({"scenario": names[scenario]} | rows)


def _doses(design: Design, rows: Any, heading: str = "") -> dict[str, Any]:
    """A column of amounts for each drug, blank where there is no dose."""
    amounts = np.vstack([design.ladder.amounts, np.full(len(design.ladder.drugs), np.nan)])[rows]
    return {
        as_text(f"{heading} {drug.name}".strip() or "dose"): column
        for drug, column in zip(design.ladder.drugs, amounts.T, strict=True)
    }


def _by_trial(design: Design, endings: Endings, truth: Truth, numbers: range) -> dict[str, Any]:
    figures, labels = endings.figures(truth), design.ladder.labels
    return {
        "trial": np.array(numbers) + 1,
        **_doses(design, endings.dose, "selected"),
        "conclusion": np.array([each.code for each in Conclusion])[endings.conclusion],
        "stopped_by": np.array(REASONS)[np.searchsorted(STOPS, endings.status)],
        "correct": figures.correct.astype(int),
        "patients": figures.sample_size.astype(int),
        "dlts": figures.total_dlts.astype(int),
        **({"days": endings.days} if design.followup else {}),
        **{f"patients at {x}": row for x, row in zip(labels, endings.patients, strict=True)},
        **{f"dlts at {x}": row for x, row in zip(labels, endings.dlts, strict=True)},
    }


def _outcomes(patients: Patients) -> list[str]:
    """Each trial as an outcome string, which `recommend` reads."""
    opens = np.diff(patients.cohort, axis=0, prepend=-1) > 0
    levels = range(patients.dose.max() + 2)
    words = np.array([(f" {n}" if n else "") + end for n in levels for end in "NT"] + [""], object)
    picks = np.where(patients.dose < 0, -1, 2 * opens * (patients.dose + 1) + patients.dlt)
    return ["".join(trial)[1:] for trial in words[picks.T].tolist()]


def _by_patient(design: Design, patients: Patients, numbers: range) -> dict[str, Any]:
    trial, place = (patients.dose.T >= 0).nonzero()
    dose, cohort, dlt, start, known = (array[place, trial] for array in vars(patients).values())
    return {
        "trial": trial + numbers.start + 1,
        "patient": place + 1,
        "cohort": cohort + 1,
        **_doses(design, dose),
        "dlt": dlt.astype(int),
        **({"start_day": start, "outcome_day": known} if design.followup else {}),
    }
