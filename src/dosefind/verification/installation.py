"""The installed package against answers that were found without it."""

from collections.abc import Iterator
from importlib import import_module

from dosefind.core.progress import Progress
from dosefind.verification.cases import sampler
from dosefind.verification.cases.case import Case
from dosefind.verification.check import VerificationCheck

COLLECTIONS = (
    "worked",
    "models",
    "boundaries",
    "rules",
    "pending",
    "refusals",
    "published",
    "tables",
    "peers",
    "expansion",
    "efficacy",
)
"""Modules of `verification.cases`, each with a function `cases()`."""


def all_cases(seed: int = 1) -> list[Case]:
    modules = (import_module(f"dosefind.verification.cases.{name}") for name in COLLECTIONS)
    return [*(case for module in modules for case in module.cases()), *sampler.cases(seed)]


def check_installation(seed: int, progress: Progress) -> Iterator[VerificationCheck]:
    cases = all_cases(seed)
    for done, case in enumerate(cases, 1):
        yield case.run()
        progress(done / len(cases))
