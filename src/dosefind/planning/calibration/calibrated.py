"""What every calibration gives: a design that loads as it is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Any

from dosefind.core.arguments import numbers
from dosefind.core.errors import InputError, ResultWarning
from dosefind.core.ladder import plain
from dosefind.core.settings import show
from dosefind.design.design import Design
from dosefind.files.design_file import load_design
from dosefind.files.writing import check_output, write_file
from dosefind.planning.check import check
from dosefind.result import Result


@dataclass(frozen=True, kw_only=True)
class Calibrated(Result):
    design: Design
    """The design with the new settings in it."""
    base: Design | None
    """The design that was given, if any. It supplied every other setting."""

    @cached_property
    def flags(self) -> tuple[ResultWarning, ...]:
        """What `dosefind.check` says of the new design."""
        try:
            return check(self.design).warnings
        except InputError as error:
            return (ResultWarning("cannot-start", str(error)),)

    @property
    def warnings(self) -> tuple[ResultWarning, ...]:
        return self.flags

    def to_toml(self) -> str:
        """The new design, as a file holds it."""
        return self.design.to_toml()

    def save(self, path: str | PathLike[str]) -> None:
        """Write the new design to `path`, but never over the one that it was made from."""
        given = [self.base.sha256] if self.base and self.base.sha256 else []
        write_file(check_output(path, suffixes=[".toml"], checksums=given), self.to_toml())


def outline(doses: Sequence[float], target: float) -> dict[str, Any]:
    """The least that a design needs beside its model."""
    amounts = numbers("doses", doses)
    if amounts.ndim != 1:
        raise InputError(f"doses: {show(doses)} is not a list. Write one such as [5, 10, 20].")
    settings: dict[str, Any] = {"doses": list(map(plain, amounts.tolist())), "target": target}
    if not 0.05 < target < 0.95:
        half = min(target, 1 - target) / 2
        settings["interval"] = [target - half, target + half]
    return settings


def with_models(settings: Mapping[str, Any], models: Sequence[Mapping[str, Any]]) -> Design:
    return load_design({**settings, "model": list(models) if len(models) > 1 else models[0]})


def rounded(value: float, digits: int = 6) -> float:
    """To so many significant digits, so that a protocol can print the number that is used."""
    return float(f"{value:.{digits}g}")


def one_drug(design: Design, what: str) -> None:
    if len(design.ladder.drugs) > 1:
        raise InputError(f"{design.source}: {what} is for one drug, and this design has several.")
