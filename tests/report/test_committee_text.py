"""What a committee never sees: raw keys, long decimals, "1 patients", or a target nobody chose."""

import re
from itertools import pairwise
from pathlib import Path

import pytest

import dosefind
from dosefind.design.differences import differences
from dosefind.report.document import Bullets, Callout, Facts, Heading, Paragraph, Plot
from dosefind.report.table import Table, text_of
from tests.designs import blrm

ROOT = Path(__file__).parents[2]
TEMPLATES = sorted(ROOT.glob("src/dosefind/templates/*/design.toml"))
EXAMPLES = sorted(ROOT.glob("examples/*/design.toml"))
COUNTED = "patient|participant|DLT|dose|cohort|outcome|day|level|event|response|path|row|meeting"
FAULTS = {
    "a raw key": r"\b[a-z]+(?:_[a-z]+)+\b|\bcoherent\b|^eliminate$|^overdose$|Warning: \w+-",
    "a drug that is not given": r"\+ (?:[A-Z] )?0(?![.\d]| pending| not| off)|(?<![.,\d])0 \+ ",
    "a long decimal": r"\d\.0*[1-9]\d{4,}",
    "a plural after one": rf"(?<![\d,≥] )(?<![\d.,/–])\b1 (?:\w+ )?(?:{COUNTED})s\b",
    "a target that nobody chose": r"(?:[Tt]arget|near|above|least|rate)\D{0,12}(?:24\.5%|0\.245)",
}


def texts(document):
    """All that is printed, but for formulas and the design file that closes a report."""
    for block in document.walk(full=True):
        match block:
            case Heading(text):
                yield text
            case Paragraph(text, lead):
                yield f"{lead} {text}"
            case Bullets(items):
                yield from items
            case Facts(pairs):
                yield from (f"{label}: {value}" for label, value in pairs)
            case Callout(title, lines):
                yield from (title, *lines)
            case Plot():
                yield block.caption
            case Table():
                yield from (block.caption, *block.header, *block.groups, *block.notes)
                yield from (text_of(cell) for row in block.rows for cell in row)


def faults(lines, own_words=""):
    """Names that come from the user's own files are theirs to choose."""
    return [
        f"{kind}: {text}"
        for text in lines
        for kind, pattern in FAULTS.items()
        for found in re.findall(pattern, text)
        if kind != "a raw key" or found not in own_words
    ]


@pytest.mark.parametrize(
    "text",
    ["max_step_up", "coherent", "weight 0.333333", "1 patients", "nearest the target of 24.5%"],
)
def test_the_scan_finds_each_kind(text):
    assert len(faults([text])) == 1


def name(path):
    return f"{path.parts[-3]}/{path.parts[-2]}"


@pytest.mark.parametrize("path", [*TEMPLATES, *EXAMPLES], ids=name)
def test_a_meeting_report_is_in_words(path):
    listing = path.with_name("patients.csv")
    rows = listing.read_text().splitlines() if listing.exists() else [""]
    listings = [listing] if len(rows) > 1 else [None, "1T", "1NNN 2NNT"]
    for data in listings:
        if isinstance(data, str) and "[[arm]]" in path.read_text():
            continue  # An outcome string names no arm.
        assert faults(texts(dosefind.recommend(path, data).document()), rows[0]) == []


SAMPLED = ("combination", "combination-history", "history", "mono-and-combination")
"""Their appendices take from 5 to 25 seconds."""


@pytest.mark.parametrize(
    "path", [*TEMPLATES, *(path for path in EXAMPLES if path.parent.name not in SAMPLED)], ids=name
)
def test_an_appendix_is_in_words(path):
    scenarios = next(path.parent.glob("scenarios.csv"), None)
    result = dosefind.protocol(path, scenarios, trials=20, cohorts=1, workers=1)
    assert faults(texts(result.document())) == []


def test_any_amendment_is_in_words():
    designs = [dosefind.load_design(path) for path in (*TEMPLATES, *EXAMPLES)]
    for before, now in pairwise(designs):
        changes = [*map(str, differences(before, now))]
        assert changes
        assert faults(changes) == []
        assert not re.search("not set|mtd-1|fold [0-9]", " ".join(changes))


def test_an_appendix_with_arms_is_in_words_and_keeps_the_elicited_quantiles():
    asked = {2: [0.01, 0.05, 0.3], 10: [0.08, 0.3, 0.7]}
    design = dosefind.calibrate.prior(asked, design=blrm(stop={"max_patients": 6})).design.to_dict()
    design["model"]["shift"] = {"BID": {"mean": 0, "sd": 0.7}}
    design["arm"] = [{"name": "QD"}, {"name": "BID"}]
    document = dosefind.protocol(design, trials=100, cohorts=1, workers=1).document()
    assert faults(texts(document)) == []
    assert [cell.value for cell in document.table("elicited").column(2)] == [*asked[2], *asked[10]]


def test_the_middle_of_an_interval_is_never_called_the_target(tmp_path):
    design = blrm(select={"rule": "closest"}, stop={"max_patients": 6})
    assert dosefind.load_design(design).target == 0.245
    study = dosefind.Study.start(tmp_path / "study", design)
    meeting = study.meet("1NNN 2NNT")
    study.decide(close=True, reason="An invented reason.")
    for result in (meeting, study.report(), study.log(), dosefind.protocol(design, workers=1)):
        assert faults(texts(result.document())) == []
    assert "above the middle of the target interval" in " ".join(texts(meeting.document()))
