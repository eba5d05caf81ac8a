"""The meeting report and its plots."""

import io
import re
import shutil
import tomllib
from functools import partial
from hashlib import sha256
from pathlib import Path

import docx
import numpy as np
import openpyxl
import pytest
from matplotlib.text import Text

import dosefind
from dosefind.report.document import Callout, Formula, Heading, Paragraph, Plot, Preformatted
from dosefind.report.plots.characteristics import scenario_panels
from dosefind.report.render.formats import to_bytes
from dosefind.report.render.terminal import to_text
from dosefind.report.table import Table

EXAMPLE = Path(__file__).parents[2] / "examples" / "bma-crm"
CRM = {"type": "crm", "skeleton": [0.1, 0.3, 0.5], "sd": 1}
SMALL = {"doses": [10, 20, 40], "unit": "mg", "target": 0.3, "model": CRM}


@pytest.fixture(scope="module")
def result():
    return dosefind.recommend(EXAMPLE / "design.toml", EXAMPLE / "patients.csv")


@pytest.fixture(scope="module")
def document(result):
    return result.document()


def blocks(document, kind):
    return [block for block in document.walk(full=True) if isinstance(block, kind)]


def test_the_report_opens_with_the_advice_and_has_every_section(document):
    opening = [type(block) for block in document.walk(full=True)][:5]
    assert opening == [Paragraph, Callout, Heading, Table, Plot]
    assert [heading.text for heading in blocks(document, Heading)] == [
        "The posterior by dose",
        "Why doses are barred",
        "Patients",
        "Stopping rules",
        "What the next cohort could lead to",
        "Models",
        "Sensitivity",
        "Numerical error and margin",
        "Replay: a recomputation with today's design and data",
        "The committee's decision",
        "The rules, in the order that they apply",
        "How to repeat this report",
        "The design in full",
    ]


def test_the_report_holds_enough_to_repeat_it(result, document):
    (printed,) = blocks(document, Preformatted)
    again = dosefind.recommend(tomllib.loads(printed.text), EXAMPLE / "patients.csv")
    assert again.to_dict() == result.to_dict()
    text = to_text(document, full=True)
    for name in ("design.toml", "patients.csv"):
        assert sha256((EXAMPLE / name).read_bytes()).hexdigest() in text


@pytest.mark.parametrize("verb", [dosefind.recommend, partial(dosefind.pathways, cohorts=1)])
def test_data_that_were_no_file_are_written_out(verb):
    document = verb(SMALL, "1NNN 2NTP").document()
    table = blocks(document, Table)[-1]
    assert table.header == ["Cohort", "Dose", "Evaluated", "DLTs", "Pending", "Not evaluable"]
    assert table.rows == [["1", "10", 3, 0, 0, 0], ["2", "20", 2, 1, 1, 0]]


def test_advice_to_wait_is_followed_at_once_by_what_each_outcome_would_bring():
    _, advice, table, *_ = dosefind.recommend(SMALL, "1NNN 2NNP").document().walk(full=True)
    assert advice.title == "Wait for the pending outcomes"
    known = [dosefind.recommend(SMALL, f"1NNN 2NN{letter}") for letter in "NT"]
    assert [row[-1].lower() for row in table.rows] == [r.advice.in_words(r.ladder) for r in known]


def test_a_combination_with_earlier_trials_has_maps_formulas_and_its_borrowing():
    example = EXAMPLE.with_name("combination-history")
    result = dosefind.recommend(example / "design.toml", example / "patients.csv")
    document = result.document()
    assert document.plot().name == "heat-maps"
    assert "Borrowing from earlier trials" in [each.text for each in blocks(document, Heading)]
    assert len(blocks(document, Formula)) == 5
    assert not any("_{" in each.text for each in blocks(document, Paragraph))


