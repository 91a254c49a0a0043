"""A tagger's output and its table of candidate entities, as every source of evidence reads them."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import accumulate, pairwise, starmap
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from nermend.core import Document, Sentence
from nermend.core.arrays import Floats, Ints, Keys, Mask
from nermend.core.display import stretch
from nermend.core.documents import Tokens, batch_up, token_count
from nermend.core.phrases import Memo
from nermend.extraction.clusters import clusters
from nermend.extraction.extractors import Extractors
from nermend.extraction.lexicon import Lexicon
from nermend.extraction.nominals import Nominal
from nermend.extraction.span_model import SpanFeatures, SpanModel
from nermend.extraction.token_table import UNSPACED, EntityColumns, TokenTable, WordLists
from nermend.inputs.checks import Rules
from nermend.languages import Language
from nermend.languages.roles import role_of
from nermend.learning.features import Features, hash_word, hash_words

WINDOW_TOKENS = 200_000
FLOOR = 0.005
TAGGER = ""
"""The source whose output is repaired."""
OTHER, UNSEEN = -1, -2
"""In place of a label's number: a type that stands for none of the gold's, and one never seen."""
_T = TypeVar("_T")

EDITS = "own", "retyped", "new", "joined", "cut", "stretched", "shifted"
"""How a candidate differs from the tagger's entities."""
OWN, RETYPED, NEW, JOINED, CUT, STRETCHED, SHIFTED = range(len(EDITS))
_BY_EDIT = np.array(
    [hash_words(each) for each in (EDITS, ["own"] + ["rival"] * 6, ["same"] * 2 + [*EDITS[2:]])]
)
_KNOWN = hash_words(("unknown", "known"))
_LEARNT_FIELDS = frozenset({"known"})


@dataclass(frozen=True)
class Resources:
    """What the labelled text gave, for all the sources of evidence to share."""

    labels: tuple[str, ...]
    """The types that repair may give. With none, it gives the tagger's own."""
    types: Mapping[str, Rules]
    """For the tagger and each auxiliary source, the label that each of its types stands for."""
    lists: WordLists
    lexicon: Lexicon
    span_model: SpanModel | None
    extractors: Extractors | None
    floor: float = FLOOR
    """A proposal that the span model finds less probable than this is no candidate."""

    @property
    def renames(self) -> bool:
        """Whether some type of the tagger's is not the gold's of that name."""
        return any(old != new for old, new in self.types[TAGGER].items())


def window_slices(documents: Sequence[Document]) -> Iterator[slice]:
    """Runs of consecutive documents of bounded size, fixed by the input alone."""
    sizes = map(len, batch_up(documents, token_count, WINDOW_TOKENS))
    return starmap(slice, pairwise(accumulate(sizes, initial=0)))


def is_cut_into_characters(language: Language, words: Collection[str]) -> bool:
    return language is Language.CHINESE and 100 * sum(len(word) > 1 for word in words) < len(words)


def escape_label(label: str) -> str:
    """A type as it stands in a feature's name."""
    return label.replace(" ", "\x1f")


class _Caching:
    def __init__(self) -> None:
        self._cache: dict[object, Any] = {}

    def cached(self, compute: Callable[[Self], _T]) -> _T:
        """What several steps need, worked out once."""
        if compute not in self._cache:
            self._cache[compute] = compute(self)
        return self._cache[compute]  # type: ignore[no-any-return]


