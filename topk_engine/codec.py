"""The stored form of engine state: MessagePack, with arrays as raw bytes."""

from typing import Any, TypeVar

import numpy as np
from msgspec import Raw, msgpack

T = TypeVar("T")


def _pack_array(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, np.ndarray):
        raise NotImplementedError(type(value))
    stored = value
    if value.dtype == np.int64 and value.size and value.min() >= 0:
        stored = value.astype(np.min_scalar_type(value.max()))
    return value.dtype.str, stored.dtype.str, value.shape, stored.tobytes()


def _unpack_array(_: type, packed: Any) -> Any:
    dtype, stored, shape, data = packed
    return np.frombuffer(data, stored).astype(dtype).reshape(shape)


def encode(state: object) -> bytes:
    return msgpack.encode(state, enc_hook=_pack_array)


def decode(data: bytes | Raw, kind: type[T]) -> T:
    return msgpack.decode(data, type=kind, dec_hook=_unpack_array)
