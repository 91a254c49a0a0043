"""A CRF that reads the words together with the tagger's tags, and searches the whole text.

It finds entities that the tagger never proposed, and learns the gold's boundaries and types word by
word, which takes fewer labels than learning them span by span.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from nermend.core.arrays import ranges
from nermend.extraction.token_table import PREFIXES, SUFFIXES
from nermend.learning.crf import Posterior, fit_crf, posterior
from nermend.learning.features import FeatureKind, Features, Matrix, Weights, hash_words
from nermend.repair.context import Context, Resources, TaggerOutput, escape_label
from nermend.repair.evidence.base import TokenLevelEvidence
from nermend.repair.evidence.nbest import entity_odds, nbest_entities
from nermend.repair.folds import SMALL_TOKENS, TrainingFolds

_VARIANCE = 4.0
_MISSED = 0.1
"""With much labelled text it is worth its time only if the tagger misses this share of entities."""
_MOST_TOKENS = 100_000
_PLACES = hash_words("BIESO")


@dataclass(frozen=True, eq=False)
class SequenceEvidence(TokenLevelEvidence):
    name, prefix, kind = "sequence model", "sequence", FeatureKind.LEARNT
    manner = "judged word by word, with the tagger's tags"

    weights: Weights

    @classmethod
    def suits(cls, training: TrainingFolds) -> bool:
        folds = training.folds
        if sum(int(fold.output.text.lengths.sum()) for fold in folds) <= SMALL_TOKENS:
            return True
        met = np.concatenate([fold.output.entities.meet(*fold.gold[:2]) for fold in folds])
        return bool((~met).sum() > _MISSED * len(met))

    @classmethod
    def fit(cls, training: TrainingFolds, resources: Resources) -> Self:
        matrices, sentences, gold, first = [], [], [], 0
        for fold in training.folds:
            text, allowed = fold.output.text, training.allows(fold.keys)
            allowed &= (text.lengths * allowed).cumsum() <= _MOST_TOKENS / len(training.folds)
            matrices.append(fold.output.cached(_matrix))
            sentences.append(np.array([text.starts + first, text.lengths])[:, allowed])
            starts, ends, labels = fold.gold.take(allowed[text.sentence_of[fold.gold.starts]])
            gold.append(np.array([starts + first, ends + first, labels]))
            first += text.size
        starts, lengths = np.concatenate([np.zeros((2, 0), np.intp), *sentences], axis=1)
        entities = np.concatenate([np.zeros((3, 0), np.intp), *gold], axis=1)
        return cls(fit_crf(matrices, starts, lengths, entities, len(resources.labels), _VARIANCE))

    def store(self) -> Mapping[str, Any]:
        return {"keys": self.weights.keys, "values": self.weights.values}

    @classmethod
    def restore(cls, stored: Mapping[str, Any], folder: Path) -> Self:
        return cls(Weights(**stored))

    def read(self, context: Context) -> Posterior:
        text = context.text
        return posterior(
            _features(context.output).scores(self.weights)[0], text.starts, text.lengths
        )


def _matrix(output: TaggerOutput) -> Matrix:
    return _features(output).matrix()


def _features(output: TaggerOutput) -> Features:
    """A row for each position."""
    text, (starts, ends, labels) = output.text, output.entities
    around = (np.arange(text.size) + np.arange(-2, 3)[:, None]) % text.size
    fields = dict(zip(("w0", "w1", "word", "w3", "w4"), text.lower[around], strict=True))
    fields |= zip(("s1", "shape", "s3"), text.shapes[around[1:4]], strict=True)
    names = [escape_label(output.mapped(label)) for label in output.types]
    kept = np.array(list(map(bool, names)), bool)[labels]
    starts, ends, labels = entities = output.entities.take(kept)
    cover = entities.cover(text.size)
    inside, places = np.flatnonzero(cover >= 0), np.full(text.size, 4)
    places[inside], places[ends - 1], places[starts] = 1, 2, 0
    places[starts[ends - starts == 1]] = 3
    types = hash_words([*names, ""])[entities.label_of(cover)]
    fields |= zip(("t1", "type", "t3"), types[around[1:4]], strict=True)
    fields |= zip(("p1", "place", "p3"), _PLACES[places][around[1:4]], strict=True)

    features = Features(text.size, fields | {"case": text.cases})
    features.add(
        "bias*2|word {word}|left {w1}|right {w3}|left2 {w0}*0.5|right2 {w4}*0.5"
        "|left-pair {w1} {word}*0.7|right-pair {word} {w3}*0.7"
        "|shape {shape}|case {shape} {case}*0.5|left-shapes {s1} {shape}|right-shapes {shape} {s3}"
        "|place {place}*1.5|type {type}*1.5|tag {type} {place}|typed-shape {type} {shape}*0.7"
        "|left-tag {t1} {p1}|right-tag {t3} {p3}"
    )
    affixes, (opens, closes) = text.affixes(around[2]), text.classes
    features.add("prefix {part}*0.5", part=affixes[:, PREFIXES][:, 1:])
    features.add("suffix {part}*0.5", part=affixes[:, SUFFIXES])
    features.add("opens {list}", list=opens)
    features.add("closes {list}", list=closes)
    features.add("follows {list}*0.7", list=closes[around[1]])
    features.add("precedes {list}*0.7", list=opens[around[3]])
    owners = cover[inside]
    features.add(
        "head {last}*0.7|opening {first}*0.5|before {before}*0.5|after {after}*0.5",
        rows=inside,
        first=text.lower[starts[owners]],
        last=text.lower[ends[owners] - 1],
        before=text.lower[starts[owners] - 1],
        after=text.lower[ends[owners]],
    )
    if not np.isnan(odds := output.cached(entity_odds)[kept]).all():
        features.add(
            "score|score {type}", np.nan_to_num(odds.clip(-2, 4) - 1)[owners] / 2, rows=inside
        )
    if output.list_size:
        _add_lists(output, features)
    features.add_named(list(_auxiliary_features(output)))
    return features


def _add_lists(output: TaggerOutput, features: Features) -> None:
    (starts, ends, labels), types, stats, _ = output.cached(nbest_entities)
    keys, chances = output.type_keys(types)[labels], stats[4]
    owners, steps = ranges(ends - starts)
    rows = starts[owners] + steps
    features.add("listed|listed {other}", 1.5 * chances[owners], rows=rows, other=keys[owners])
    features.add("listed first", 1.5 * chances, rows=starts)
    features.add("listed last", 1.5 * chances, rows=ends - 1)


def _auxiliary_features(output: TaggerOutput) -> Iterator[tuple[int, str, float]]:
    for first, sentence in zip(output.text.starts.tolist(), output.text.sentences, strict=True):
        for source, _, _, candidates in sentence.auxiliary:
            for span in candidates[0].spans:
                name = f"said {source} {escape_label(output.mapped(span.label))}"
                yield from ((first + at, name, 1.0) for at in range(span.start, span.end))
                yield first + span.start, f"said {source} first", 1.0
                yield first + span.end - 1, f"said {source} last", 1.0
