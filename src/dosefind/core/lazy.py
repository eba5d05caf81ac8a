"""Classes of libraries that are slow to import. Each is imported when it is first used.

An annotation such as `"lazy.DataFrame"` costs nothing, and `typing.get_type_hints` resolves it.
"""

from importlib import import_module
from typing import TYPE_CHECKING

_MODULES = {"DataFrame": "pandas", "Figure": "matplotlib.figure"}

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Figure
    from pandas import DataFrame as DataFrame
else:

    def __getattr__(name: str) -> type:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_MODULES[name]), name)
