"""The written appendix."""

import io
import re

import docx
import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import norm

import dosefind
from dosefind.report.document import Bullets, Callout, Formula, Heading, Paragraph, Plot
from dosefind.report.render.formats import to_bytes
from dosefind.report.render.terminal import to_text
from dosefind.report.sections.models import readable
from dosefind.report.table import Table
from tests.designs import blrm, crm, fixed

STOP = {"max_patients": 12}
POWER, LOGISTIC = crm()["model"], blrm()["model"]
KINDS = {
    "crm": crm(),
    "averaged": crm(model=[POWER, POWER | {"link": "logistic"}, LOGISTIC | {"reference_dose": 8}]),
    "mixture": blrm(model=[LOGISTIC | {"weight": 0.8}, LOGISTIC | {"sd": [3, 1], "weight": 0.2}]),
    "beta": crm(model={"type": "beta", "a": [1, 1, 1, 2, 2], "b": 4}),
    "curves": fixed([0.1, 0.2, 0.3], [0.2, 0.4, 0.6]),
    "one dose": fixed([0.1], [0.5]),
    "late": crm(followup={"window": 28, "weight": "adaptive"}, accrual={"gap": 9}),
    "late, no accrual": crm(followup={"window": 28}),
    "boin": crm(model={"type": "boin"}),
    "keyboard": crm(model={"type": "keyboard"}),
    "3+3": crm(model={"type": "3+3"}),
}


def appendix(design, scenarios=None, **options):
    return dosefind.protocol({"stop": STOP} | design, scenarios, workers=1, **options)


def blocks(document, kind):
    return [block for block in document.walk(full=True) if isinstance(block, kind)]


def prose(document):
    texts = [f"{block.lead} {block.text}" for block in blocks(document, Paragraph)]
    texts += [item for block in blocks(document, Bullets) for item in block.items]
    return "\n".join(texts + [note for table in blocks(document, Table) for note in table.notes])


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_design_has_its_rules_and_references_in_numbered_sections(kind):
    result = appendix(KINDS[kind], trials=100)
    document = result.document()
    text = prose(document)
    assert all(clause.text in text for clause in result.design.policy.describe())
    if result.design.fits_curve:
        priors = (model.statement(result.design.ladder).prior for model in result.design.models)
        assert all(readable(prior) in text for prior in priors)

    headings = [block.text for block in blocks(document, Heading) if block.level == 1]
    assert [int(heading.split()[0]) for heading in headings] == [*range(1, len(headings) + 1)]
    for word, numbered in (("Table", Table), ("Figure", Plot)):
        for number, block in enumerate(blocks(document, numbered), 1):
            assert re.match(rf"{word} {number}\. [A-Z]", block.caption)

    entries = re.findall(r"^ (\S+) [A-Z]+\b.*? \((\d{4})\)\. .*$", text, re.MULTILINE)
    cited = re.findall(r"[(;] ?([A-Z][\w']+)[^();\n]*? (\d{4})(?=[);])", text)
    assert set(entries) == set(cited) != set()


@pytest.fixture(scope="module")
def result():
    limits = {"max_fold": [{"fold": 2.5}, {"fold": 2, "from_dlts": 2}], "hold_above": 0.2}
    stop = {"max_patients": 15, "enough": [{"patients_at_dose": 6, "p_target": 0.45}, {"dlts": 5}]}
    return appendix(blrm(limits=limits, stop=stop))


def test_the_formulas_carry_the_settings_and_the_defaults(result):
    assert {
        "d is barred if P_{over}(x) > 0.25 at any dose x ≤ d",
        "stop if P(p(d) > 0.245 | data) > 0.9 at the lowest dose d",
        "level(d*) ≤ level(c) + 1",
        "d* ≤ 2.5 × c",
        "d* ≤ 2 × c if Σ_{d} y(d) ≥ 2",
        "d* ≤ c if n(c) < 3",
        "d* ≤ c if P_{over}(c) ≥ 0.2",
        "d* = arg max_{d} P_{target}(d)",
        "stop if n(d*) ≥ 6 and P_{target}(d*) ≥ 0.45",
        "stop if n(d*) ≥ 1 and Σ_{d} y(d) ≥ 5",
    } <= {block.text for block in blocks(result.document(), Formula)}


