"""Names as seqeval's default mode reads them.

That is conlleval's way for the prefixes B, I, E and S. seqeval misreads the others, and so must
this module to give its results, which is why it does not use ``formats.schemes``.
"""

import warnings
from collections.abc import Iterable, Sequence
from itertools import chain

Tags = Sequence[Sequence[str]]
"""A list of tags for each sentence."""

_KNOWN = frozenset("BIES")
_ENDS = frozenset({"BB", "BS", "BO", "IB", "IS", "IO"})
_STARTS = frozenset({"EE", "EI", "SE", "SI", "OE", "OI"})


def get_entities(seq: Sequence[str] | Tags, suffix: bool = False) -> list[tuple[str, int, int]]:
    """The type, first token and last token of each name. Sentences count on, with a gap of one."""
    tags = [*flattened(seq, between=("O",)), "O"]
    parts = {tag: _split(tag, suffix) for tag in dict.fromkeys(tags)}
    found, start, last, last_type = [], 0, "O", ""
    for at, (prefix, label) in enumerate(map(parts.__getitem__, tags)):
        is_new = label != last_type
        if last in "ES" or last + prefix in _ENDS or (is_new and last not in "O."):
            found.append((last_type, start, at - 1))
        if prefix in "BS" or last + prefix in _STARTS or (is_new and prefix not in "O."):
            start = at
        last, last_type = prefix, label
    return found


def flattened(tags: Sequence[str] | Tags, between: Iterable[str] = ()) -> list[str]:
    """One list, from one or from a list of them."""
    return [t for row in tags for t in ([row] if isinstance(row, str) else chain(row, between))]


def require_tag(tag: object) -> None:
    if not isinstance(tag, str) or not tag:
        raise ValueError(f"{tag!r} is not a tag: give strings such as 'O' and 'B-PER'")


def _split(tag: str, suffix: bool) -> tuple[str, str]:
    require_tag(tag)
    prefix, rest = (tag[-1], tag[:-1]) if suffix else (tag[0], tag[1:])
    label = rest.rsplit("-", 1)[0] if suffix else rest.split("-", 1)[-1]
    joint = rest[-1:] if suffix else rest[:1]
    if tag != "O" and not (prefix in _KNOWN and joint in ("", "-")):
        warnings.warn(
            f"{tag} seems not to be NE tag. seqeval's default mode may miscount it; "
            "nermend.score reads BILOU and BMES too.",
            stacklevel=2,
        )
    return prefix, label or "_"
