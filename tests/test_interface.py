"""What users may expect of every exported name, whenever it was added."""

import doctest
import inspect
import re
import shutil
import subprocess
import sys
from functools import cached_property
from importlib.metadata import version
from math import log
from pathlib import Path
from typing import get_args, get_type_hints

import pytest

import dosefind

ROOT = Path(__file__).parent.parent
EXPORTED = {
    name: getattr(module, name)
    for module in (dosefind, dosefind.calibrate)
    for name in module.__all__
    if name != "calibrate"
}
FUNCTIONS = [name for name, value in EXPORTED.items() if inspect.isfunction(value)]
MACHINERY = ("core.endpoints",
    "core.decisions", "core.ladder", "core.trial", "design.accrual", "design.columns",
    "design.followup", "engine.expansion.Review",
    "engine.live", "engine.observed", "engine.pending_analysis.PendingAnalysis",
    "models", "planning.calibration.space", "policies", "report", "rules", "simulation.truth",
    "verification.estimate", "arms.waiting", "design.arms", "files.listings.arms",
)  # fmt: skip
"""Results hold these for the reports' sake. No function returns one, and they may change."""


def members(cls):
    """The functions behind the public methods and properties that dosefind wrote."""
    for owner in cls.__mro__:
        if owner.__module__.startswith("dosefind"):
            for name, member in vars(owner).items():
                if isinstance(member, property | cached_property):
                    member = member.fget if isinstance(member, property) else member.func
                if not name.startswith("_") and inspect.isfunction(
                    member := inspect.unwrap(member)
                ):
                    yield name, member


def classes_in(hint):
    if arguments := get_args(hint):
        return {cls for argument in arguments for cls in classes_in(argument)}
    return {hint} if inspect.isclass(hint) and hint.__module__.startswith("dosefind") else set()


@pytest.mark.parametrize("name", EXPORTED)
def test_hints_resolve_and_returned_types_are_exported(name):
    value = EXPORTED[name]
    hints, allowed = get_type_hints(value), ()
    if inspect.isfunction(value):
        assert set(hints) == {*inspect.signature(value).parameters, "return"}
        hints = {name: hints["return"]}
    else:
        hints |= {key: get_type_hints(member)["return"] for key, member in members(value)}
        allowed = tuple(f"dosefind.{place}" for place in MACHINERY)
    missing = {
        f"{key}: {cls.__name__}"
        for key, hint in hints.items()
        for cls in classes_in(hint)
        if EXPORTED.get(cls.__name__) is not cls and not key.startswith("_")
        if not f"{cls.__module__}.{cls.__name__}".startswith(allowed)
    }
    assert missing == set()


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_docstring_has_every_parameter_and_an_example_that_runs(name, tmp_path, monkeypatch):
    function = EXPORTED[name]
    arguments, example = inspect.getdoc(function).partition("Args:")[2].split("Example:")
    assert set(inspect.signature(function).parameters) - set(re.findall(r"\w+", arguments)) == set()
    assert f".{name}(" in example
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    test = doctest.DocTestParser().get_doctest(example, {"dosefind": dosefind}, name, None, 0)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(test)
    assert attempted > 0
    assert failed == 0


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_manual_lists_the_function_and_is_right_about_its_keywords(name):
    assert re.search(
        rf"[`.]{name}[(`]", (ROOT / "docs/reference/python.md").read_text(encoding="utf-8")
    )
    parameters = set(inspect.signature(EXPORTED[name]).parameters)
    assert "data" not in parameters or {"current", "as_of", "sheet", "events"} <= parameters


def test_a_result_whose_json_has_warnings_has_them_as_an_attribute():
    """The base's empty default must not hide any. test_conformance.py compares their values."""
    for cls in EXPORTED.values():
        if inspect.isclass(cls) and issubclass(cls, dosefind.Result):
            in_json = '"warnings"' in inspect.getsource(cls.to_dict)
            assert not in_json or cls.warnings is not dosefind.Result.warnings, cls


def test_a_result_with_no_frame_of_its_own_gives_its_main_table_unrounded():
    frame = dosefind.calibrate.skeleton(0.25, 0.05, 2, 2, sd=1).to_frame()
    # Lee and Cheung (2009): log s1 = log 0.25 × log 0.2 / log 0.3.
    expected = [0.25 ** (log(0.2) / log(0.3)), 0.25]
    assert list(frame.iloc[:, 1]) == pytest.approx(expected, abs=1e-12)


def test_the_version_is_that_of_the_installed_package():
    assert dosefind.__version__ == version("dosefind")


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("dosefind.__version__", {"numpy", "pandas", "matplotlib"}),
        ("[getattr(dosefind, name) for name in dosefind.__all__]", {"pandas", "matplotlib"}),
    ],
)
def test_slow_libraries_are_not_imported_until_used(code, absent):
    command = [sys.executable, "-c", f"import sys, dosefind; {code}; print(*sys.modules)"]
    assert absent & set(subprocess.check_output(command, text=True).split()) == set()
