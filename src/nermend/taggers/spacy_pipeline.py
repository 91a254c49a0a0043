"""A spaCy pipeline as a tagger."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, pairwise
from math import log

import regex
import spacy
from spacy.language import Language as Pipeline
from spacy.pipeline import EntityRecognizer
from spacy.tokens import Doc

from nermend.core import Candidate, Document, InputError, Span
from nermend.core.display import gap
from nermend.core.text import Tokens
from nermend.formats.passages import Passage
from nermend.languages import Language, language_of
from nermend.taggers.base import Advance, Answer, Tagger
from nermend.taggers.extras import first_line
from nermend.taggers.spacy_beam import Parse, beam_parses
from nermend.taggers.spacy_components import breakers, keeps_words, needed

_BATCH = 128
_NARROWEST_BEAM = 16
_BY_CHARACTER = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]")


@dataclass(frozen=True)
class SpacyTagger(Tagger):
    """The names are the pipeline's own. The candidates are its recogniser's beam."""

    nlp: Pipeline

    def answers(self, sentences: Sequence[Tokens], n: int, advance: Advance) -> list[Answer]:
        found: list[Answer] = []
        for start in range(0, len(sentences), _BATCH):
            batch = sentences[start : start + _BATCH]
            cuts = [self._cuts(tokens) for tokens in batch]
            if n == 1 and self._breakers:
                docs, lists = self._unparsed(batch, cuts), list[tuple[Candidate, ...]]()
            else:
                docs, lists = self._run(self._needed, list(map(self._doc, batch, cuts)), cuts, n)
            for doc, tokens, points, candidates in zip(
                docs, batch, cuts, lists or [()] * len(docs), strict=True
            ):
                given = doc if self._keeps_words else self._doc(tokens, points)
                found.append(Answer(_names(doc, given, points), candidates))
            advance(len(found))
        return found

    def notes(self, documents: Sequence[Document]) -> list[str]:
        is_chinese = language_of(documents) is Language.CHINESE
        if self.nlp.lang in ("xx", "ja") or is_chinese == (self.nlp.lang == "zh"):
            return []
        return [
            f"This pipeline is for the language {self.nlp.lang}, and the text is "
            f"{'' if is_chinese else 'not '}mostly Chinese."
        ]

    def _run(
        self, names: Sequence[str], docs: list[Doc], cuts: Sequence[Sequence[int]] = (), n: int = 1
    ) -> tuple[list[Doc], list[tuple[Candidate, ...]]]:
        lists: list[tuple[Candidate, ...]] = []
        for part in map(self.nlp.get_pipe, names if docs else ()):
            if n > 1 and not lists and isinstance(part, EntityRecognizer):
                parses = beam_parses(part, docs, max(n, _NARROWEST_BEAM))
                lists = [each[:n] for each in map(_candidates, parses, cuts)]
            docs = list(part.pipe(docs) if hasattr(part, "pipe") else map(part, docs))
        return docs, lists

    def _unparsed(self, batch: Sequence[Tokens], cuts: Sequence[Sequence[int]]) -> list[Doc]:
        """Sentence breaks are sought only where an entity has several words."""
        first = [name for name in self._needed if name not in self._breakers]
        docs, _ = self._run(first, list(map(self._doc, batch, cuts)))
        inner = [[at for x in doc.ents for at in range(x.start + 1, x.end)] for doc in docs]
        self._run(self._breakers, list(compress(docs, inner)))
        broken = [at for at, doc in enumerate(docs) if any(doc[x].is_sent_start for x in inner[at])]
        again, _ = self._run(self._needed, [self._doc(batch[at], cuts[at]) for at in broken])
        for at, doc in zip(broken, again, strict=True):
            docs[at] = doc
        return docs

    @cached_property
    def _needed(self) -> list[str]:
        return needed(self.nlp)

    @cached_property
    def _breakers(self) -> list[str]:
        return breakers(self.nlp)

    @cached_property
    def _keeps_words(self) -> bool:
        return keeps_words(self.nlp)

    def _cuts(self, tokens: Tokens) -> Sequence[int]:
        """Where spaCy's words start and end: it must see Chinese characters joined into words."""
        lengths = {len(token) for token in tokens if _BY_CHARACTER.search(token)}
        if self.nlp.lang not in ("zh", "ja") or lengths != {1}:
            return range(len(tokens) + 1)
        passage = Passage.of_tokens(tokens)
        starts = {0, *(word.idx for word in self.nlp.tokenizer(passage.text))}
        return [*(at for at, (a, _) in enumerate(passage.offsets) if a in starts), len(tokens)]

    def _doc(self, tokens: Tokens, cuts: Sequence[int]) -> Doc:
        words = ["".join(tokens[start:end]) or " " for start, end in pairwise(cuts)]
        spaces = [bool(gap(*pair)) for pair in pairwise((*words, ""))]
        return Doc(self.nlp.vocab, words=words, spaces=spaces)


def load_pipeline(name: str) -> Pipeline:
    try:
        nlp = spacy.load(os.path.expanduser(name))  # noqa: PTH111 (it may be no path)
        nlp(Doc(nlp.vocab, words=["Paris"]))
    except (OSError, ValueError, ImportError) as error:
        raise InputError(
            f"spacy:{name} cannot be loaded ({first_line(error)})",
            "Name a pipeline's folder, or install one, as in python -m spacy download "
            "en_core_web_sm",
        ) from error
    return nlp


def load_spacy(name: str) -> SpacyTagger:
    spacy.prefer_gpu()  # type: ignore[attr-defined]
    nlp = load_pipeline(name)
    tried = nlp(Doc(nlp.vocab, words=["Paris"]))
    finders = {"doc.ents", "token.ent_iob"}
    if not tried.has_annotation("ENT_IOB") and not any(
        finders.intersection(nlp.get_pipe_meta(part).assigns) for part in nlp.pipe_names
    ):
        raise InputError(
            f"spacy:{name} has no component that finds names",
            "Name a pipeline with ner or entity_ruler",
        )
    return SpacyTagger(nlp)


def _names(doc: Doc, given: Doc, cuts: Sequence[int]) -> tuple[Span, ...]:
    """A component may merge or split words, so names are found again by their characters."""
    spans: list[Span] = []
    for name in doc.ents:
        characters = name.start_char, name.end_char
        words = name if doc is given else given.char_span(*characters, alignment_mode="expand")
        if words and not (spans and spans[-1].end > cuts[words.start]):
            spans.append(Span(cuts[words.start], cuts[words.end], name.label_))
    return tuple(spans)


def _candidates(parses: Iterable[Parse], cuts: Sequence[int]) -> tuple[Candidate, ...]:
    chances: dict[tuple[Span, ...], float] = defaultdict(float)
    for chance, names in parses:
        chances[tuple(sorted(Span(cuts[a], cuts[b], label) for a, b, label in names))] += chance
    found = (Candidate(spans, min(0.0, log(p))) for spans, p in chances.items())
    return tuple(sorted(found, key=lambda candidate: -candidate.score))
