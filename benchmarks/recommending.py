"""One analysis: the decision alone, the whole result, and the whole command."""

from collections.abc import Iterator

import dosefind
from benchmarks.harness import EXAMPLES, Row, command, in_r, process, timed

CRM = {
    "doses": [5, 10, 20, 40, 60],
    "target": 0.25,
    "model": {"type": "crm", "skeleton": [0.05, 0.12, 0.25, 0.4, 0.55], "variance": 1.34},
}
CRM_DATA = "1NNN 2NNN 3NTN 3NNN 4TNT"
DFCRM = """crm(c(.05, .12, .25, .4, .55), .25, c(0,0,0, 0,0,0, 0,1,0, 0,0,0, 1,0,1),
    rep(c(1, 2, 3, 3, 4), each = 3))"""

BLRM = {
    "doses": [1, 2.5, 5, 10, 15, 20, 25, 30, 40, 50],
    "interval": [0.16, 0.33],
    "model": {"type": "blrm", "reference_dose": 50, "mean": [0, 0], "sd": [2, 1]},
    "select": {"rule": "interval"},
}
BLRM_DATA = "1NNN 2NNNN 3NNNNN 4NNNN 7TT"
CRMPACK = """
    model <- LogisticLogNormal(mean = c(0, 0), cov = diag(c(4, 1)), ref_dose = 50)
    n <- c(3, 4, 5, 4, 2)
    data <- Data(x = rep(c(1, 2.5, 5, 10, 25), n), y = c(rep(0L, 16), 1L, 1L), ID = 1:18,
        cohort = rep(1:5, n), doseGrid = c(1, 2.5, 5, 10, 15, 20, 25, 30, 40, 50))
"""

ORDINAL = {
    "doses": [5, 10, 20, 30, 45, 60],
    "interval": [0.16, 0.33],
    "model": {
        "type": "ordinal",
        "reference_dose": 45,
        "mean": [0.5, -1, 0],
        "variance": [3, 4, 0.5],
    },
    "limits": {"moderate": {"above": 0.7}},
    "stop": {"max_patients": 30},
}


def whole(design: dict[str, object], data: str) -> float:
    loaded = dosefind.load_design(design)
    return timed(lambda: dosefind.recommend(loaded, data).to_dict())


def measure() -> Iterator[Row]:
    crm = dosefind.load_design(CRM)
    dfcrm = in_r("dfcrm", DFCRM, repeats=1000)
    decision = timed(lambda: dosefind.recommend(crm, CRM_DATA).dose)
    yield Row("CRM, 5 doses: posterior and decision", decision, 0.35e-3, None, "dfcrm", dfcrm)
    yield Row("CRM, 5 doses: whole analysis", whole(CRM, CRM_DATA), 2e-3)
    averaged = dosefind.load_design(EXAMPLES / "bma-crm" / "design.toml").to_dict()
    yield Row("Averaged CRM: whole analysis", whole(averaged, CRM_DATA))

    crmpack = in_r("crmPack", "mcmc(data, model, McmcOptions())", setup=CRMPACK, repeats=20)
    seconds = whole(BLRM, BLRM_DATA)
    yield Row(
        "BLRM, 10 doses, 18 patients: whole analysis", seconds, 8.8e-3, None, "crmPack", crmpack
    )
    late = "1NNN 2NNN 3NNN 4NTN 4NNN 5NNN 6NTN 6NNT 6NNN 7TTN"
    yield Row("BLRM, 10 doses, 30 patients", whole(BLRM, late), 8.8e-3)
    yield Row("BLRM, 10 doses, 300 patients", whole(BLRM, " ".join([late] * 10)))
    many = BLRM | {"doses": [1.05**k for k in range(100)]}
    yield Row("BLRM, 100 doses", whole(many, "1NNN 10NNN 20NNN 40NTN 50TTN"))
    pending = "1NNN 2NNN 3NNPPP 4NNNPPP 5NNTPPPP 6NNPPPP 7NPPPPPP"
    yield Row("BLRM, 20 patients pending", whole(BLRM, pending))

    graded = "1NNN 2NNN 3NMM 4NTM 4NNN 5TMM 4NMN"
    yield Row("Ordinal, 6 doses, 21 patients", whole(ORDINAL, graded), 30e-3)
    yield Row("Ordinal, 6 doses, 210 patients", whole(ORDINAL, " ".join([graded] * 10)))

    baseline, _ = process("-c", "import numpy, scipy.special", repeats=9)
    yield Row('`python -c "import numpy, scipy.special"`', baseline)
    folder = EXAMPLES / "neuenschwander-2008"
    files = folder / "design.toml", folder / "patients.csv"
    yield command("`dosefind recommend`, BLRM", "recommend", *files, target=3 * baseline, repeats=9)
