"""Parquet, as Hugging Face's data sets and pandas save it. Each row is read as a JSON record."""

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from nermend.core import InputError
from nermend.core.errors import require_extra
from nermend.formats.files import is_zipped
from nermend.formats.json.reading import read_values
from nermend.formats.json_syntax import Value
from nermend.formats.records import Record
from nermend.formats.source import Format, Source

_BATCH = 256


def _read(source: Source) -> Iterator[Record]:
    require_extra("parquet", "Parquet files", "need pyarrow")
    return read_values(source, partial(_values, source), source.reading.get("token_column"))


def _values(source: Source) -> Iterator[Value]:
    """A row's number stands for its line."""
    import pyarrow
    import pyarrow.parquet

    is_plain, number = source.path.is_file() and not is_zipped(source.path), 0
    opened = (
        pyarrow.OSFile(str(source.path)) if is_plain else pyarrow.BufferReader(source.file.data())
    )
    try:
        with opened:
            file = pyarrow.parquet.ParquetFile(opened)
            features = _features(file.schema_arrow.metadata or {})
            for batch in file.iter_batches(_BATCH, use_threads=False):
                for row in batch.to_pylist():
                    body = json.dumps(_with_names(row, features), default=str)
                    yield Value(json.loads(body), number := number + 1, "", body)
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        cause = f"this cannot be read as Parquet ({' '.join(str(error).split()).rstrip('.')})"
        raise InputError(cause, "Copy it again; a Git LFS pointer is not the file") from error
    yield Value(None, number, "", "")


def _features(metadata: dict[bytes, bytes]) -> Any:
    with suppress(KeyError, TypeError, ValueError):
        return json.loads(metadata[b"huggingface"])["info"]["features"]
    return None


def _with_names(value: Any, feature: Any) -> Any:
    """With each number of a ``ClassLabel`` as its name."""
    if isinstance(feature, list) and feature:
        return _with_names(value, feature[0])
    if not isinstance(feature, dict):
        return value
    if "_type" in feature and "feature" in feature:
        return _with_names(value, feature["feature"])
    if isinstance(value, list):
        return [_with_names(each, feature) for each in value]
    if isinstance(value, dict):
        return {key: _with_names(each, feature.get(key)) for key, each in value.items()}
    names = feature.get("names")
    is_class = isinstance(names, list) and type(value) is int and 0 <= value < len(names)
    return feature["names"][value] if is_class else value


PARQUET = Format(_read, has_layers=True, encoding="utf-8")
