"""Array types. Wherever there is a dose axis it comes before that of the trials, which is last."""

from collections.abc import Sequence
from typing import Any, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.signedinteger[Any]]
Bools: TypeAlias = NDArray[np.bool_]


Scalar = TypeVar("Scalar", bound=np.generic)
FEW = 2000
"""For fewer elements than this, the plainest call is also the quickest."""


def where(mask: Bools | bool, if_true: ArrayLike, otherwise: ArrayLike) -> NDArray[Any]:
    """`np.where`, by arithmetic on the bits. With no branch to guess, it is much faster."""
    if np.size(mask) < FEW:
        return np.where(mask, if_true, otherwise)
    dtype = np.result_type(if_true, otherwise)
    yes, no = (np.asarray(each, dtype).view(f"i{dtype.itemsize}") for each in (if_true, otherwise))
    bits: NDArray[Any] = (yes ^ no) * mask
    bits ^= no
    return bits.view(dtype)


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
