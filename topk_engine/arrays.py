"""Array types, and the checks that turn a caller's numbers into them."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from topk_engine.errors import InvalidInput

Ints: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]
Bools: TypeAlias = NDArray[np.bool_]

MAX_COUNT = 2**53  # floats hold every whole number up to here


def no_ints() -> Ints:
    return np.zeros(0, np.int64)


def as_numbers(field: str, values: ArrayLike, size: int | None = None) -> Floats:
    try:
        numbers = np.array(values, np.float64)
    except (TypeError, ValueError, OverflowError):
        raise InvalidInput(field, f"{field} must be a list of numbers") from None
    if numbers.ndim != 1:
        raise InvalidInput(field, f"{field} must be a flat list of numbers")
    if size is not None and len(numbers) != size:
        raise InvalidInput(field, f"{field} needs {size} values, got {len(numbers)}")
    refuse_where(field, ~np.isfinite(numbers), numbers, "must be finite")
    return numbers


def as_counts(field: str, values: ArrayLike, size: int | None = None) -> Ints:
    numbers = as_numbers(field, values, size)
    bad = (numbers < 0) | (numbers > MAX_COUNT) | (numbers != np.floor(numbers))
    refuse_where(field, bad, numbers, "must be a whole number from 0 to 2^53")
    return numbers.astype(np.int64)


def refuse_where(field: str, bad: Bools, values: Floats | Ints, rule: str) -> None:
    if bad.any():
        at = int(bad.argmax())
        raise InvalidInput(field, f"{field}[{at}] {rule}, got {values[at]:g}")
