"""Entities that Python code gives as spans, tuples or dicts, counting tokens."""

from collections.abc import Mapping, Sequence
from operator import index
from typing import Any

from nermend.core import InputError, Span
from nermend.core.documents import as_probability
from nermend.core.errors import quoted
from nermend.formats.json.entities import fold, keys_by_role, score_paths
from nermend.formats.tags import is_label

_COUNT_TOKENS = "Count tokens, not characters"


def spans_on(tokens: Sequence[str], items: Sequence[Any]) -> list[Span]:
    """A dict's ``text`` is checked against the tokens, unless those are only placeholders."""
    spans = list(map(span_of, items))
    if (end := max((span.end for span in spans), default=0)) > len(tokens):
        raise InputError(f"a name ends at {end}, and there are {len(tokens)} tokens", _COUNT_TOKENS)
    for item, span in zip(items, spans, strict=True):
        if isinstance(item, Mapping) and isinstance(quote := item.get("text"), str):
            text = " ".join(tokens[span.start : span.end])
            if text.strip() and fold(quote) not in fold(text):
                where = f"the name from token {span.start} to {span.end}"
                raise InputError(f"{where} is {quoted(text)}, not {quoted(quote)}", _COUNT_TOKENS)
    return spans


def span_of(item: Any) -> Span:
    if isinstance(item, Span):
        return item
    try:
        start, end, label, *scores = _values(dict(item)) if isinstance(item, Mapping) else item
        if is_label(label) and len(scores) <= 1:
            return Span(index(start), index(end), label, *map(read_score, scores))
    except InputError:
        raise
    except (TypeError, ValueError, AttributeError, KeyError):
        pass
    raise InputError(
        f"{quoted(repr(item))} is neither one of a list of tags nor a name",
        "Give tags such as 'B-PER', or names as (start, end, type) with start before end",
    )


def _values(item: dict[Any, Any]) -> list[Any]:
    keys = keys_by_role(item, ())
    return [item[keys["start"]], item[keys["end"]], item[keys["label"]], score_in(item)]


def score_in(item: Any) -> object:
    """The value that a dict or a row has for its score, if any."""
    return next((item[path[0]] for path in score_paths(item) if len(path) == 1), None)


def read_score(value: object) -> float | None:
    if (score := as_probability(value)) is None and value is not None:
        cause = f"the score {quoted(repr(value))} is no probability"
        raise InputError(cause, "Give a number from 0 to 1, or leave it out")
    return score
