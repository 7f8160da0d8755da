"""A file or folder, on the local disk or in an object store."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.fs as pafs
import pyarrow.parquet as pq

from dsec.errors import DsecError

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Location:
    filesystem: pafs.FileSystem
    path: str

    @classmethod
    def of(cls, name: PathLike) -> "Location":
        text = os.fspath(name)
        if "://" not in text:
            return cls(pafs.LocalFileSystem(), os.path.abspath(os.path.expanduser(text)))
        try:
            filesystem, path = pafs.FileSystem.from_uri(text)
        except (pa.ArrowException, OSError) as error:
            raise DsecError(f"Cannot open the URI: {error}") from None
        return cls(filesystem, path.rstrip("/"))

    def __truediv__(self, name: str) -> "Location":
        return Location(self.filesystem, f"{self.path}/{name}")

    def __str__(self) -> str:
        return self.path if self.is_local else f"{self.filesystem.type_name}://{self.path}"

    @property
    def is_local(self) -> bool:
        return isinstance(self.filesystem, pafs.LocalFileSystem)

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    def info(self) -> pafs.FileInfo:
        return self.filesystem.get_file_info(self.path)

    def exists(self) -> bool:
        return bool(self.info().type != pafs.FileType.NotFound)

    def children(self) -> list["Location"]:
        found = self.filesystem.get_file_info(pafs.FileSelector(self.path, allow_not_found=True))
        return [Location(self.filesystem, path) for path in sorted(info.path for info in found)]

    def remove_folder(self) -> None:
        if self.exists():
            self.filesystem.delete_dir(self.path)

    def reader(self) -> pa.NativeFile:
        return self.filesystem.open_input_file(self.path)

    @contextmanager
    def writer(self) -> Iterator[pa.NativeFile]:
        """Readers see the old file or the new one, whole, even if this process dies."""
        folder = self.path.rpartition("/")[0]
        draft = f"{folder}/.{uuid.uuid4().hex}.draft"
        if self.is_local:
            Path(draft).parent.mkdir(parents=True, exist_ok=True)
        try:
            with self.filesystem.open_output_stream(draft, compression=None) as stream:
                yield stream
            if self.is_local:
                with open(draft, "rb") as written:
                    os.fsync(written.fileno())
            self.filesystem.move(draft, self.path)
        finally:
            if Location(self.filesystem, draft).exists():
                self.filesystem.delete_file(draft)

    def read_bytes(self) -> bytes:
        with self.reader() as file:
            return bytes(file.read())

    def write_bytes(self, data: bytes) -> None:
        with self.writer() as stream:
            stream.write(data)

    def read_json(self) -> Any:
        return json.loads(self.read_bytes())

    def write_json(self, value: object) -> None:
        self.write_bytes(json.dumps(value, indent=2, ensure_ascii=False).encode() + b"\n")

    def read_table(self) -> pl.DataFrame:
        return pl.read_parquet(self.read_bytes())

    def write_tables(self, tables: Iterator[pl.DataFrame]) -> int:
        """Write one parquet file from one or more tables of one schema. Returns the number of rows."""
        first = next(tables).to_arrow()
        rows = len(first)
        with self.writer() as stream, pq.ParquetWriter(stream, first.schema) as writer:
            writer.write_table(first)
            for table in tables:
                writer.write_table(table.to_arrow())
                rows += len(table)
        return rows

    def write_table(self, table: pl.DataFrame) -> None:
        self.write_tables(iter([table]))