class TaggerOutput(_Caching):
    """Some documents as the tagger left them. There is at least one sentence."""

    def __init__(
        self,
        documents: Sequence[Document],
        lists: WordLists,
        *,
        per_document: bool,
        list_size: int,
        rules: Rules | None = None,
    ) -> None:
        """``list_size`` candidates of each sentence are weighed. ``rules`` is the user's map."""
        super().__init__()
        self.list_size, self.rules = list_size, rules or {}
        self._windows = (
            [slice(n, n + 1) for n in range(len(documents))]
            if per_document
            else [*window_slices(documents)]
        )
        sizes = [window.stop - window.start for window in self._windows]
        self.text = text = TokenTable(documents, lists, np.arange(len(sizes)).repeat(sizes))
        self.span_features = SpanFeatures(text)
        self.spans = [span for sentence in text.sentences for span in sentence.spans]
        self.types = sorted({span.label for span in self.spans})
        numbers = {label: number for number, label in enumerate(self.types)}
        self.entities = EntityColumns.of(text, (each.spans for each in text.sentences), numbers)
        """The spans, whose labels count in ``types``."""

    def mapped(self, label: str) -> str:
        """A type after the user's map; empty if that ignores it."""
        return self.rules.get(label, label) or ""

    def type_keys(self, types: Iterable[str]) -> Keys:
        """Each of the tagger's types as a field of a feature."""
        return hash_words(escape_label(self.mapped(label)) for label in types)

    @cached_property
    def scopes(self) -> Ints:
        """(3, sentences): the document, the cluster of documents on one subject, and the window."""
        text, found = self.text, list[int]()
        for window in self._windows:
            texts = [[s.tokens for s in each.sentences] for each in text.documents[window]]
            found += (window.start + n for n in (clusters(texts) if len(texts) > 1 else [0]))
        return np.array([text.document_of, np.array(found)[text.document_of], text.window_of])


class Context(_Caching):
    """An output in the gold's types."""

    def __init__(self, output: TaggerOutput, resources: Resources) -> None:
        super().__init__()
        self.output, self.text, self.resources = output, output.text, resources
        self.labels = list(resources.labels)
        """The gold's types, and then any that only the tagger may give."""
        if not self.labels:
            listed = (
                c.spans for s in self.text.sentences for c in s.candidates[: output.list_size]
            )
            types = {span.label for spans in listed for span in spans}.union(output.types)
            self.labels = sorted(set(map(output.mapped, types)) - {""})
        self.givable = len(self.labels)
        self.labels += sorted({*filter(None, resources.types[TAGGER].values())} - {*self.labels})
        self._numbers = {label: number for number, label in enumerate(self.labels)}
        self.keys = hash_words([*map(escape_label, self.labels), ""])

        self.numbers = self.numbered(output.types)[output.entities.labels]
        """Of each of the output's entities."""
        self.own = output.entities._replace(labels=self.numbers).take(self.numbers >= 0)

    def number(self, label: str, source: str = TAGGER) -> int:
        """Of the label that one of a source's types stands for."""
        types = self.resources.types
        name = self.output.mapped(label)
        name = types.get(source, types[TAGGER]).get(name, name) or ""
        return self._numbers.get(name, UNSEEN) if name else OTHER

    def numbered(self, labels: Sequence[str]) -> Ints:
        return np.array([self.number(label) for label in labels], np.intp)


class CandidateSpan(NamedTuple):
    """A candidate, for the rules that read one at a time."""

    row: int
    number: int
    """Its sentence's."""
    sentence: Sentence
    start: int
    end: int
    label: str

    @property
    def words(self) -> Tokens:
        return self.sentence.tokens[self.start : self.end]

    @property
    def text(self) -> str:
        return stretch(self.sentence, self.start, self.end)

    @property
    def quote(self) -> str:
        return f"“{self.text}”"


