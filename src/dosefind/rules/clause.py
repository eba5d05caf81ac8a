"""A rule as a protocol states it."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Clause:
    stage: str
    """start, safety, too toxic, ceiling, floor, choice, enough, backfill or full."""
    key: str
    title: str
    text: str
    formulas: tuple[str, ...] = ()
    """The same in symbols: c is the current dose, d* the next, and n(d) and y(d) the counts."""
    source: str = ""
    """As in `Babb (1998)`."""

    def to_dict(self) -> dict[str, str]:
        return {"stage": self.stage, "key": self.key, "text": self.text}
