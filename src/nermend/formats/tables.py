"""Lists of records, as files for spreadsheets or for programs."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from nermend.core.outputs import StrPath, check_files, write_files
from nermend.core.tables import delimited
from nermend.formats.files import encode_file, format_of, require_supported


def check_table(path: StrPath | None, inputs: Iterable[StrPath | None]) -> None:
    """Refuse, before any work is done, a table that could not or should not be written."""
    require_supported(path)
    check_files([path], inputs)


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    text = "".join(table_text(path, columns, rows))
    write_files({path: encode_file(text, path, table_encoding(path))})


def table_text(
    path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]
) -> Iterator[str]:
    """JSON, JSON Lines or CSV if the name of ``path`` says so, and otherwise tab-separated text."""
    kind = format_of(path)
    if kind == ".json":
        opening = "["
        for row in rows:
            yield opening + json.dumps([row], ensure_ascii=False, indent=1)[1:-2]
            opening = ","
        yield "[]\n" if opening == "[" else "\n]\n"
    elif kind == ".jsonl":
        yield from (json.dumps(row) + "\n" for row in rows)
    else:
        for cells in chain([columns], ([row[column] for column in columns] for row in rows)):
            yield delimited([cells], "," if kind == ".csv" else "\t")


def table_encoding(path: Path) -> str:
    """Without a byte-order mark, Excel opens a CSV file in the system's old code page."""
    return "utf-8-sig" if format_of(path) == ".csv" else "utf-8"
