"""Read parquet, CSV and JSON Lines files as tables of the wanted columns. Text stays the text it is."""

import csv
import io
import itertools
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from dsec.errors import DsecError

SUFFIXES = ".parquet, .csv, .tsv or .jsonl (the last three may be gzipped)"
_FORMATS = {"parquet": "parquet", "pq": "parquet", "csv": "csv", "tsv": "csv", "jsonl": "jsonl", "ndjson": "jsonl"}
_BATCH_ROWS = 250_000
_HEAD_LINES = 30

ChooseColumns = Callable[[list[str]], dict[str, str]]
"""From a file's column names to {the file's name: ours}. Raises MissingColumn if they will not do."""


class MissingColumn(DsecError):
    pass


@dataclass(frozen=True)
class Source:
    name: str
    open: Callable[[], pa.NativeFile]
    encoding: str = "utf-8-sig"
    row_groups: range | None = None
    """The part of a parquet file to read, or None for all."""


def format_of(name: str) -> str:
    suffix = name.lower().removesuffix(".gz").rpartition(".")[2]
    if suffix not in _FORMATS:
        raise DsecError(f"Cannot tell the format of {name}. Give files that end in {SUFFIXES}, or a glob for them.")
    return _FORMATS[suffix]


def _text(source: Source, file: pa.NativeFile) -> io.TextIOWrapper:
    stream = pa.input_stream(file, compression="gzip" if source.name.lower().endswith(".gz") else None)
    return io.TextIOWrapper(stream, encoding=source.encoding, newline="")


def _parquet(source: Source, file: pa.NativeFile, choose: ChooseColumns) -> Iterator[pl.DataFrame]:
    parquet = pq.ParquetFile(file)
    columns = choose(parquet.schema_arrow.names)
    for batch in parquet.iter_batches(_BATCH_ROWS, source.row_groups, list(columns)):
        yield pl.DataFrame(batch).rename(columns)


def _csv_header(head: list[str], choose: ChooseColumns) -> tuple[int, str, list[str]]:
    """The first line that names our columns, with its delimiter. A title may stand above it."""
    complaints = []
    for number, line in enumerate(head):
        delimiter = max(",;\t|", key=line.count)
        names = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        try:
            choose(names)
        except MissingColumn as complaint:
            complaints.append(complaint)
        else:
            return number, delimiter, names
    raise complaints[0] if complaints else DsecError("it is empty. Export it again")


def _csv(source: Source, file: pa.NativeFile, choose: ChooseColumns) -> Iterator[pl.DataFrame]:
    lines = _text(source, file)
    head = list(itertools.islice(lines, _HEAD_LINES))
    header_line, delimiter, names = _csv_header(head, choose)
    places = {ours: names.index(theirs) for theirs, ours in choose(names).items()}
    # Arrow's reader is faster, but takes an unclosed quote, and so a truncated file, without a word.
    csv.field_size_limit(2**24)
    spaced = f"{delimiter} " in head[header_line]
    reader = csv.reader(
        itertools.chain(head[header_line + 1 :], lines), delimiter=delimiter, skipinitialspace=spaced, strict=True
    )
    needed = max(places.values()) + 1

    def rows() -> Iterator[list[str]]:
        try:
            for row in reader:
                if not "".join(row).strip() or row == names:
                    continue
                if len(row) < needed or any(row[len(names) :]):
                    raise csv.Error(f"{len(row)} fields under {len(names)} headers")
                yield row
        except csv.Error as error:
            line = header_line + 1 + reader.line_num
            raise DsecError(
                f"line {line} is not valid CSV ({error}). Put quotes around text that holds a delimiter or a quote"
            ) from None

    yield from _tables(([row[place] for place in places.values()] for row in rows()), list(places))


def _jsonl(source: Source, file: pa.NativeFile, choose: ChooseColumns) -> Iterator[pl.DataFrame]:
    decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None).decode
    layouts: dict[tuple[str, ...], dict[str, str]] = {}

    def records() -> Iterator[dict[str, str | None]]:
        for number, line in enumerate(_text(source, file), 1):
            if not line.strip():
                continue
            try:
                record = decode(line)
            except (json.JSONDecodeError, RecursionError):
                record = None
            if not isinstance(record, dict):
                raise DsecError(f"line {number} is not a JSON object. Write one whole object on each line")
            keys = tuple(record)
            if keys not in layouts:
                # Writers leave out null fields, so only the first record has to be complete.
                known = {theirs: ours for layout in layouts.values() for theirs, ours in layout.items()}
                absent = [theirs for theirs, ours in known.items() if ours == "text" and theirs not in keys]
                layouts[keys] = choose([*keys, *absent[:1]])
            row = {ours: record.get(theirs) for theirs, ours in layouts[keys].items()}
            if not all(isinstance(value, str | None) for value in row.values()):
                raise DsecError(
                    f"line {number} has a list, object or boolean where text belongs. Write one message a line"
                )
            yield row

    stream = records()
    while batch := list(itertools.islice(stream, _BATCH_ROWS)):
        yield pl.DataFrame(batch, schema={ours: pl.String for layout in layouts.values() for ours in layout.values()})


def _tables(rows: Iterator[list[str]], names: list[str]) -> Iterator[pl.DataFrame]:
    while batch := list(itertools.islice(rows, _BATCH_ROWS)):
        yield pl.DataFrame(dict(zip(names, zip(*batch, strict=True), strict=True)))


def read_tables(source: Source, choose: ChooseColumns) -> Iterator[pl.DataFrame]:
    """The chosen columns under our names, a batch at a time."""
    read = {"parquet": _parquet, "csv": _csv, "jsonl": _jsonl}[format_of(source.name)]
    try:
        with source.open() as file:
            yield from read(source, file, choose)
    except UnicodeError:
        raise DsecError(
            f"Cannot read {source.name}: it is not valid {source.encoding.removesuffix('-sig')} text. Save it as "
            "UTF-8, or name its encoding, as in --set input.encoding=cp1252 (or utf-16)."
        ) from None
    except DsecError as error:
        raise DsecError(f"Cannot read {source.name}: {error}.") from None
    except (pa.ArrowException, OSError) as error:
        raise DsecError(f"Cannot read {source.name}: it is damaged or unreadable ({error}).") from None
