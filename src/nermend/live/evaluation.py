"""Trying a live tagger on a labelled file: to score its output, or to explain it."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

from nermend.core import Progress, silent
from nermend.core.documents import pair_sentences
from nermend.core.errors import locate_errors
from nermend.core.outputs import StrPath
from nermend.explain import Explanation, explain
from nermend.explain.cases import COLUMNS
from nermend.explain.probes import check_choices
from nermend.formats import Reading
from nermend.formats.corpus import Corpus, unused_rule_notes
from nermend.formats.documents import read_corpus
from nermend.formats.tables import check_table, write_table
from nermend.inputs.alignment import on_labelled_tokens
from nermend.inputs.checks import type_notes
from nermend.inputs.reading import gold_pair
from nermend.live.tagging import ensure_tagger
from nermend.scoring import Pair, score
from nermend.taggers import Tagger
from nermend.taggers.base import ListSize
from nermend.taggers.loading import MappedTagger, source_of
from nermend.taggers.text import prepare_pair, text_tagger_of


@dataclass(frozen=True, slots=True)
class Trial:
    corpus: Corpus
    untagged: Pair
    tagger: Tagger
    """Its types are mapped as the gold's are."""

    @classmethod
    def open(
        cls,
        gold: StrPath,
        tagger: StrPath | Tagger,
        reading: Reading,
        *,
        strict: bool = False,
        exact: bool = False,
        is_sampled: bool = False,
    ) -> "Trial":
        """If it ``is_sampled``, the tagger will be asked about only some of the gold."""
        corpus = Corpus(gold, reading, strict=strict)
        pair = gold_pair(corpus)
        live = ensure_tagger(tagger, exact, corpus.labels_for_model())
        pair = prepare_pair(live, corpus, pair, asks=not is_sampled)
        return cls(corpus, pair, MappedTagger(live, corpus.types) if reading.get("map") else live)

    def tagged(
        self,
        nbest: ListSize,
        progress: Progress,
        train_types: Collection[str] = (),
        *,
        refuses: bool = True,
    ) -> Pair:
        """If it ``refuses``, that is when the tagger and the gold have no type in common."""
        corpus, pair = self.corpus, self.untagged
        with locate_errors(corpus.path):
            predicted = self.tagger.tag(pair.predicted, nbest=nbest, progress=progress)
        notes = [*self.tagger.notes(predicted), *unused_rule_notes(corpus.types)]
        predicted = on_labelled_tokens(pair.gold, predicted)
        notes += type_notes(
            score(pair.gold, predicted).by_type,
            pair_sentences(pair.gold, predicted),
            corpus.path,
            type_map=corpus.reading.get("map"),
            train_types=train_types,
            refuses=refuses,
        )
        if reader := text_tagger_of(self.tagger):
            pair = replace(pair, answers=reader.log(predicted))
        return replace(pair, predicted=predicted, notes=(*pair.notes, *notes))


def explain_file(
    tagger: StrPath | Tagger,
    gold: StrPath,
    *,
    output: StrPath | None = None,
    train: StrPath | None = None,
    swaps: int | None = None,
    all_tokens: bool = False,
    limit: int | None = None,
    inside: bool = False,
    exact: bool = False,
    seed: int = 0,
    progress: Progress = silent,
    **reading: Unpack[Reading],
) -> Explanation:
    """Probe a tagger on a labelled file. ``output`` names a table of every entity's verdict."""
    check_choices(swaps, all_tokens, limit)
    check_table(output, [gold, train, source_of(tagger)])
    known = None if train is None else Corpus(train, reading)
    training = read_corpus(known) if known else None
    trial = Trial.open(gold, tagger, reading, exact=exact, is_sampled=limit is not None)
    pair = trial.untagged
    with locate_errors(gold):
        result = explain(
            trial.tagger,
            pair.gold,
            train=training,
            swaps=swaps,
            all_tokens=all_tokens,
            limit=limit,
            inside=inside,
            seed=seed,
            type_map=reading.get("map"),
            progress=progress,
        )
    if output is not None:
        write_table(Path(output), COLUMNS, (case.to_dict() for case in result.listed))
    unused = unused_rule_notes(trial.corpus.types, *([known.types] if known else []))
    return replace(result, notes=(*pair.notes, *unused, *result.notes))
