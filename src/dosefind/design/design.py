"""A design: its settings as written, and what follows from them."""

import re
from collections.abc import Mapping
from copy import deepcopy
from functools import cached_property
from typing import Any

from dosefind.core.errors import ResultWarning
from dosefind.design.build import check_settings
from dosefind.design.checked import CheckedSettings


class Design(CheckedSettings):
    """A checked, immutable design. Make one with `dosefind.load_design`.

    Everything in it is worked out from the settings that `to_toml` writes, so the two always agree.
    """

    source: str
    """The name of its file."""
    sha256: str | None
    attachments: tuple[tuple[str, str | None], ...]
    """The name and checksum of each history file that was read with the design."""
    notes: tuple[ResultWarning, ...]
    """Warnings from reading those files."""
    _written: dict[str, Any]
    has_arms = False
    """If so, it is an `ArmsDesign`."""

    def __init__(
        self,
        written: Mapping[str, Any],
        *,
        source: str = "design",
        sha256: str | None = None,
        attachments: tuple[tuple[str, str | None], ...] = (),
        notes: tuple[ResultWarning, ...] = (),
    ) -> None:
        origin = {"source": source, "sha256": sha256, "attachments": attachments, "notes": notes}
        checked = check_settings(written, source)
        vars(self).update(vars(checked), **origin, _written=deepcopy(dict(written)))

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(
            f"{name}: a design cannot be changed. Load a changed to_dict() instead."
        )

    def __repr__(self) -> str:
        kinds = ", ".join(model.type for model in self.models)
        return f"<Design {self.name!r}: {len(self.ladder)} doses, {kinds}, target {self.target:g}>"

    @cached_property
    def warnings(self) -> tuple[ResultWarning, ...]:
        models = *self.models, *self.response_models
        found = (warning for model in models for warning in model.warnings(self.ladder))
        return (
            *self.notes,
            *found,
            *(self.expansion.warnings(self.plan) if self.expansion else ()),
        )

    def changed(self, **settings: Any) -> "Design":
        """The design with these top-level keys or whole tables instead. None drops one."""
        written = {k: v for k, v in (self._written | settings).items() if v is not None}
        return Design(written, source=self.source, attachments=self.attachments, notes=self.notes)

    def of_arm(self, name: str | None) -> "Design":
        """The doses and rules of one arm. A design without arms has only its own."""
        return self

    @property
    def stated_name(self) -> str:
        """Blank where `name` is only the default."""
        return self.name if "name" in self._written else ""

    def to_dict(self) -> dict[str, Any]:
        """The settings as written. Change the copy and pass it to `load_design` for a variant."""
        return deepcopy(self._written)

    def to_toml(self) -> str:
        import tomli_w

        # Each list of numbers on one line.
        return re.sub(
            r"\[\n((?: +[-+.\de]+,\n)+) *\]",
            lambda found: f"[{' '.join(found[1].split())[:-1]}]",
            tomli_w.dumps(self.to_dict()),
        )
