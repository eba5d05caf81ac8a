"""Each kind of Word report, as LibreOffice lays it out on paper."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread

import dosefind
from dosefind.report import colours
from dosefind.report.document import Heading
from tests.designs import blrm, crm

EXAMPLES = Path(__file__).parents[2] / "examples"
DOTS_PER_INCH = 100

pytestmark = pytest.mark.skipif(
    not (shutil.which("soffice") and shutil.which("pdftotext")),
    reason="LibreOffice and Poppler are not installed",
)


def run(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def example(name):
    return EXAMPLES / name / "design.toml", EXAMPLES / name / "patients.csv"


def results(folder):
    design, data = crm(stop={"max_patients": 9}), "1NNN 2NNT"
    scenarios = {"Rising": [0.05, 0.1, 0.25, 0.4, 0.5]}
    study = dosefind.Study.start(folder / "study", design)
    first = study.meet(data)
    study.decide(first.dose)
    amendment = study.amend(design | {"stop": {"max_patients": 12}}, reason="An invented reason.")
    study.meet(f"{data} 2NNN")
    study.decide(close=True, reason="An invented reason.")
    return {
        "meeting": dosefind.recommend(*example("neuenschwander-2008")),
        "arms": dosefind.recommend(*example("two-schedules")),
        "efficacy": dosefind.recommend(*example("efficacy")),
        "expansion": dosefind.recommend(*example("expansion")),
        "evidence": dosefind.evidence(*example("expansion")),
        "listing": dosefind.read(*example("first-in-human")),
        "comparison": dosefind.compare([design, *dosefind.counterparts(design)], scenarios),
        "counting": dosefind.recommend(crm(model={"type": "boin"}), data),
        "pathways": dosefind.pathways(design, data, cohorts=1),
        "check": dosefind.check(blrm()),
        "sensitivity": dosefind.sensitivity(design, data),
        "simulation": dosefind.simulate(design, scenarios, workers=1),
        "appendix": dosefind.protocol(design, scenarios, cohorts=1, workers=1),
        "prior": dosefind.calibrate.prior({10: [0.01, 0.05, 0.3], 50: [0.08, 0.3, 0.7]}),
        "amendment": amendment,
        "log": study.log(),
        "final": study.report(),
    }


def pages_of(pdf):
    return [" ".join(page.split()) for page in run("pdftotext", pdf, "-").split("\f")[:-1]]


def bar_heights(pdf):
    """In dots, those of the runs of the bars' colours down the page, above the first plot."""
    run("pdftoppm", "-r", str(DOTS_PER_INCH), "-png", "-singlefile", pdf, pdf.with_suffix(""))
    page = imread(pdf.with_suffix(".png"))[..., :3]
    right = page[:, page.shape[1] // 2 :]
    shades = (to_rgb(colour) for colour in (colours.UNDER, colours.TARGET, colours.OVER))
    filled = sum((np.abs(right - shade).max(axis=2) < 0.01).sum(axis=1) for shade in shades)
    edges = np.flatnonzero(np.diff(filled > DOTS_PER_INCH // 3))
    return edges[1::2] - edges[::2]


def test_each_kind_of_report_is_whole_on_paper(tmp_path):
    """One test and one call, since LibreOffice is slow to start."""
    made = results(tmp_path)
    for name, result in made.items():
        result.report(tmp_path / f"{name}.docx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    files = sorted(tmp_path.glob("*.docx"))
    run("soffice", profile, "--headless", "--convert-to", "pdf", "--outdir", tmp_path, *files)

    for name, result in made.items():
        pages, document = pages_of(tmp_path / f"{name}.pdf"), result.document()
        assert pages[0].startswith(document.title), name
        for number, page in enumerate(pages, 1):
            footer = f"{document.running_title} | Page {number}"
            assert footer in page, (name, number)
            assert page != footer, (name, number)
        for block in document.walk(full=True):
            if isinstance(block, Heading):
                assert block.text in " ".join(pages), (name, block.text)
        pictures = run("pdfimages", "-list", tmp_path / f"{name}.pdf")
        assert len(re.findall(r"\d image ", pictures)) == len(document.plots()), name

    for name in ("arms", "efficacy", "final"):
        assert "On target is a DLT rate" in " ".join(pages_of(tmp_path / f"{name}.pdf")[:2]), name
    opening = " ".join(pages_of(tmp_path / "meeting.pdf")[:2])
    assert opening.index("De-escalate to 20 mg") < opening.index("The posterior by dose")
    assert opening.index("The posterior by dose") < opening.index("On target is a DLT rate")
    assert "Columns read" not in opening.partition("On target is a DLT rate")[0]
    # A bar for each dose, on one line: 7.5 points high, to within a dot at each edge.
    heights = bar_heights(tmp_path / "meeting.pdf")
    assert len(heights) == len(made["meeting"].doses)
    np.testing.assert_allclose(heights, 7.5 / 72 * DOTS_PER_INCH, atol=2)