@dataclass(frozen=True)
class CandidateTable:
    """The entities that a text might have, in its order. Each field has an item for each."""

    context: Context
    starts: Ints
    ends: Ints
    labels: Ints
    edits: Ints
    olds: Ints
    """The label of the tagger's last entity there, or -1."""
    sets: Ints
    """The conflict set: candidates that overlap, directly or through others, share one."""
    known: Mask
    """Whether the labelled text has the string as an entity."""
    odds: Floats
    """The span model's log-odds that the words are a whole entity."""
    chances: Floats
    """(candidates, views): its log-probabilities of the type."""
    scores: Floats
    """From the last stage that weighed it."""
    beliefs: Floats
    """Its probability, given the scores of its conflict set."""
    open: Mask
    """Whether the next stage weighs it."""

    def __len__(self) -> int:
        return len(self.starts)

    def take(self, rows: Ints) -> "CandidateTable":
        columns: dict[str, Any] = {name: getattr(self, name)[rows] for name in _COLUMNS}
        return replace(self, **columns)

    def unweighed(self, starts: Ints, ends: Ints, labels: Ints, edit: int) -> "CandidateTable":
        """Others for the same text, of which nothing is believed."""
        columns: dict[str, Any] = {
            name: np.zeros((len(starts), *column.shape[1:]), column.dtype)
            for name in _COLUMNS
            for column in [getattr(self, name)]
        }
        columns.update(starts=starts, ends=ends, labels=labels, edits=np.full(len(starts), edit))
        return replace(self, **columns)

    def beside(self, other: "CandidateTable") -> "CandidateTable":
        """With those after these, and so no longer in the text's order."""
        columns: dict[str, Any] = {
            name: np.concatenate([getattr(self, name), getattr(other, name)]) for name in _COLUMNS
        }
        return replace(self, **columns)

    @cached_property
    def opened(self) -> "CandidateTable":
        return self.take(np.flatnonzero(self.open))

    @property
    def entities(self) -> EntityColumns:
        return EntityColumns(self.starts, self.ends, self.labels)

    @cached_property
    def own(self) -> Mask:
        return np.asarray(self.edits == OWN)

    @cached_property
    def sentences(self) -> Ints:
        return self.context.text.sentence_of[self.starts]

    @cached_property
    def strings(self) -> Keys:
        return self.context.text.strings(self.starts, self.ends)

    @cached_property
    def mentions(self) -> list[CandidateSpan]:
        text, labels = self.context.text, self.context.labels
        return [
            CandidateSpan(row, number, text.sentences[number], start, end, labels[label])
            for row, (number, start, end, label) in enumerate(self.entities.in_sentences(text))
        ]

    def covered(self, beliefs: Floats, starts: Ints, ends: Ints) -> Floats:
        """For each stretch, the highest probability that one of its words is in an entity."""
        size = self.context.text.size
        steps = np.bincount(self.starts, beliefs, size) - np.bincount(self.ends, beliefs, size)
        bounds = np.array([starts, ends]).T.ravel()
        return np.asarray(np.maximum.reduceat(steps.cumsum(), bounds)[::2].clip(0, 1))

    def features(self) -> Features:
        """An empty set of features, with the fields that any template may use."""
        context, cases = self.context, self.context.text.cases[self.starts]
        shared = dict(zip(("how", "side", "extent"), _BY_EDIT[:, self.edits], strict=True))
        shared["label"], shared["old"] = context.keys[self.labels], context.keys[self.olds]
        shared["role"] = hash_words(map(role_of, context.labels))[self.labels]
        shared["known"], shared["long"] = _KNOWN.take(self.known), self.ends - self.starts > 1
        is_unspaced = context.text.flags[self.starts] & UNSPACED
        shared["case"] = cases
        shared["script"] = np.where(is_unspaced, np.uint64(hash_word("unspaced")), cases)
        return Features(len(self), shared, _LEARNT_FIELDS)


_COLUMNS = [field.name for field in fields(CandidateTable)[1:]]


def sentence_nominals(context: Context) -> Memo[int, list[Nominal]]:
    """Of each sentence."""
    extractors, sentences = context.resources.extractors, context.text.sentences
    return Memo(lambda at: extractors.nominals.find(sentences[at].tokens) if extractors else [])


def find_for_each(
    rows: CandidateTable, find: Callable[[CandidateSpan], Iterable[_T]]
) -> Iterator[tuple[CandidateSpan, _T]]:
    """Each candidate with each thing found for it. Those that differ only in type ask once."""
    extent, things = None, list[_T]()
    for each in rows.mentions:
        if extent != (extent := (each.number, each.start, each.end)):
            things = list(find(each))
        for thing in things:
            yield each, thing