def test_the_numbers_are_those_of_the_json(result):
    data, tables = result.to_dict(), result.document().tables()

    def values(name, column):
        return [cell and cell.value for cell in tables[name].column(column)]

    assert values("prior", 1) == [row["mean"] for row in data["check"]["doses"]]
    assert values("paths", -1) == [path["probability"] for path in data["pathways"]["paths"]]
    advised = [
        next((row for row in case["doses"] if row["dose"] == case["decision"]["dose"]), {})
        for case in data["cases"]
    ]
    for column, key in enumerate(("estimate", "p_target", "p_over"), 3):
        assert values("hypothetical", column) == [row.get(key) for row in advised]
    for column, design in enumerate(data["comparison"]["designs"], 1):
        correct = [scenario["correct"] for scenario in design["scenarios"]]
        assert values("compared correct", column)[: len(correct)] == correct
    truth = [scenario["truth"] for scenario in data["comparison"]["designs"][0]["scenarios"]]
    assert np.transpose([values("true scenarios", i) for i in range(1, 11)]).tolist() == truth


@pytest.mark.parametrize("robust", [None, 0.2])
def test_the_quantiles_that_a_prior_was_elicited_from_outlast_its_file(tmp_path, robust):
    asked = {10: [0.01, 0.05, 0.3], 50: [0.08, 0.3, 0.7]}
    made = dosefind.calibrate.prior(asked, reference_dose=50, robust=robust, design=blrm(stop=STOP))
    made.save(tmp_path / "design.toml")
    result = dosefind.protocol(tmp_path / "design.toml", trials=100, cohorts=1, workers=1)
    (table,) = (t for name, t in result.document().tables().items() if "elicited" in name)
    assert [cell.value for cell in table.column(2)] == [*asked[10], *asked[50]]
    model = made.model  # At the reference dose, the logit of the rate is normal.
    expected = expit(norm.ppf([0.025, 0.5, 0.975], model.mean[0], model.sd[0]))
    np.testing.assert_allclose([cell.value for cell in table.column(3)[3:]], expected, atol=1e-6)


def test_a_case_names_the_rule_that_holds_it_back():
    document = appendix(crm(), cases=["1NNN 2NNN 3NNN 4NN", "1NNN 2NNT"]).document()
    short, toxic = document.table("hypothetical").rows[-2:]
    assert (short[1], short[2]) == ("0/3 at each dose from 1 to 3; 0/2 at 4", "Stay at 4")
    assert f"Rule {short[-1]}: known outcomes before escalation" in prose(document)
    assert f"Rule {toxic[-1]}: coherence" in prose(document)


def test_a_climb_that_skips_doses_names_those_that_were_given():
    document = appendix(crm(), cases=["1NNN 2NNN 4NNN 5NTN"]).document()
    assert document.table("hypothetical").rows[-1][1] == "0/3 at each of 1, 2, 4; 1/3 at 5"


def test_a_flag_is_a_finding_in_the_appendix_and_advice_to_its_author():
    document = appendix(crm(stop=STOP | {"too_toxic": 0.3})).document()
    assert "ends the trial with no dose" in prose(document)
    assert "If that is not meant" not in prose(document)
    assert not blocks(document, Callout)
    assert "stops-on-one-dlt" in to_text(document)


def test_names_stay_text_and_the_page_needs_no_network():
    name = "<b>$x^$=1+1"
    design = crm(name=name, unit="<i>", model=[POWER | {"name": name}, POWER])
    document = appendix(design, {name: [0.05, 0.1, 0.25, 0.4, 0.5]}, cohorts=1).document()
    page = to_bytes(document, ".html").decode()
    assert "&lt;b&gt;$x^$=1+1" in page
    assert not re.search(r"<b>|<i>|<script|(src|href)=\"(?!#|data:)", page)
    word = docx.Document(io.BytesIO(to_bytes(document, ".docx")))
    assert any(paragraph.text.startswith(name) for paragraph in word.paragraphs)
    assert len(word.inline_shapes) == len(document.plots())
