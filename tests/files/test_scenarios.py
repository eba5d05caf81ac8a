import numpy as np
import pandas as pd
import pytest

from dosefind import InputError
from dosefind.files.scenarios import Scenario, read_scenarios
from tests.files.support import crm, csv, workbook

DESIGN = crm((1, 2.5, 5))
LOW = Scenario("low", (0, 0.125, 1))


@pytest.mark.parametrize(
    "given",
    [
        csv("scenario,1,2.5,5\nlow,0,0.125,1"),
        csv("Assumed curves\n\nScenario;5 mg;2,5 mg;1 mg;note\nlow;100%;0,125;0;steep"),
        workbook({"Truth": [["scenario", 1, 2.5, 5], ["low", 0, 0.125, 1]]}),
        pd.DataFrame({"scenario": ["low"], 1: [0], 2.5: [0.125], 5: [1]}),
        [{"scenario": "low", "1": 0, "2.5": 0.125, "5": 1}],
        {"low": [0, 0.125, 1]},
        [LOW],
        LOW,
    ],
)
def test_named_scenarios(given):
    assert read_scenarios(DESIGN, given) == (LOW,)


@pytest.mark.parametrize("given", [LOW.truth, [LOW.truth], np.array([LOW.truth])])
def test_bare_lists(given):
    assert read_scenarios(DESIGN, given) == (Scenario("Scenario 1", LOW.truth),)


def test_a_file_is_remembered_when_its_scenarios_are_passed_on():
    first = read_scenarios(DESIGN, csv("scenario,1,2.5,5\nlow,0,0.125,1"))
    assert len(read_scenarios(DESIGN, first)[0].sha256) == 64


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (csv("scenario,1,2,3\na,0,0,0"), "no column for 2.5 mg and 5 mg"),
        (csv("scenario,1,2.5,5,10\na,0,0,0,0"), "not doses of the design"),
        (csv("scenario,1,2.5,5,5.0\na,0,0,0,0"), "two columns"),
        (csv("scenario,1,2.5,5\na,0,0,30"), 'row 2, column "5": "30" .* write 0.3'),
        (csv("scenario,1,2.5,5\na,0,,0"), "a blank"),
        (csv("scenario,1,2.5,5\na,0,1,0,2,0,3"), "more cells than headers"),
        (csv("scenario,1,2.5,5\na,0,0,0\na,0,0,1"), "two scenarios"),
        (csv("a,0,0,1\nscenario,1,2.5,5\nb,0,0,0"), "looks like data"),
        (csv("scenario,1,2.5,5"), "no scenario"),
        ([[0.1, 0.2]], "2 probabilities for 3 doses"),
        ([0.1, -0.2, float("nan")], "at 2.5 mg"),
        ([], "no scenario"),
        (None, "holds no scenarios"),
    ],
)
def test_refusals(given, cause):
    with pytest.raises(InputError, match=cause):
        read_scenarios(DESIGN, given)
