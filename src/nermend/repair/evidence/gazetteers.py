"""The user's gazetteers, and the entities of background text, as auxiliary predictions."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from nermend.core import Candidate, Document, Sentence, Span, sentences_of
from nermend.core.display import counted
from nermend.core.documents import AuxiliaryTags, Tokens, regroup
from nermend.core.errors import quoted
from nermend.core.phrases import MAX_PHRASE_TOKENS, PhraseMatcher, fold_case, squeeze

LIST, BACKGROUND = "list ", "background"
"""Stored repairers hold these sources by name."""

_MOSTLY = 0.6
_MOST_NOTED = 6


@dataclass(frozen=True)
class Gazetteer:
    source: str
    label: str
    keys: list[str]
    """Squeezed and sorted."""

    @cached_property
    def _matcher(self) -> PhraseMatcher:
        return PhraseMatcher(self.keys, "")

    def find(self, words: Sequence[str]) -> Iterator[tuple[int, int]]:
        """From left to right, the longest match at each place."""
        every, reached = self._matcher.find(words), 0
        ends = {a: b for a, b in every if words[b - 1] and b - a <= MAX_PHRASE_TOKENS}
        for start, end in ends.items():
            if start >= reached:
                yield start, (reached := end)


def build_gazetteers(gazetteer: Mapping[str, Iterable[str]]) -> list[Gazetteer]:
    """``gazetteer`` has the names of each kind. Repair learns what a kind means for its types."""
    return [_build_gazetteer(LIST + kind, kind, names) for kind, names in gazetteer.items()]


def background_gazetteers(tagged: Sequence[Document]) -> list[Gazetteer]:
    """The strings to which a tagger mostly gave one type."""
    uses, by_type = defaultdict[Tokens, Counter[str]](Counter), dict[str, list[str]]()
    for sentence in sentences_of(tagged):
        for span in sentence.spans:
            uses[fold_case(sentence.words(span))][span.label] += 1
    finder = PhraseMatcher(uses)
    for sentence in sentences_of(tagged):
        lower, cover = fold_case(sentence.tokens), sentence.cover()
        for start, end in finder.find(lower):
            uses[lower[start:end]][""] += not any(cover[start:end])
    for words, counts in uses.items():
        ((label, count),) = counts.most_common(1)
        if label and count >= _MOSTLY * counts.total():
            by_type.setdefault(label, []).append("".join(words))
    return [_build_gazetteer(BACKGROUND, label, by_type[label]) for label in sorted(by_type)]


def match_notes(documents: Sequence[Document], lists: Sequence[Gazetteer]) -> tuple[str, ...]:
    """How each kind of the user's was read, which shows a list that is misread or of no use."""
    if not lists:
        return ()
    sentences = (_match_sentence(each, lists) for each in sentences_of(documents))
    found = Counter(opinion.source for each in sentences for opinion in each.auxiliary)
    kinds = [
        f"{quoted(each.label)} has {counted(len(each.keys), 'name')} and "
        f"{counted(found[each.source], 'mention')} in the gold"
        for each in lists[:_MOST_NOTED]
    ]
    more = [f"and {len(lists) - _MOST_NOTED} more"] * (len(lists) > _MOST_NOTED)
    unused = " A kind with no mention gets no weight." * (len(found) < len(lists))
    return (f"In your lists, {'; '.join(kinds + more)}.{unused}",)


def add_matches(documents: Sequence[Document], lists: Sequence[Gazetteer]) -> Sequence[Document]:
    if not lists:
        return documents
    return regroup((_match_sentence(each, lists) for each in sentences_of(documents)), documents)


def _build_gazetteer(source: str, label: str, names: Iterable[str]) -> Gazetteer:
    return Gazetteer(source, label, sorted(set(map(squeeze, names)) - {""}))


def _match_sentence(sentence: Sentence, lists: Sequence[Gazetteer]) -> Sentence:
    words = list(map(squeeze, sentence.tokens))
    matches = (
        AuxiliaryTags(each.source, start, end, (Candidate((Span(start, end, each.label),), 0.0),))
        for each in lists
        for start, end in each.find(words)
    )
    return replace(sentence, auxiliary=(*sentence.auxiliary, *matches))
