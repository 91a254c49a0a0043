"""Lists of records, as files for spreadsheets or for programs."""

import csv
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from nermend.core.display import printable
from nermend.formats.files import encoded, format_of


def table_bytes(path: Path, columns: Sequence[str], rows: Sequence[Mapping[str, Any]]) -> bytes:
    """JSON, JSON Lines or CSV if the name of ``path`` says so, and otherwise tab-separated text."""
    kind = format_of(path)
    if kind == ".json":
        return encoded(json.dumps(rows, ensure_ascii=False, indent=1) + "\n", path, "utf-8")
    if kind == ".jsonl":
        return encoded("".join(json.dumps(row) + "\n" for row in rows), path, "utf-8")
    cells = ([row[column] for column in columns] for row in rows)
    text = delimited([columns, *cells], "," if kind == ".csv" else "\t")
    # Without a byte-order mark, Excel opens a CSV file in the system's old code page.
    return encoded(text, path, "utf-8-sig" if kind == ".csv" else "utf-8")


def delimited(rows: Iterable[Iterable[object]], delimiter: str) -> str:
    """No cell is one that a spreadsheet would run as a formula."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n")
    writer.writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, list):
        value = "; ".join(value)
    if not isinstance(value, str):
        return value
    is_formula = value.lstrip().startswith(("=", "+", "-", "@"))
    return "'" * is_formula + printable(value)
