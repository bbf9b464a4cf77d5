"""Opens a file or a pipe, gzipped or not, as bytes or as blocks of text."""

import codecs
import gzip
import io
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NoReturn

import polars as pl

from topk_engine import InvalidInput

STDIN = "-"
BLOCK_SIZE = 1 << 22
_GZIP = b"\x1f\x8b"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True)
class Table:
    format: str
    columns: list[str]
    # Reads the columns at these positions, once. A batch names each column by its position.
    batches: Callable[[Sequence[int]], Iterator[pl.DataFrame]]
    first_row: int = 1
    separator: str | None = None

    def place(self, index: int) -> str:
        return f"{'row' if self.separator else 'record'} {self.first_row + index:,}"


def refuse(message: str) -> NoReturn:
    raise InvalidInput("file", message)


@contextmanager
def opened(path: str, encoding: str) -> Iterator[IO[bytes] | IO[str]]:
    """Parquet as bytes and all else as text. Errors inside the block get the file's name."""
    name = "standard input" if path == STDIN else path
    try:
        with ExitStack() as stack:
            stream: Any = sys.stdin.buffer if path == STDIN else Path(path).open("rb")  # noqa: SIM115
            stack.enter_context(stream)
            if not hasattr(stream, "peek"):
                stream = io.BufferedReader(stream)
            streamed = not stream.seekable()
            if stream.peek(2).startswith(_GZIP):
                stream, streamed = stack.enter_context(gzip.open(stream)), True
            start = stream.peek(4)
            if start.startswith(_WORKBOOKS):
                refuse("this is a workbook or a zip archive; save or unpack the table as CSV")
            if start.startswith(b"PAR1"):
                yield io.BytesIO(stream.read()) if streamed or path == STDIN else stream
            else:
                yield io.TextIOWrapper(stream, _codec(encoding))
    except InvalidInput as error:
        raise InvalidInput(error.field, f"{name}: {error}") from None
    except UnicodeError:
        refuse(f"{name}: not {encoding} text; name its encoding, as in --encoding cp1252 or utf-16")
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        refuse(f"{name}: the gzip data is damaged ({error})")
    except OSError as error:
        refuse(f"{name}: {error.strerror or error}")
    except pl.exceptions.PolarsError as error:
        refuse(f"{name}: cannot be read ({str(error).splitlines()[0]})")


def next_lines(text: IO[str]) -> str:
    """The next block, ending where a line does."""
    return text.read(BLOCK_SIZE) + text.readline()


def _codec(encoding: str) -> str:
    try:
        "".encode(encoding)
    except LookupError:
        refuse(f"--encoding {encoding} is not a known text encoding")
    return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
