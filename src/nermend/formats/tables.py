"""Rows as Markdown, LaTeX, HTML, CSV or JSON, and as files. Users' text stays text in each."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from html import escape
from itertools import chain
from pathlib import Path
from typing import Any

from nermend.core.display import printable
from nermend.core.outputs import StrPath, check_files, write_files
from nermend.formats.files import encode_file, format_of, require_supported

Rows = Sequence[Sequence[str]]
"""The headings, then the other rows."""
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$#!@:]|(?<![^\W_])_|_(?![^\W_])")
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    # After the \\ that ends a row, these would be taken for its options.
    | {sign: f"{{{sign}}}" for sign in "[*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def markdown_table(rows: Rows) -> str:
    """The first column is text, and the others numbers."""
    head, *body = ([_MARKDOWN.sub(r"\\\g<0>", printable(cell)) for cell in row] for row in rows)
    rule = [":--", *["--:"] * (len(head) - 1)]
    return "".join(f"| {' | '.join(row)} |\n" for row in (head, rule, *body))


def latex_table(rows: Rows) -> str:
    """The first column is text, and the last row a total. It needs no package."""
    head, *body, total = (
        " & ".join(printable(cell).translate(_LATEX) for cell in row) + " \\\\\n" for row in rows
    )
    opening = f"\\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}\n"
    return "\\hline\n".join(filter(None, [opening, head, "".join(body), total, "\\end{tabular}\n"]))


def html_table(rows: Rows, text_columns: Collection[int] = (0,)) -> str:
    def line(tag: str, row: Sequence[str]) -> str:
        sides = ("left" if at in text_columns else "right" for at in range(len(row)))
        cells = (
            f'<{tag} style="text-align:{side}">{_html_text(cell)}</{tag}>'
            for side, cell in zip(sides, row, strict=True)
        )
        return f"<tr>{''.join(cells)}</tr>"

    body = "".join(line("td", row) for row in rows[1:])
    return _without_math(
        f"<table><thead>{line('th', rows[0])}</thead><tbody>{body}</tbody></table>"
    )


def html_paragraphs(lines: Iterable[str]) -> str:
    return _without_math("".join(f"<p>{_html_text(line)}</p>" for line in lines))


def _html_text(text: str) -> str:
    return escape(printable(text))


def _without_math(html: str) -> str:
    """Notebooks would typeset whatever stands between two dollar signs."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'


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
