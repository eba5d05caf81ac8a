"""`python -m benchmarks.best_dose`: how often each design selects the best dose.

The settings of examples/efficacy, and the defaults of its response curves, were chosen on the
scenarios of `TUNING`. Those of `HELD_OUT` had no part in that. All are invented.
"""

import sys
from dataclasses import replace

import numpy as np

import dosefind
from benchmarks.__main__ import table
from benchmarks.harness import EXAMPLES

TUNING, HELD_OUT = (1, 2), (2027, 2028)
SCENARIOS, TRIALS = 250, 500
"""For each seed, and in each scenario."""
SAMPLED_TRIALS = 50
"""For EffTox, which is slower."""


def efftox(like: dosefind.Design) -> dosefind.Design:
    """With a prior worth 0.9 patients, and no tuning. Its contour is straight, with the slope of
    the others' utilities, so that all the designs have the same best dose."""
    found = dosefind.calibrate.efftox(
        doses=like.doses,
        target=like.target,
        at_least=0.25,
        contour=[0.4, 0.9, 0.7, 0.45],
        dlt=[0.05, 0.1, 0.17, 0.28, 0.42],
        response=[0.2, 0.3, 0.4, 0.45, 0.5],
    )
    return found.design.changed(stop=like.to_dict()["stop"])


def designs() -> dict[str, dosefind.Design]:
    boin12, averaged = (
        dosefind.load_design(EXAMPLES / name / "design.toml") for name in ("boin12", "efficacy")
    )
    greedy = averaged.changed(efficacy={})
    return {
        "BOIN12": boin12,
        "Averaged curves, as in the example": averaged,
        "The same without `explore`": greedy,
        "The same with `overdose = 0.25` too": greedy.changed(limits={"overdose": 0.25}),
        "EffTox": efftox(boin12),
    }


def scenarios(seeds: tuple[int, int]) -> list[dosefind.Scenario]:
    """Half have a dose in the middle of the example's interval, and half one just under 35%."""
    boin12, averaged, *_ = designs().values()
    return [
        replace(scenario, name=f"{scenario.name}, seed {seed}")
        for design, seed in zip((averaged, boin12), seeds, strict=True)
        for scenario in dosefind.scenarios(design, random=SCENARIOS, seed=seed)[-SCENARIOS:]
    ]


def main() -> None:
    given, rows, first = scenarios(TUNING if "tuning" in sys.argv else HELD_OUT), [], None
    for name, design in designs().items():
        trials = SAMPLED_TRIALS if design.cost.monte_carlo else TRIALS
        found = dosefind.simulate(design, given, trials=trials, workers=1).scenarios
        correct = 100 * np.array([each.correct for each in found])
        has_best = np.array([bool(each.benefit.best_dose) for each in found])
        first = correct if first is None else first
        gain = correct - first
        error = gain.std(ddof=1) / np.sqrt(len(gain))  # Over scenarios, which is the larger part.
        rows.append(
            {
                "design": name,
                "correct": f"{correct.mean():.1f}%",
                "gain (SE)": f"{gain.mean():+.1f} ({error:.1f})" if rows else "",
                f"with a best dose ({has_best.sum()})": f"{correct[has_best].mean():.1f}%",
                f"with none ({(~has_best).sum()})": f"{correct[~has_best].mean():.1f}%",
                "overdosed": f"{np.mean([each.patients_by_band[2] for each in found]):.1f}",
                "on futile doses": f"{np.mean([each.patients_on_futile for each in found]):.1f}",
                "responses": f"{np.mean([each.total_responses for each in found]):.1f}",
                "patients": f"{np.mean([each.sample_size for each in found]):.1f}",
            }
        )
    print(table(rows))


if __name__ == "__main__":
    main()
