"""A live tagger, and the labelled file that it is tried on."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

from nermend.core import Progress, silent
from nermend.core.errors import located
from nermend.core.outputs import StrPath
from nermend.core.text import paired
from nermend.formats.corpus import Corpus
from nermend.formats.mapping import TypeMap, unused_rule_notes
from nermend.formats.source import Reading
from nermend.live.opening import opened
from nermend.scoring import Pair, score
from nermend.scoring.pairs import gold_pair
from nermend.scoring.type_maps import Rules
from nermend.scoring.type_notes import type_notes
from nermend.scoring.unlabelled import on_labelled_tokens
from nermend.taggers import Tagger
from nermend.taggers.base import ListSize, check_list_size
from nermend.taggers.gold import pair_for
from nermend.taggers.renamed import Renamed


@dataclass(frozen=True, slots=True)
class Trial:
    path: Path
    untagged: Pair
    tagger: Tagger
    """Its types are mapped as the gold's are."""
    types: TypeMap
    type_map: Rules | None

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
        live = opened(tagger, exact, corpus.labels_for_model())
        pair = pair_for(live, corpus, pair, asks=not is_sampled)
        type_map = reading.get("map")
        live = Renamed(live, corpus.types) if type_map else live
        return cls(corpus.path, pair, live, corpus.types, type_map)

    def tagged(
        self,
        nbest: ListSize,
        progress: Progress,
        train_types: Collection[str] = (),
        *,
        refuses: bool = True,
    ) -> Pair:
        """If it ``refuses``, that is when the tagger and the gold have no type in common."""
        pair = self.untagged
        with located(self.path):
            predicted = self.tagger.tag(pair.predicted, nbest=nbest, progress=progress)
        notes = [*self.tagger.notes(predicted), *unused_rule_notes(self.types)]
        predicted = on_labelled_tokens(pair.gold, predicted)
        notes += type_notes(
            score(pair.gold, predicted).by_type,
            paired(pair.gold, predicted),
            self.path,
            type_map=self.type_map,
            train_types=train_types,
            refuses=refuses,
        )
        if reader := self.tagger.text_tagger:
            pair = replace(pair, answers=reader.log(predicted))
        return replace(pair, predicted=predicted, notes=(*pair.notes, *notes))


def tagged_pair(
    gold: StrPath,
    tagger: StrPath | Tagger,
    *,
    nbest: ListSize = 30,
    strict: bool = False,
    exact: bool = False,
    progress: Progress = silent,
    **reading: Unpack[Reading],
) -> Pair:
    """Read a labelled file, and tag its text."""
    check_list_size(nbest)
    return Trial.open(gold, tagger, reading, strict=strict, exact=exact).tagged(nbest, progress)