def test_numbers_in_each_format_are_those_of_the_json(result, document):
    keys = ("mean", "median", "lower", "upper", "p_under", "p_target", "p_over")
    expected = np.array([[row[key] for key in keys] for row in result.to_dict()["doses"]])

    sheet = openpyxl.load_workbook(io.BytesIO(to_bytes(document, ".xlsx")))["doses"]
    exported = [row[3:10] for row in sheet.iter_rows(2, 7, values_only=True)]
    np.testing.assert_allclose(exported, expected, rtol=1e-15)

    tables = docx.Document(io.BytesIO(to_bytes(document, ".docx"))).tables
    table = next(t for t in tables if t.rows[0].cells[1].text == "Outcomes")
    in_word = [[cell.text for cell in row.cells[3:10]] for row in table.rows[2:]]
    body = to_bytes(document, ".html").decode().split(">Allowed<")[1].split("</table>")[0]
    in_html = np.reshape(re.findall(r"([\d.]+%)</td>", body), expected.shape)
    for shown in (in_word, in_html):
        values = np.array([[float(text.strip("<>%")) for text in row] for row in shown]) / 100
        # Half of the last digit; but <0.1% and >99.9% are bounds.
        allowed = np.where(np.minimum(expected, 1 - expected) < 0.0005, 0.001, 0.0005)
        assert (np.abs(values - expected) <= allowed).all()


def test_each_outcome_of_the_next_cohort_has_the_advice_that_recommend_would_give(result, document):
    table = document.table("next cohort")
    for dlts, advice in enumerate(table.column(table.header.index("Advice"))):
        then = dosefind.recommend(result.design, result.trial.with_cohort(60, 3, dlts))
        assert advice.lower() == then.advice.in_words(then.ladder)
    assert len(table.rows) == 4


def test_the_next_cohort_is_shown_at_each_allowed_size_that_fits():
    design = SMALL | {"accrual": {"cohort_sizes": [2, 3, 4, 6]}, "stop": {"max_patients": 11}}
    result = dosefind.recommend(design, "1NNN 2NNT")
    tables = [t for name, t in result.document().tables().items() if name.startswith("next")]
    for size, table in zip((2, 3, 4, 5), tables, strict=True):
        assert table.caption == f"With {size} patients at {result.ladder.label(result.dose)}"
        chances = result.posterior.predictive(size)[result.ladder.rows[result.dose]]
        np.testing.assert_allclose([cell.value for cell in table.column(-1)], chances, atol=1e-6)
        for dlts, advice in enumerate(table.column(-2)):
            then = dosefind.recommend(design, result.trial.with_cohort(result.dose, size, dlts))
            assert advice.lower() == then.advice.in_words(then.ladder).lower()


def test_each_patient_has_the_days_followed_and_their_share_of_the_window():
    data = {
        "patient": [*"abcde"],
        "cohort": [1] * 5,
        "dose": [10] * 5,
        "dlt": ["no", "yes", "pending", "off study", "not evaluable"],
        "followup": [50, 9, 7, 14, 3],
    }
    document = dosefind.recommend(SMALL | {"followup": {"window": 28}}, data).document()
    assert [[*row[2:4], row[4].value] for row in document.table("follow-up").rows] == [
        ["No DLT", 28, 1],
        ["DLT", 9, 1],
        ["Pending", 7, 7 / 28],
        ["Off study", 14, 14 / 28],
        ["Not evaluable", None, 0],
    ]
    assert document.table("dlts").rows == [["b", "10 mg", "1", "9"]]


def test_a_dose_just_past_the_overdose_limit_does_not_look_equal_to_it():
    risk = dosefind.recommend(SMALL, "1NNN 2NNT").doses[1].p_over
    limit = int(risk * 1e4) / 1e4
    table = (
        dosefind.recommend(SMALL | {"limits": {"overdose": limit}}, "1NNN 2NNT").document().table()
    )
    assert float(table.rows[1][table.header.index("Over")].text[:-1]) > round(100 * limit, 2)


def test_the_plots_show_the_result(result):
    assert set(result.plots) == {
        *("posterior", "intervals", "patients", "models", "prior", "curves", "weights")
    }
    figure = result.plot()
    names = [text.get_text() for text in figure.legends[0].get_texts()]
    assert names == ["Posterior mean", "95% interval", "Target, 18% to 33%", "Observed rate"]
    names = [text.get_text() for text in result.plot("curves").legends[0].get_texts()]
    assert {"95% pointwise band", "95% simultaneous band", "Prior mean"} <= set(names)
    lines = [list(line.get_ydata()) for line in figure.axes[0].lines]
    assert [row.mean for row in result.doses] in lines
    assert [0, 0, 0, 1 / 6, 2 / 3] in lines
    overdosing = result.plot("intervals").axes[0].collections[0].get_paths()
    assert [path.vertices[:, 1].max() for path in overdosing] == [r.p_over for r in result.doses]
    weights = np.array([line.get_ydata() for line in result.plot("weights").axes[0].lines])
    np.testing.assert_allclose(weights[:, 0], 1 / 3)
    np.testing.assert_allclose(weights[:, -1], [model.weight for model in result.models])
    assert list(result.plot("patients").axes[0].lines[1].get_ydata()) == [3, 4, 4]


