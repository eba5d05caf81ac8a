from hypothesis import given, settings
from hypothesis import strategies as st

from dosefind.core.wording import count, fixed, listed, percent, setting, significant
from dosefind.report.table import Bar

seeded = settings(derandomize=True, deadline=None, database=None)


def test_a_value_near_a_cutoff_gets_more_digits():
    assert str(percent(0.2512, near=[0.25])) == "25.1%"
    assert str(percent(0.25004, near=[0.25])) == "25.004%"
    assert str(percent(0.25, near=[0.25, None])) == "25.0%"
    assert str(fixed(0.2496, near=[0.25])) == "0.2496"


@seeded
@given(st.integers(1, 99), st.floats(1e-9, 1e-2), st.sampled_from([-1, 1]))
def test_the_text_is_on_the_same_side_of_the_cutoff_as_the_value(hundredths, distance, side):
    cutoff = hundredths / 100
    shown = float(percent(cutoff + side * distance, near=[cutoff]).text.strip("<>%"))
    assert (shown - hundredths) * side > 0


def test_only_a_certainty_reads_as_one():
    texts = [str(percent(p)) for p in (0, 1e-9, 1 - 1e-9, 1)]
    assert texts == ["0.0%", "<0.1%", ">99.9%", "100.0%"]


def test_odd_values():
    assert str(fixed(-1e-9)) == "0.00"
    assert {str(f(float("nan"))) for f in (fixed, percent, significant)} == {"–"}
    assert setting(0.165) == "16.5%"


def test_phrases():
    assert (count(1, "DLT"), count(1200, "DLT")) == ("1 DLT", "1,200 DLTs")
    assert [listed("abcd"[:n], most=3) for n in (0, 1, 2, 4)] == [
        "",
        "a",
        "a and b",
        "a, b, c and 1 more",
    ]


@seeded
@given(st.floats(0, 1), st.floats(0, 1))
def test_a_bar_fills_its_width_in_proportion(first, second):
    low, high = sorted((first, second))
    shares = (low, high - low, 1 - high)
    cells = Bar(*shares).cells(10)
    assert sum(cells) == 10
    assert all(n >= 0 and abs(n - 10 * p) <= 1 + 1e-9 for n, p in zip(cells, shares, strict=True))
