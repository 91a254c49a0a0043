"""The output of a Hugging Face pipeline with no aggregation: a tag for each piece of a word."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from operator import itemgetter
from statistics import fmean
from typing import Any

from nermend.formats.jsons.items import is_renamed
from nermend.formats.jsons.keys import Seen, without
from nermend.formats.jsons.scores import score_of, score_paths, with_score
from nermend.formats.jsons.values import Object
from nermend.formats.records import Stretch
from nermend.formats.schemes import OUTSIDE, Tag, continues, parse_tag


def are_pieces(items: Sequence[Any]) -> bool:
    """The items must be names already."""
    keys = {"entity", "word", "start", "end"}
    return bool(items) and all(isinstance(item, dict) and keys <= item.keys() for item in items)


def joined_pieces(
    items: Sequence[Object], text: str, seen: Seen
) -> tuple[list[Stretch], list[float | None]]:
    """The names and their scores. As in a pipeline, each is the mean of its pieces'."""
    names, means = [], []
    for group in _groups(items, text):
        names.append(Stretch(group[0]["start"], group[-1]["end"], _tag(group[0]).label))
        scores = [score for each in group if (score := score_of(each, seen.scores)) is not None]
        means.append(fmean(scores) if len(scores) == len(group) else None)
    return names, means


def revised_pieces(
    items: Sequence[Object],
    text: str,
    old: Sequence[Stretch],
    new: Mapping[Stretch, float | None],
    seen: Seen,
) -> list[Object]:
    """A name whose edges are new is one piece. Each piece of a changed name has its new score."""
    groups = {name[:2]: (name, own) for name, own in zip(old, _groups(items, text), strict=True)}
    covered, kept = {at for start, end, _ in new for at in range(start, end)}, set(old)
    pieces = [item for item in items if _tag(item) == OUTSIDE and item["start"] not in covered]
    for last, name in zip([None, *new], new, strict=False):
        start, end, label = name
        alone = {"entity": f"B-{label}", "word": text[start:end], "start": start, "end": end}
        was, group = groups.get(name[:2], (None, [alone]))
        if not (was and (was == name or is_renamed(was, name, seen))):
            group = [with_score(_unscored(each), new[name], seen.scores) for each in group]
        first, *rest = (_retyped(each, label) for each in group)
        is_twin = last and last.label == label and not text[last.end : start].strip()
        opens = is_twin and not {last, name} <= kept
        pieces += [first | {"entity": f"B-{label}"} if opens else first, *rest]
    return sorted(pieces, key=itemgetter("start"))


def _unscored(piece: Object) -> Object:
    return without(piece, score_paths(piece))


def _retyped(piece: Object, label: str) -> Object:
    return piece | {"entity": str(piece["entity"]).removesuffix(_tag(piece).label) + label}


def _groups(items: Sequence[Object], text: str) -> list[list[Object]]:
    groups = [[items[0]]]
    for last, item in pairwise(items):
        tags = _tag(last), _tag(item)
        is_same_word = str(item["word"]).startswith("##") and tags[0].label == tags[1].label
        is_next = not text[last["end"] : item["start"]].strip()
        if not (is_next and (is_same_word or continues(*tags))):
            groups.append([])
        groups[-1].append(item)
    return [group for group in groups if _tag(group[0]) != OUTSIDE]


def _tag(item: Object) -> Tag:
    """A pipeline takes a bare type to go on with a name."""
    return parse_tag(str(item["entity"])) or Tag("I", str(item["entity"]))
