"""The one error that bad input raises, and the warning that a result carries."""

from collections.abc import Sequence
from dataclasses import dataclass

MAX_SHOWN = 30


class InputError(ValueError):
    """Bad input. Each problem gives the place, the value and the remedy, on a line of its own."""

    @property
    def problems(self) -> tuple[str, ...]:
        return self.args

    def __str__(self) -> str:
        lines = list(self.problems[:MAX_SHOWN])
        if len(self.problems) > MAX_SHOWN:
            lines.append(f"... and {len(self.problems) - MAX_SHOWN:,} more.")
        return "\n".join(lines)


def refuse(problems: Sequence[str]) -> None:
    """Raise all the problems together, if there are any."""
    if problems:
        raise InputError(*problems)


@dataclass(frozen=True)
class ResultWarning:
    """A warning in a result: a stable code for programs and a sentence for people."""

    code: str
    message: str
