"""The design that a new model is to go into. Its own model may be missing, or out of date."""

from typing import Any

import numpy as np

from dosefind.core.errors import InputError
from dosefind.design.design import Design
from dosefind.files.design_file import DesignLike, load_design, read_settings


class _WithStandIn(Design):
    """Its model is none of the user's, and so is never shown or saved."""

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in super().to_dict().items() if key != "model"}


def load_base(design: DesignLike) -> Design:
    """As `load_design`, except that a faulty model, such as a skeleton for other doses, is let go.

    The design then holds a stand-in for it.
    """
    try:
        return load_design(design)
    except InputError:
        written, source, checksum = read_settings(design)
        doses = written.get("doses")
        if not isinstance(doses, list) or not doses:
            raise
    skeleton = np.linspace(0.1, 0.5, len(doses)).tolist()
    settings = {**written, "model": {"type": "crm", "skeleton": skeleton, "sd": 1}}
    return _WithStandIn(settings, source=source, sha256=checksum)
