"""Read gold labels and lists of templates, and attach labels to turns."""

import polars as pl

from dsec.errors import DsecError
from dsec.reading.columns import Columns, as_id, as_turn
from dsec.reading.source import Source
from dsec.reading.tables import read_tables
from dsec.transcripts.redact import redact

_KEY = ["conversation_id", "turn"]


def _read(source: Source, required: list[str], optional: list[str]) -> pl.DataFrame:
    """The rows that have every required column filled."""
    columns = Columns({name: [] for name in [*required, *optional]}, required)
    tables = [
        table.with_columns(pl.col(required).cast(pl.String).str.strip_chars().replace("", None))
        for table in read_tables(source, columns)
    ]
    rows = pl.concat(tables, how="diagonal").drop_nulls(required) if tables else pl.DataFrame()
    if rows.is_empty():
        raise DsecError(f"{source.name} has no row with {' and '.join(required)} filled in. Fill some in.")
    return rows


def read_template_texts(source: Source) -> list[str]:
    return _read(source, ["text"], [])["text"].unique(maintain_order=True).to_list()


def read_labels(source: Source) -> pl.DataFrame:
    """Redacted `text` and `label`, with `conversation_id` and `turn` where the file has both."""
    labels = _read(source, ["text", "label"], _KEY)
    key = (
        [as_id(labels["conversation_id"]), as_turn(labels["turn"], source.name)]
        if set(_KEY) <= set(labels.columns)
        else []
    )
    return pl.DataFrame([redact(labels["text"]), labels["label"], *key])


def with_labels(turns: pl.DataFrame, labels: pl.DataFrame) -> pl.DataFrame:
    """Add `label`, null where there is none. A text that was given several labels takes its commonest."""
    key = [name for name in labels.columns if name != "label"]
    agreed = labels.group_by(key).agg(pl.col("label").mode().sort().first())
    return turns.join(agreed, on=key, how="left", maintain_order="left")
