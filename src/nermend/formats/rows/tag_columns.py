"""Finding the tags among a file's columns."""

import re
from collections.abc import Sequence

from nermend.core import InputError, Span
from nermend.formats.rows.sample import TAG_HEADING, Sample, are_tags
from nermend.formats.rows.shape import column_named, headed
from nermend.formats.schemes import OUTSIDE, chunks, parse_tag
from nermend.formats.source import Role, Source

_GOLD = re.compile(r"(?i)(y_)?(gold|true|truth|actual|expected)([_ ]\w+)?")
_PREDICTED = re.compile(r"(?i)(y_)?pred(icted|ictions?)?([_ ]\w+)?")
_NAMES = re.compile(r"(?i)(\w+:)?(ner?|entity|entities)([_ ]\w+)?")
_FEWEST_NESTED = 5


def tag_columns(sample: Sample, token: int, source: Source) -> tuple[int, ...]:
    """The column of tags, and then any that hold the names nested in its names."""
    role, given = source.role, source.reading.get("tag_column")
    if given:
        option = "--pred-column" if role is Role.PREDICTION else "--tag-column"
        names = [str(given)] if str(given) in sample.headings else str(given).split(",")
        return tuple(dict.fromkeys(column_named(sample, name, option) for name in names))
    rest = [at for at in range(sample.width) if at != token]
    if len(rest) < (2 if role is Role.GOLD_OF_BOTH else 1):
        raise _too_few(sample, role)
    wanted = _PREDICTED if role is Role.PREDICTION else _GOLD
    if (at := headed(sample, wanted, but=[token])) is not None:
        return (at,)
    if role is not Role.GOLD_OF_BOTH and (at := headed(sample, _NAMES, but=[token])) is not None:
        return (at,)
    found = _possible(sample, rest)
    last, before = found[-1], found[-2] if len(found) > 1 else None
    is_rival = before is not None and bool(_types(sample, before) & _types(sample, last))
    is_nested = before is not None and is_rival and _nests(sample, before, last)
    if role is Role.GOLD_OF_BOTH:
        if is_nested:
            cause = "the last column of tags holds nested names, and not a prediction"
            remedy = "Give the prediction as a second file, or name it with --pred-column"
            if not source.reading.get("pred_column"):
                raise InputError(cause, remedy, line=sample.first_line)
        if before is None and last != rest[-1]:
            raise _too_few(sample, role)
        return (rest[-2] if before is None else before,)
    if before is not None and is_nested:
        return before, last
    if is_rival and role is Role.GOLD:
        raise InputError(
            "the last two columns both hold tags of the same types, so either could be the gold",
            "Choose one with --tag-column or, if they are gold and prediction, give this file "
            "alone",
            line=sample.first_line,
        )
    return (last,)


def require_no_rival(sample: Sample, chosen: Sequence[int]) -> None:
    """The gold's column may hold the gold in a prediction's file too, which would score 100."""
    types = {label for at in chosen for label in _types(sample, at)}
    for at in range(sample.width):
        if at not in chosen and types & _types(sample, at):
            raise InputError(
                f"columns {chosen[0] + 1} and {at + 1} both hold tags of the same types, so either "
                "could be the prediction",
                "Choose one with --pred-column",
                line=sample.first_line,
            )


def _possible(sample: Sample, rest: Sequence[int]) -> list[int]:
    """The columns that are meant as tags, though perhaps misspelt; at least one."""
    headings = [at for at in rest if sample.headings and TAG_HEADING.fullmatch(sample.headings[at])]
    found = [at for at in rest if sample.columns and _could_be_tags(sample.columns[at])]
    if any(_types(sample, at) and "NP" not in _types(sample, at) for at in found):
        found = [at for at in found if "NP" not in _types(sample, at)]  # phrases, not names
    is_numbers = bool(sample.columns) and _could_be_numbers(sample.columns[rest[-1]])
    if is_numbers and (not sample.headings or rest[-1] in headings):
        found.append(rest[-1])  # a prediction as numbers must not be passed over for its gold
    return found or headings or [rest[-1]]


def _could_be_tags(cells: Sequence[str]) -> bool:
    if 5 * cells.count("O") > len(cells) or are_tags(cells) or all(map(parse_tag, cells)):
        return True
    return all(cell.startswith("LABEL_") for cell in cells)


def _could_be_numbers(cells: Sequence[str]) -> bool:
    is_small = all(cell.isdecimal() and len(cell) < 3 for cell in cells)
    return is_small and 3 * max(map(cells.count, set(cells))) > len(cells)


def _types(sample: Sample, column: int) -> set[str]:
    """The types in a column, if it holds nothing but tags."""
    tags = [parse_tag(text) for text in set(sample.columns[column] if sample.columns else ())]
    return {tag.label for tag in tags if tag and tag.label} if all(tags) else set()


def _nests(sample: Sample, outer: int, inner: int) -> bool:
    """Whether one column's names lie inside the other's and differ from them, as in GermEval."""
    outside, inside = (_spans(sample.columns[at]) for at in (outer, inner))
    covered = {at for span in outside for at in range(span.start, span.end)}
    nested = [s for s in inside - outside if covered.issuperset(range(s.start, s.end))]
    return len(nested) >= max(_FEWEST_NESTED, 0.9 * len(inside)) and 2 * len(inside) < len(outside)


def _spans(cells: Sequence[str]) -> set[Span]:
    return {chunk.span for chunk in chunks([parse_tag(cell) or OUTSIDE for cell in cells])}


def _too_few(sample: Sample, role: Role) -> InputError:
    if role is Role.GOLD_OF_BOTH:
        cause = "a single file needs three columns: token, gold tag and predicted tag"
        remedy = "Add the prediction as its last column, or give it as a second file"
    else:
        cause = "this file needs a token and a tag on each line, but has one column"
        remedy = (
            "Part them with a space or a tab, or give --separator; and name the gold file before "
            "the prediction"
        )
    return InputError(cause, remedy, line=sample.first_line)
