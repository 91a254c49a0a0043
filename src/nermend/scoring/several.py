"""Reading one gold with several predictions."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Unpack

from nermend.core.outputs import StrPath
from nermend.core.text import regrouped
from nermend.formats import Reading, Scheme
from nermend.formats.corpus import Corpus
from nermend.formats.documents import Placed, sentences_in
from nermend.formats.predictions import prediction_of
from nermend.scoring.alignment import Align, Match, aligned
from nermend.scoring.counts import score
from nermend.scoring.pairs import Pair
from nermend.scoring.sides import (
    Sides,
    gold_role,
    paired_documents,
    require_one_standard_input,
)


def read_pairs(
    gold: StrPath,
    predictions: Sequence[StrPath] | Mapping[str, StrPath],
    *,
    align: Align | str = Align.TOKENS,
    scheme: Scheme | str | None = None,
    strict: bool = False,
    typed: bool = True,
    train_types: Collection[str] = (),
    **reading: Unpack[Reading],
) -> dict[str, Pair]:
    """A ``Pair`` for each prediction, by a short name. All share one ``gold``.

    Its tokens are cut, and its sentences joined, wherever a name of any prediction needs it.
    """
    paths = named(predictions)
    require_one_standard_input(gold, *paths.values())
    truth = Corpus(gold, reading, gold_role(gold, paths.values()), strict=strict)
    whole, opened, guesses = list(sentences_in(truth, with_skipped=True)), {}, {}
    base = [each for each in whole if not each.skipped]
    has_gaps = any(each.skipped or each.sentence.unlabelled for each in whole)
    for name, path in paths.items():
        guess = prediction_of(truth, path, scheme)
        opened[name] = Sides(truth, guess, Align(align))
        own: Iterable[Placed] = sentences_in(guess, with_skipped=True)
        if has_gaps:
            _, own = _unzipped(aligned(whole, own, Align(align)))
        base, guesses[name] = _unzipped(aligned(base, own, Align(align)))
    # The gold now has every cut and join, so aligning again changes only the predictions.
    for name, each in guesses.items():
        if [one.sentence.tokens for one in each] != [one.sentence.tokens for one in base]:
            guesses[name] = _unzipped(aligned(base, each, Align.TOKENS))[1]
    marked = max(guesses.values(), key=lambda each: sum(bool(one.markers) for one in each[1:]))
    documents = tuple(left for left, _ in paired_documents(map(Match, base, marked)))
    pairs, maps = {}, [sides.predicted.types for sides in opened.values()]
    for name, sides in opened.items():
        predicted = regrouped((each.sentence for each in guesses[name]), documents)
        # One map applies to all the predictions, so it is suggested from all of them.
        pooled = (
            (left.sentence, right.sentence)
            for each in guesses.values()
            for left, right in zip(base, each, strict=True)
        )
        notes = sides.notes(score(documents, predicted, typed=typed), pooled, train_types, maps)
        found = sides.predicted.scheme(), sides.ill_formed()
        pairs[name] = Pair(documents, predicted, *found, strict, notes, sides.predicted.answers)
    return pairs


def short_names(paths: Sequence[StrPath]) -> list[str]:
    """The least that tells the paths apart. Results get shared, so folders are left out."""
    parts = [Path(os.path.abspath(path)).parts[1:] for path in paths]  # noqa: PTH100
    depths, distinct = range(1, max(map(len, parts), default=0) + 1), len(set(parts))
    ways = (["/".join(each[-depth:]) for each in parts] for depth in depths)
    names = next((way for way in ways if len(set(way)) == distinct), list(map(str, paths)))
    if distinct > 1 and len({each[-1:] for each in parts}) == 1:
        names = [name.rpartition("/")[0] or name for name in names]  # a folder for each tagger
    counts = Counter(names)
    return [f"{name} ({at})" if counts[name] > 1 else name for at, name in enumerate(names, 1)]


def named(predictions: Sequence[StrPath] | Mapping[str, StrPath]) -> Mapping[str, StrPath]:
    if isinstance(predictions, Mapping):
        return predictions
    if isinstance(predictions, str):
        raise TypeError("predictions must be a list of paths, not one path")
    return dict(zip(short_names(predictions), predictions, strict=True))


def _unzipped(matches: Iterable[Match]) -> tuple[list[Placed], list[Placed]]:
    gold, predicted = zip(*matches, strict=True)
    return list(gold), list(predicted)
