"""Labelled text as a tagger needs it."""

from collections.abc import Sequence
from dataclasses import replace

from nermend.core import Document, sentences_of
from nermend.core.errors import located
from nermend.core.text import labels_of, regrouped
from nermend.formats.corpus import Corpus
from nermend.formats.documents import documents_of, placed
from nermend.scoring import Pair
from nermend.taggers.base import Tagger


def expect_types(tagger: Tagger, gold: Sequence[Document]) -> None:
    """An LLM's answers are read by the gold's types, unless it has been told of others."""
    if (reader := tagger.text_tagger) and not reader.types:
        reader.types = labels_of(gold)


def pair_for(tagger: Tagger, corpus: Corpus, pair: Pair, *, asks: bool) -> Pair:
    """``pair`` is the corpus and its text untagged. Only a tagger of strings needs more."""
    if not (reader := tagger.text_tagger):
        return pair
    reader.types = reader.types or {*labels_of(pair.gold), *(corpus.reading.get("map") or ())}
    with located(corpus.path):
        records = reader.prepare(corpus.records(), asks=asks)
    gold = tuple(documents_of(placed(records, corpus.path)))
    untagged = regrouped((sentence.untagged() for sentence in sentences_of(gold)), gold)
    return replace(pair, gold=gold, predicted=untagged)
