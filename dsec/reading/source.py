"""A file to read: its format, its bytes and its text, within limits."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import AnyStr

import chardet
import pyarrow as pa

from dsec.errors import DsecError

SUFFIXES = ".parquet, .csv, .tsv, .xlsx, .json, .jsonl or .txt, gzipped or not"
_FORMATS = {name: name for name in ("parquet", "csv", "xlsx", "json", "jsonl", "txt")}
_FORMATS |= {"pq": "parquet", "tsv": "csv", "ndjson": "jsonl"}
MAX_LINE = 2**24
MAX_DOCUMENT = 2**28
_DETECTED_FROM = 2**25
# Unicode, and what Excel saves as "CSV" in Western Europe and the Americas, Russia, China and Japan.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp1251", "gb18030", "cp932"]


class Unreadable(DsecError):
    """What is wrong with a file and what to do. `read_tables` adds the file's name."""


def format_of(name: str) -> str:
    suffix = name.lower().removesuffix(".gz").rpartition(".")[2]
    if suffix not in _FORMATS:
        raise DsecError(
            f"Cannot tell the format of {name}. Give files that end in {SUFFIXES}; a glob can pick them out."
        )
    return _FORMATS[suffix]


def is_gzipped(name: str) -> bool:
    return name.lower().endswith(".gz")


@dataclass(frozen=True)
class Source:
    name: str
    open: Callable[[], pa.NativeFile]
    encoding: str | None = None
    row_groups: range | None = None
    """The part of a parquet file to read, or None for all."""

    @contextmanager
    def _stream(self) -> Iterator[pa.NativeFile]:
        with self.open() as file:
            yield pa.input_stream(file, compression="gzip" if is_gzipped(self.name) else None)

    @contextmanager
    def _text(self) -> Iterator[io.TextIOWrapper]:
        with self._stream() as stream:
            encoding = (
                self.encoding
                or chardet.detect(
                    stream.read(_DETECTED_FROM),
                    max_bytes=_DETECTED_FROM,
                    include_encodings=_ENCODINGS,
                    no_match_encoding="utf-8",
                )["encoding"]
            )
        with self._stream() as stream:
            yield io.TextIOWrapper(stream, encoding=encoding or "utf-8", newline="")

    def lines(self) -> Iterator[str]:
        with self._text() as text:
            while line := text.readline(MAX_LINE + 1):
                if len(line) > MAX_LINE:
                    raise Unreadable(f"it has a line of over {MAX_LINE:,} characters. Write one message or chat a line")
                yield line.removeprefix("\ufeff")

    def whole_text(self) -> str:
        with self._text() as text:
            return _within_limit(text.read(MAX_DOCUMENT + 1)).removeprefix("\ufeff")

    def whole_bytes(self) -> bytes:
        with self._stream() as stream:
            return bytes(_within_limit(stream.read(MAX_DOCUMENT + 1)))


def check_size(size: int) -> None:
    if size > MAX_DOCUMENT:
        raise Unreadable(
            f"its format is read whole, and it unpacks to over {MAX_DOCUMENT >> 20} MiB. "
            "Split it, or save it as CSV, JSON Lines or plain parquet"
        )


def _within_limit(content: AnyStr) -> AnyStr:
    check_size(len(content))
    return content