def test_follow_up_lanes_end_at_a_dlt_or_the_last_day_counted():
    data = {"cohort": [1] * 3, "dose": [10] * 3, "dlt": ["no", "yes", ""], "followup": [50, 9, 12]}
    figure = dosefind.recommend(SMALL | {"followup": {"window": 28}}, data).plot("followup")
    assert [line.get_xdata()[0] for line in figure.axes[0].lines] == [28, 9, 12]


@pytest.mark.parametrize(
    ("outcomes", "title"),
    [
        ("1NNN 2NNT 2NNN 2TNT", "Stop the trial: the MTD is 20 mg"),
        ("1NNN 2NNN 3NNN 3NNN", "Stop the trial at 40 mg: the MTD was not reached"),
        ("1TTT", "Stop the trial: no dose is selected"),
    ],
)
def test_a_stop_is_advice_to_a_meeting_and_no_final_report(outcomes, title):
    document = dosefind.recommend(SMALL | {"stop": {"max_patients": 12}}, outcomes).document()
    advice = blocks(document, Callout)[0]
    assert (document.title, advice.title) == ("Dose escalation meeting", title)
    assert ("95% interval" in advice.lines[-1]) == (outcomes != "1TTT")


TWO_DRUGS = [{"name": name, "doses": [1, 2]} for name in ("$x^$", "<b>")]
BETA = {"type": "beta", "a": 0.5, "b": 1}
BLRM = {"type": "blrm", "reference_dose": 40, "mean": [-1, 0], "sd": [2, 0.7]}


@pytest.mark.parametrize(
    ("design", "data"),
    [
        (SMALL, None),
        (SMALL, "1NPP 2PPPPPP 3PPPPPPPPPPPPPP"),
        (SMALL | {"model": BLRM}, {"dose": [10, 15], "dlt": [0, 0]}),
        (SMALL | {"model": [CRM | {"name": "$x^$"}, BLRM | {"name": "_<b>"}]}, "1NNN"),
        ({"doses": [1], "target": 0.3, "model": BETA}, "1NT"),
        ({"drug": TWO_DRUGS, "target": 0.3, "model": BETA}, "1NNN"),
    ],
    ids=["no patients", "many pending", "unplanned", "awkward names", "one dose", "two drugs"],
)
def test_unusual_trials_have_a_whole_report(design, data):
    result = dosefind.recommend(design, data)
    html = to_bytes(result.document(), ".html").decode()
    assert html.count("<svg") == len(result.plots) >= 2
    assert "<b>" not in re.sub(r"<!--.*?-->", "", html)
    assert max(map(len, str(result).splitlines())) <= 80
    assert "<svg" not in result._repr_html_()


@pytest.mark.parametrize("kind", ["boin", "keyboard", "3+3"])
def test_a_comparator_claims_nothing_about_untried_doses(kind):
    result = dosefind.recommend(SMALL | {"model": {"type": kind}}, "1NNN 2NNT")
    document = result.document()
    assert [cell.text for cell in document.table().column(4)[:2]] == ["0.0%", "33.3%"]
    assert document.table().rows[2][4:7] == [None] * 3
    assert "decisions" in document.tables()
    assert "posterior mean" not in to_text(document, full=True)
    assert to_bytes(document, ".html").count(b"<svg") == 2


@pytest.mark.parametrize("scenarios", [2, 3])
def test_long_titles_stay_within_their_panels(scenarios):
    figure, axes = scenario_panels(["W" * 90] * scenarios, ["1", "2"], "Dose", "Selected")
    figure.draw_without_rendering()
    for ax in axes:
        (title,) = (x for x in ax.get_children() if isinstance(x, Text) and "W" in x.get_text())
        assert title.get_window_extent().x1 <= ax.get_window_extent().x1


def test_a_report_never_replaces_the_listing(tmp_path):
    listing = Path(shutil.copy(EXAMPLE / "patients.csv", tmp_path))
    with pytest.raises(dosefind.InputError, match="is an input"):
        dosefind.recommend(EXAMPLE / "design.toml", listing).report(listing)
    assert listing.read_bytes() == (EXAMPLE / "patients.csv").read_bytes()
