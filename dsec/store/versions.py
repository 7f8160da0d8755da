"""A POOL folder: numbered versions that never change, and `pool.parquet`, which names the current one."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import polars as pl
from safetensors import SafetensorError

from dsec.errors import DsecError
from dsec.store.files import Location
from dsec.store.locks import exclusive

FORMAT_VERSION = 1
POOL_FILE = "pool.parquet"
_TEMPLATES, _MANIFEST = "templates.parquet", "manifest.json"


@dataclass(frozen=True)
class Version:
    number: int
    folder: Location

    def manifest(self) -> dict[str, Any]:
        manifest: dict[str, Any] = (self.folder / _MANIFEST).read_json()
        if manifest["format_version"] > FORMAT_VERSION:
            raise DsecError(
                f"{self.folder} has format {manifest['format_version']}, and this release of dsec reads up to "
                f"format {FORMAT_VERSION}. Upgrade dsec."
            )
        return manifest


def _version(pool: Location, number: int) -> Version:
    return Version(number, pool / "versions" / f"{number:04}")


@contextmanager
def damage_reported(pool: Location) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, SafetensorError, OSError, ValueError) as error:
        raise DsecError(
            f"The pool at {pool} is damaged or incomplete ({str(error).splitlines()[0]}). "
            f"Copy the whole folder again, or copy a sound version's {_TEMPLATES} over {POOL_FILE}."
        ) from None


def read_current(pool: Location) -> tuple[pl.DataFrame, Version]:
    if not (pool / POOL_FILE).exists():
        raise DsecError(f"There is no pool at {pool}: it has no {POOL_FILE}. Make one with `dsec build`.")
    with damage_reported(pool):
        templates = (pool / POOL_FILE).read_table()
        version = _version(pool, templates.select(pl.col("version").max().cast(pl.Int64)).item() or 0)
        version.manifest()
    return templates, version


def previous_templates(pool: Location) -> pl.DataFrame | None:
    """What a new version would replace, if anything."""
    if pool.info().is_file:
        raise DsecError(f"{pool} is a file. A pool is a folder: choose another --out.")
    if not (pool / POOL_FILE).exists():
        return None
    templates, version = read_current(pool)
    with damage_reported(pool):
        published = (version.folder / _TEMPLATES).read_table()
    if templates.rows() != published.rows():
        raise DsecError(
            f"{pool / POOL_FILE} was edited by hand, and a build would replace it. "
            "Move it away, or choose another --out."
        )
    return templates


@contextmanager
def new_version(pool: Location, templates: pl.DataFrame, manifest: dict[str, Any]) -> Iterator[Version]:
    """Give a folder for the model's files, then publish it. Until the last step readers see the old pool."""
    with exclusive(pool, wait_seconds=60):
        taken = [int(child.name) for child in (pool / "versions").children() if child.name.isdigit()]
        version = _version(pool, max(taken, default=0) + 1)
        yield version
        templates = templates.with_columns(version=version.number)
        (version.folder / _TEMPLATES).write_table(templates)
        (version.folder / _MANIFEST).write_json(
            {"format_version": FORMAT_VERSION, "version": version.number, **manifest}
        )
        (pool / POOL_FILE).write_table(templates)
