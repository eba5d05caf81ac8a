"""The mappings in docs/guides/from-r.md, held against recorded runs of the R packages (R 4.5.3).

The two designs on that page are read from it. All patients are invented. Each tolerance for a
sampled figure is four of the package's Monte Carlo standard errors.
"""

import math
import re
import tomllib
from pathlib import Path

import pytest

import dosefind

PAGE = (Path(__file__).parent.parent / "docs/guides/from-r.md").read_text(encoding="utf-8")


def on_the_page(name):
    return tomllib.loads(re.search(rf"^# {name}\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)[1])


def changed(design, **changes):
    """A copy, in which a table gains the given keys and any other value is replaced."""
    return design | {
        key: design.get(key, {}) | value if isinstance(value, dict) else value
        for key, value in changes.items()
    }


def column(result, name):
    return [getattr(row, name) for row in result.doses]


def assert_same_course(design, outcomes, selected):
    """Each cohort has the advised dose, and the trial ends with the package's selection."""
    doses, cohorts = design["doses"], outcomes.split()
    design = dosefind.load_design(design)
    for done, cohort in enumerate(cohorts):
        result = dosefind.recommend(design, " ".join(cohorts[:done]) or None)
        assert result.action != "stop"
        assert result.dose == doses[int(cohort.rstrip("NT")) - 1], cohorts[:done]
    end = dosefind.recommend(design, outcomes)
    assert (end.action, end.dose) == ("stop", selected)


# dfcrm 0.2-2.1, with prior = c(.05, .12, .25, .4, .55), target = .25 and PI = RATES.

CRMSIM = on_the_page("crmsim.toml")
RATES = [0.1, 0.2, 0.3, 0.45, 0.6]
UNRESTRICTED = {"max_step_up": False, "coherent": False, "min_complete": False}
LOGISTIC = {"link": "logistic", "intercept": 2, "variance": 0.8**2}
TITESIM = changed(
    CRMSIM,
    limits={"coherent": False, "min_complete": False},
    stop={"max_patients": 12},
    followup={"window": 56},
)
INTEGRATE = 1e-4  # The default tolerance of R's integrate().


@pytest.mark.parametrize(
    ("changes", "level", "tox", "mtd"),
    [
        # crmsim(PI, prior, target, n = 24, x0 = 1, seed = 1)
        ({}, "123433212222233223222222", "000101100000001001001000", 2),
        # x0 = 2, mcohort = 3, seed = 1
        ({"start": 2, "cohort_size": 3}, "222333222222222333222222", "000101100000000011001000", 2),
        # restrict = FALSE, seed = 1
        ({"limits": UNRESTRICTED}, "145322111111122222222222", "001101100000000001001000", 2),
        # model = "logistic", intcpt = 2, scale = .8, seed = 2
        ({"model": LOGISTIC}, "123455555444434433333333", "000000101010100110000010", 3),
    ],
)
def test_crmsim(changes, level, tox, mtd):
    design = changed(CRMSIM, **changes)
    size, letters = design["cohort_size"], tox.replace("0", "N").replace("1", "T")
    cohorts = [level[first] + letters[first : first + size] for first in range(0, 24, size)]
    assert_same_course(design, " ".join(cohorts), mtd)


@pytest.mark.parametrize(
    ("model", "outcomes", "ptox", "mtd"),
    [
        # crm(prior, target, tox, level); the last with the logistic settings above
        ({}, "1NNN", [0.006807, 0.029260, 0.099357, 0.217363, 0.369440], 4),
        ({}, "1NNN 2NNN 3NTN", [0.029309, 0.082225, 0.195252, 0.339711, 0.494391], 3),
        (LOGISTIC, "1NNN 2NNN 3NTN", [0.029581, 0.080658, 0.191408, 0.338234, 0.500479], 3),
    ],
)
def test_crm(model, outcomes, ptox, mtd):
    result = dosefind.recommend(changed(CRMSIM, model=model, limits=UNRESTRICTED), outcomes)
    assert column(result, "estimate") == pytest.approx(ptox, abs=INTEGRATE)
    assert result.dose == mtd


def listing_on(day, doses, entries, onsets):
    """The patients as seen on `day`. `onsets` has the days to each DLT, by place in the trial."""
    rows = []
    for place, (dose, entry) in enumerate(zip(doses, entries, strict=True)):
        onset, days = onsets.get(place, math.inf), min(day - entry, 56)
        dlt = "yes" if onset <= days else "no" if days == 56 else "pending"
        if entry < day:
            rows.append(
                {"cohort": place + 1, "dose": dose, "dlt": dlt, "followup": min(days, onset)}
            )
    return rows


@pytest.mark.parametrize(
    ("scheme", "ptox"),
    [
        ("linear", [0.108082, 0.207075, 0.357160, 0.506359, 0.641465]),
        ("adaptive", [0.086875, 0.177415, 0.322825, 0.473636, 0.614105]),
    ],
)
def test_titecrm(scheme, ptox):
    # titecrm(prior, target, tox = c(0, 0, 1, 0, 0, 0), level = c(1, 2, 3, 3, 3, 3),
    #         followup = c(56, 56, 10, 30, 16, 2), obswin = 56, scheme)
    design = changed(TITESIM, limits=UNRESTRICTED, followup={"weight": scheme})
    patients = listing_on(100, [1, 2, 3, 3, 3, 3], [0, 20, 50, 70, 84, 98], {2: 10})
    result = dosefind.recommend(design, patients)
    assert column(result, "estimate") == pytest.approx(ptox, abs=INTEGRATE)
    assert result.dose == 2


def test_one_trial_of_titesim():
    # titesim(PI, prior, target, n = 12, x0 = 1, obswin = 56, rate = 4, seed = 4)
    levels = [1, 2, 3, 4, 4, 5, 3, 4, 4, 4, 3, 3]
    onsets = {4: 14.584, 6: 53.146, 8: 16.016, 10: 23.274}
    entries = range(0, 12 * 14, 14)
    advice = [
        dosefind.recommend(TITESIM, listing_on(day, levels, entries, onsets)).dose
        for day in [*entries[1:], 365]
    ]
    assert advice == [*levels[1:], 3]


@pytest.mark.parametrize(
    ("accrual", "mtd"),
    [
        ("fixed", [0.132, 0.328, 0.393, 0.119, 0.028]),
        ("poisson", [0.13, 0.355, 0.355, 0.132, 0.028]),
    ],
)
def test_the_selections_of_titesim(accrual, mtd):
    # The same with nsim = 1000, the default seed, and accrual. Both sides are Monte Carlo.
    design = changed(TITESIM, accrual={"gap": 56 / 4, "arrivals": accrual})
    (scenario,) = dosefind.simulate(design, [RATES], trials=4000, workers=1).scenarios
    assert scenario.selected == pytest.approx(mtd, abs=4 * 0.5 * math.sqrt(1 / 1000 + 1 / 4000))


@pytest.mark.parametrize(
    ("link", "prior"),
    [
        # getprior(.05, .25, 3, 5); then with model = "logistic", intcpt = 2
        ({}, [0.08397349, 0.15674102, 0.25, 0.35450043, 0.46034311]),
        (
            {"link": "logistic", "intercept": 2},
            [0.08449435, 0.15641039, 0.25, 0.35310783, 0.452468],
        ),
    ],
)
def test_getprior(link, prior):
    assert dosefind.calibrate.skeleton(0.25, 0.05, 3, 5, **link).skeleton == pytest.approx(
        prior, abs=1e-6
    )


# crmPack 2.0.1 with JAGS 4.3.2: LogisticLogNormal(c(-.85, 1), matrix(c(1, -.5, -.5, 1), 2), 56),
# NextBestNCRM(c(.2, .35), c(.35, 1), .25), McmcOptions(burnin = 2000, step = 2, samples = 1e5).

NCRM = on_the_page("ncrm.toml")
ONE_DLT = "1NNN 2NNN 4NNN 6NTN"
JAGS = 4 * 0.5 / math.sqrt(20_000)  # Taking a fifth of the draws as effective.
RELATIVE = {"max_fold": [{"fold": 3}, {"fold": 2, "from_dose": 20}]}
RELATIVE_DLT = {"max_fold": [{"fold": 3}, {"fold": 1.25, "from_dlts": 1}]}


def test_next_best_ncrm():
    result = dosefind.recommend(NCRM, ONE_DLT)
    target = [
        0.0014,
        0.0067,
        0.0167,
        0.0622,
        0.1328,
        0.2162,
        0.2924,
        0.3812,
        0.3234,
        0.1268,
        0.0733,
    ]
    over = [0.0001, 0.0003, 0.0012, 0.0062, 0.0218, 0.0523, 0.1032, 0.3585, 0.5471, 0.8515, 0.9164]
    assert column(result, "p_target") == pytest.approx(target, abs=JAGS)
    assert column(result, "p_over") == pytest.approx(over, abs=JAGS)
    assert result.dose == 25


def test_a_fixed_mixture():
    # LogisticNormalFixedMixture(log_normal = TRUE) with weights c(.7, .3), of the prior above and
    # ModelParamsNormal(c(1, 0), matrix(c(2, .3, .3, .5), 2)); 2e5 samples
    first = NCRM["model"] | {"weight": 0.7}
    second = first | {"weight": 0.3, "mean": [1, 0], "variance": [2, 0.5], "corr": 0.3}
    result = dosefind.recommend(changed(NCRM, model=[first, second]), ONE_DLT)
    over = [0.0001, 0.0006, 0.0022, 0.0156, 0.0568, 0.1305, 0.2244, 0.4914, 0.6396, 0.8668, 0.9166]
    assert column(result, "p_over") == pytest.approx(over, abs=JAGS)
    assert result.dose == 25


@pytest.mark.parametrize(
    ("outcomes", "doses"),
    [
        ("1NNN 2NNN 4NNN 6N", [50, 40, 50, 40, 25, 40]),
        ("1NNN 2NNN 4NTN", [20, 20, 10, 20, 15, 15]),
        ("1TTT 1TTT", [None] * 6),
    ],
)
def test_increments_and_losses(outcomes, doses):
    loss = {"rule": "loss", "cuts": [0.2, 0.35, 0.6], "losses": [1, 0, 2, 3]}
    variants = [
        {},  # doselimit = Inf
        {"limits": RELATIVE},  # IncrementsRelative(c(0, 20), c(2, 1))
        {"limits": RELATIVE_DLT},  # IncrementsRelativeDLT(c(0, 1), c(2, .25))
        {"limits": {"max_step_up": 2}},  # IncrementsDoseLevels(2, "last")
        {"limits": {"max_step_up": 1, "relative_to": "highest"}},  # IncrementsDoseLevels(1, "max")
        # NextBestNCRMLoss(c(.2, .35), c(.35, .6), c(.6, 1), .5, c(1, 0, 2, 3))
        {"select": loss, "limits": {"overdose": 0.5}},
    ]
    assert [dosefind.recommend(changed(NCRM, **v), outcomes).dose for v in variants] == doses


def test_dose_levels_count_from_the_highest_dose():
    # IncrementsDoseLevels(1, "max")
    design = changed(NCRM, limits={"max_step_up": 1, "relative_to": "highest"})
    assert dosefind.recommend(design, "1NNN 3NNN 5NNN 7NNN 8NTN 7NNN").dose == 50


@pytest.mark.parametrize(
    ("outcomes", "selected"),
    [("2NNN 3NNN 5NNN 8TTT", 25), ("2NNN 3NNN 5NNN 8NTN", 40), ("2NNN 3NNN 5NNN 8NNN", 50)],
)
def test_stopping_min_patients(outcomes, selected):
    # simulate(Design(), seed = 10) with StoppingMinPatients(10) | StoppingMissingDose(), the
    # IncrementsRelative above, CohortSizeConst(3) and startingDose = 3; 4e4 samples
    design = changed(NCRM, start=3, limits=RELATIVE, stop={"max_patients": 12})
    assert_same_course(design, outcomes, selected)


def test_the_stated_differences_from_crmpack():
    """If one of these fails, the page has a difference too many."""
    # StoppingTargetProb(c(.2, .35), .1) stops here, at 25, which nobody has had.
    enough = changed(NCRM, stop={"enough": [{"p_target": 0.1}]})
    assert dosefind.recommend(enough, ONE_DLT).action == "escalate"
    # With the IncrementsRelativeDLT above, crmPack stays at 15.
    returning = dosefind.recommend(changed(NCRM, limits=RELATIVE_DLT), "1NNN 3NNN 5NNN 6NTN 5NNN")
    assert returning.dose == 20
    # NextBestNCRM(c(.34, .35), c(.35, 1), .9) takes 80.
    narrow = changed(NCRM, interval=[0.34, 0.35], limits={"overdose": 0.9})
    assert dosefind.recommend(narrow, ONE_DLT).dose < 80


# OncoBayes2 0.9-3: blrm_exnex() after set.seed(1), then posterior_linpred() for the current trial.
# Each prior is a mixmvnorm() of one component, with the means and sds below. 20,000 draws for one
# drug and 10,000 for two gave standard errors of P(p > 0.33) of at most 0.0047.

STAN = 4 * 0.0047
CURVE = {"reference_dose": 400, "mean": [-1.4, 0], "sd": [2, 1]}
TAU = {"median": [0.25, 0.125], "log_sd": [0.35, 0.35]}
ONE_DRUG = {"doses": [100, 200, 300, 400], "interval": [0.16, 0.33]}


def counts(names, *rows):
    names = [*names.split(), "num_patients", "num_toxicities"]
    return [dict(zip(names, row, strict=True)) for row in rows]


def history(*rows):
    return [dict(zip(["trial", "dose", "patients", "dlts"], row, strict=True)) for row in rows]


CURRENT = counts("cohort dose", (1, 100, 3, 0), (2, 200, 6, 3))


def test_one_drug_without_heterogeneity():
    # prior_tau_dist = NULL, in blrm_trial() with interval_prob = c(0, .16, .33, 1) and
    # interval_max_mass = c(1, 1, .3). Only the lowest dose is ewoc_ok.
    design = changed(ONE_DRUG, model=CURVE | {"type": "blrm"}, limits={"overdose": 0.3})
    result = dosefind.recommend(design, CURRENT)
    assert column(result, "p_target") == pytest.approx([0.3921, 0.4078, 0.2437, 0.1710], abs=STAN)
    assert column(result, "p_over") == pytest.approx([0.1574, 0.4828, 0.7116, 0.8008], abs=STAN)
    assert ["overdose" in keys for keys in column(result, "excluded_by")] == [False, *[True] * 3]


@pytest.mark.parametrize(
    ("settings", "over"),
    [
        # prior_tau_dist = 1, prior_EX_prob_comp = c(1, 1, 1)
        ({"exchangeable": 1}, [0.0028, 0.0136, 0.0634, 0.1918]),
        # c(1, 1, .8), and no prior_NEX_mu_comp
        ({}, [0.0892, 0.2756, 0.4251, 0.5304]),
        # prior_tau_dist = 2, c(.5, .5, .7), and a prior_NEX_mu_comp; 3 divergent draws
        (
            {
                "tau": {"scale": [1, 0.5]},
                "exchangeable": 0.7,
                "history_exchangeable": 0.5,
                "nonexchangeable": {"mean": [-0.85, 0], "sd": [1, 0.8]},
            },
            [0.1192, 0.3816, 0.6207, 0.7398],
        ),
    ],
)
def test_groups(settings, over):
    rows = [("a", 200, 12, 0), ("a", 400, 12, 1), ("b", 200, 6, 0), ("b", 400, 12, 4)]
    model = CURVE | {"type": "hierarchical", "history": history(*rows), "tau": TAU}
    result = dosefind.recommend(changed(ONE_DRUG, model=model | settings), CURRENT)
    assert column(result, "p_over") == pytest.approx(over, abs=STAN)


@pytest.mark.parametrize(
    ("form", "over"),
    [("linear", [0.0711, 0.4622, 0.2956, 0.6656]), ("saturating", [0.078, 0.4393, 0.2754, 0.6244])],
)
def test_two_drugs(form, over):
    # blrm_formula_linear or blrm_formula_saturating(c(A = 6, B = 400)), prior_tau_dist = 1,
    # prior_EX_prob_comp = c(1, 1, .8) for each drug, prior_EX_prob_inter = c(1, 1, 1)
    tau = {"median": 0.125, "log_sd": 0.35}
    curve = {"mean": [-2.2, 0], "sd": [1, 0.7], "tau": TAU}
    design = {
        "interval": [0.16, 0.33],
        "drug": [{"name": "A", "doses": [3, 6]}, {"name": "B", "doses": [400, 800]}],
        "model": {
            "type": "combination",
            "history": history(("a", [6, 0], 12, 1), ("b", [6, 400], 12, 2)),
            "drug": [
                curve | {"name": "A", "reference_dose": 6},
                curve | {"name": "B", "reference_dose": 400},
            ],
            "interaction": {"form": form, "mean": 0, "sd": 1, "tau": tau, "exchangeable": 1},
        },
    }
    result = dosefind.recommend(design, counts("cohort A B", (1, 3, 400, 3, 0), (2, 6, 400, 6, 3)))
    assert column(result, "p_over") == pytest.approx(over, abs=STAN)


# BOIN 2.7.2, get.oc(), and Keyboard 0.1.3, get.oc.kb(): target = .3, ncohort = 8, cohortsize = 3,
# p.true = c(.2, .3, .4, .5, .6), ntrial = 10000, and the default seed.

BOIN = {
    "doses": [1, 2, 3, 4, 5],
    "target": 0.3,
    "model": {"type": "boin"},
    "stop": {"max_patients": 24},
}
KEYBOARD = changed(BOIN, model={"type": "keyboard"})


def simulated(design):
    return dosefind.simulate(design, [[0.2, 0.3, 0.4, 0.5, 0.6]]).scenarios[0]


@pytest.mark.parametrize(
    ("design", "selpercent", "npatients"),
    [
        (BOIN, [28.53, 42.67, 20.03, 4.86, 0.61], [10.00, 8.49, 3.88, 0.94, 0.12]),
        # startdose = 2, p.saf = .15, p.tox = .45, boundMTD = TRUE, cutoff.eli = .9,
        # extrasafe = TRUE, offset = .1, n.earlystop = 9
        (
            changed(
                BOIN,
                start=2,
                model={"p_saf": 0.15, "p_tox": 0.45, "bound_mtd": True},
                limits={"eliminate": 0.9},
                stop={"too_toxic": 0.8, "enough": [{"patients_at_dose": 9}]},
            ),
            [26.99, 46.00, 17.54, 2.88, 0.17],
            [2.92, 6.81, 3.17, 0.85, 0.12],
        ),
        (KEYBOARD, [26.58, 44.62, 20.03, 4.86, 0.61], [9.93, 8.57, 3.88, 0.94, 0.12]),
        # startdose = 2, extrasafe = TRUE
        (
            changed(KEYBOARD, start=2, stop={"too_toxic": 0.9}),
            [19.93, 45.62, 23.69, 5.08, 0.45],
            [4.48, 11.41, 5.74, 1.44, 0.20],
        ),
    ],
)
def test_get_oc(design, selpercent, npatients):
    # A share has a standard deviation of at most 0.5 in one trial, and a count of 24 at most 12.
    scenario = simulated(design)
    assert 100 * scenario.selected == pytest.approx(selpercent, abs=4 * 50 / 100)
    assert scenario.patients == pytest.approx(npatients, abs=4 * 12 / 100)


def test_keyboard_in_cohorts_of_two_stops_more_often_than_get_oc_kb():
    percentstop, standard_error = 3.93, 0.2  # ncohort = 12, cohortsize = 2
    scenario = simulated(changed(KEYBOARD, cohort_size=2))
    assert 100 * scenario.no_dose > percentstop + 4 * standard_error


def test_get_boundary_kb():
    # get.boundary.kb(.3, 4, 3, marginL = .1, marginR = .1, cutoff.eli = .9), from 2 patients
    design = changed(KEYBOARD, interval=[0.2, 0.4], limits={"eliminate": 0.9})
    rows = dosefind.decision_table(design, patients=12).rows[1:]
    assert [row.escalate_at_most for row in rows] == [0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 2]
    assert [row.deescalate_at_least for row in rows] == [1, 2, 2, 2, 3, 3, 4, 4, 4, 5, 5]
    assert [row.eliminate_at_least for row in rows] == [2, 2, 3, 3, 4, 4, 4, 5, 5, 6, 6]
