"""Array types. Wherever there is a dose axis it comes before that of the trials, which is last."""

from collections.abc import Sequence
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.signedinteger[Any]]
Bools: TypeAlias = NDArray[np.bool_]


class Batched:
    """The base of a dataclass whose arrays all have the trials on their last axis.

    A field may also be another such record, or something that all the trials share.
    """

    def _fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}  # type: ignore[attr-defined]

    def take(self, trials: Ints | slice) -> Self:
        """These trials, in this order."""

        def of(value: Any) -> Any:
            if not isinstance(value, np.ndarray):
                return value.take(trials) if isinstance(value, Batched) else value
            return value[..., trials] if isinstance(trials, slice) else value.take(trials, axis=-1)

        return type(self)(**{name: of(value) for name, value in self._fields().items()})

    def put(self, trials: Ints | slice, other: Self) -> None:
        """Overwrite these trials with the other's."""
        for name, values in other._fields().items():
            if isinstance(values, np.ndarray):
                getattr(self, name)[..., trials] = values

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The trials of all the parts, which must be alike in all but their arrays."""
        fields = parts[0]._fields()
        for name, value in fields.items():
            if isinstance(value, np.ndarray) and len(parts) > 1:
                fields[name] = np.concatenate([getattr(part, name) for part in parts], axis=-1)
        return cls(**fields)
