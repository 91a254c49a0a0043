"""A repairer, and its use on documents and strings."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import accumulate
from typing import Any, NamedTuple, overload

from nermend.core import Document, InputError, Progress, Sentence, Span, sentences_of, silent
from nermend.core.arrays import Ints
from nermend.core.display import counted
from nermend.core.documents import AuxiliaryTags, Candidate, longest_list, regroup
from nermend.core.errors import listed, naming_arguments, quoted, reword_flags
from nermend.core.outputs import StrPath
from nermend.formats.tables import html_paragraphs, html_table
from nermend.languages import Language
from nermend.repair.cascade import unlabelled_cascade
from nermend.repair.changes import (
    TYPES_STAGE,
    Change,
    KeepList,
    apply_changes,
    find_changes,
    select_changes,
)
from nermend.repair.context import TAGGER, UNSEEN, TaggerOutput, window_slices
from nermend.repair.drift import Profile, count_shares, describe_drift, merge_profiles, profile_of
from nermend.repair.evidence.auxiliary import pool_outputs
from nermend.repair.storage import RepairerState, read_repairer, write_repairer
from nermend.taggers.entities import Entities, entities_in, locate, tokenize, with_entities
from nermend.taggers.predictions import (
    list_column,
    list_texts,
    read_column,
    read_prediction,
    warn_of_unreadable,
)
from nermend.taggers.text import text_tagger_of

_MOST_SHOWN = 20


@dataclass(frozen=True, slots=True)
class ApplyOptions:
    """The options of ``apply``."""

    min_confidence: float = 0.0
    keep: Iterable[str] = ()
    add_only: bool = False
    per_document: bool = False

    def __post_init__(self) -> None:
        keep = [self.keep] if isinstance(self.keep, str) else [*self.keep]
        object.__setattr__(self, "keep", keep)
        if not 0 <= self.min_confidence <= 1:
            cause = f"a confidence of {self.min_confidence} is out of range"
            raise InputError(cause, "Give a number from 0 to 1")


@dataclass(frozen=True, slots=True)
class Observations:
    """What repair saw besides its changes. Those of the parts of an output add up."""

    held_back: int = 0
    profile: Profile = field(default_factory=dict)
    unmatched: Sequence[str] | None = None
    """The values of ``keep`` that matched nothing; None before any text."""
    removed: Counter[str] = field(default_factory=Counter)
    """The entities that went because their type is none of the gold's."""
    unseen: Counter[str] = field(default_factory=Counter)

    def __add__(self, other: "Observations") -> "Observations":
        before = self.unmatched
        return Observations(
            self.held_back + other.held_back,
            merge_profiles(self.profile, other.profile),
            [value for value in other.unmatched or () if before is None or value in before],
            self.removed + other.removed,
            self.unseen + other.unseen,
        )


class RepairedPart(NamedTuple):
    sentences: int
    changes: tuple[Change, ...]
    observations: Observations


@dataclass(frozen=True, slots=True)
class Repaired:
    documents: tuple[Document, ...]
    changes: tuple[Change, ...]
    held_back: int
    """How many more changes ``min_confidence``, ``keep`` and ``add_only`` stopped."""
    removed: dict[str, int]
    """How many entities went, of each type that stands for none of the gold's."""
    drift: tuple[str, ...]
    """How the output differs from what the repairer was fitted on; empty if it is alike."""
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return f"Repaired({counted(len(self.changes), 'change')}, notes={self.notes!r})"

    def _repr_html_(self) -> str:
        shown = [change.to_dict() for change in self.changes[:_MOST_SHOWN]]
        keys = ("sentence", "context", "before", "after", "confidence")
        rows = [(*(str(each[key]) for key in keys), "; ".join(each["evidence"])) for each in shown]
        part = f"The first {len(shown)} of " if len(shown) < len(self.changes) else ""
        lines = [f"{part}{counted(len(self.changes), 'change')}.", *self.notes]
        table = html_table([(*keys, "evidence"), *rows], (1, 2, 3, 5)) if rows else ""
        return html_paragraphs(lines) + table


@dataclass(frozen=True, slots=True)
class Repairer(RepairerState):
    """Repairs the output of the tagger that it was fitted on."""

    def __post_init__(self) -> None:
        if (reader := text_tagger_of(self.tagger)) and not reader.types:
            reader.types = self.answer_types

    @property
    def answer_types(self) -> set[str]:
        """Those by which an LLM's answers were read in fitting, and so must be read again."""
        return {*self.cascade.resources.labels, *self.rules}

    @overload
    def __call__(self, texts: str, entities: Any, **options: Any) -> Entities: ...
    @overload
    def __call__(self, texts: Iterable[str], entities: Any, **options: Any) -> list[Entities]: ...
    def __call__(  # type: ignore[misc]
        self,
        texts: str | Iterable[str],
        entities: Any,
        *,
        min_confidence: float = 0.0,
        keep: Iterable[str] = (),
        add_only: bool = False,
        per_document: bool = True,
    ) -> Entities | list[Entities]:
        """Repair the entities of a string, or those of each string. Offsets count characters.

        An LLM's answer may stand for a text's entities. Each text is repaired on its own, so the
        result does not depend on its batch, unless ``per_document`` is false.
        """
        is_one = isinstance(texts, str)
        strings = [texts] if isinstance(texts, str) else list_texts(texts)
        rows = [entities] if is_one else list_column(entities, "entities")
        with naming_arguments():
            given, documents = _read_strings(strings, rows, self.answer_types, is_one=is_one)
            warn_of_unreadable(strings, given, 3)
            result = self.apply(
                documents,
                min_confidence=min_confidence,
                keep=keep,
                add_only=add_only,
                per_document=per_document,
            )
        found, notes = [], tuple(map(reword_flags, result.notes))
        changes = _describe_changes(documents, result.changes)
        for old, document, own in zip(given, result.documents, changes, strict=True):
            found.append(new := entities_in(document.sentences))
            lost = [
                f"{quoted(each.text)} is not in the text, and is left out." for each in old.unplaced
            ]
            new.changes, new.notes, new.answer = own, (*lost, *notes), old.answer
        return found[0] if is_one else found

    def save(self, folder: StrPath) -> None:
        """Store it in a new or empty folder, or over another repairer."""
        with naming_arguments():
            save(self, folder)

    def apply(
        self,
        predicted: Sequence[Document],
        *others: Sequence[Document],
        min_confidence: float = 0.0,
        keep: Iterable[str] = (),
        add_only: bool = False,
        per_document: bool = False,
        progress: Progress = silent,
    ) -> Repaired:
        """Repair a tagger's output. ``keep`` lists types and strings that must not change, and with
        ``add_only`` every word that the tagger marked stays inside some entity.

        ``others`` are the outputs of the further taggers that it was fitted on, in the same order.
        """
        options = ApplyOptions(min_confidence, keep, add_only, per_document)
        _, changes, observations = self.repair_windows(
            pool_outputs(predicted, others), options, progress
        )
        counts = observations.held_back, dict(observations.removed.most_common())
        documents = apply_changes(predicted, changes)
        return Repaired(documents, changes, *counts, *self.assess(observations))

    def repair_windows(
        self, predicted: Sequence[Document], options: ApplyOptions, progress: Progress
    ) -> RepairedPart:
        """The changes to an output, or to some whole windows of it."""
        alone, sentences = options.per_document or self.per_document, list(sentences_of(predicted))
        prepared = self.auxiliaries.attach(
            self._with_lists(predicted, progress), self.tagger, alone, progress
        )
        found, shares, unseen, types = self._weigh(
            _split_into_characters(prepared) if self.by_character else prepared, alone, progress
        )
        if self.by_character:
            found = list(_map_to_tokens(found, predicted))
        kept = KeepList(options.keep, {*self.types, *self.rules, *types})

        def permits(change: Change) -> bool:
            is_sure = change.stage == TYPES_STAGE or change.confidence >= options.min_confidence
            is_barred = (options.add_only and change.uncovered) or kept.forbids(change, self.rename)
            return is_sure and not is_barred

        changes, held_back = select_changes(found, permits)
        gone = (span.label for change in changes for span in change.uncovered if change.removed)
        removed = Counter(label for label in gone if not self.rename(label))
        observations = Observations(
            held_back, profile_of(shares), kept.unmatched(sentences), removed, unseen
        )
        return RepairedPart(len(sentences), tuple(changes), observations)

    def rename(self, label: str) -> str | None:
        """The gold's type for one of the tagger's, or None if it has none."""
        mapped = self.rules.get(label, label)
        return self.cascade.resources.types[TAGGER].get(mapped, mapped) if mapped else None

    def assess(self, observations: Observations) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """How the whole output has drifted, and the notes on it."""
        types = f" ({', '.join(self.types)})" if self.types else ""
        notes = [
            f"--keep {quoted(value)} is neither a type{types} nor in the text."
            for value in observations.unmatched or ()
        ]
        if observations.unseen:
            counts = [f"{count:,} {label}" for label, count in observations.unseen.most_common()]
            notes.append(
                f"The repairer never saw these types, and left them alone: {listed(counts)}."
            )
        if not self.cascade.stages:
            notes.append("This repairer found no gain when it was fitted, so it changes nothing.")
        if drift := tuple(describe_drift(self.profile, observations.profile)):
            notes.append(
                "This output no longer looks like what the repairer was fitted on: "
                f"{'; '.join(drift)}. The measured gain may not hold. Check the changes, or fit "
                "again on labelled text of this kind."
            )
        return drift, tuple(notes)

    def _weigh(
        self, documents: Sequence[Document], per_document: bool, progress: Progress
    ) -> tuple[list[Change], list[dict[str, Ints]], Counter[str], set[str]]:
        """The changes, the counts for a profile, the entities of unseen types, and the types."""
        cascade, found, shares = self.cascade, list[Change](), []
        unseen, types = Counter[str](), set[str]()
        first, total = 0, sum(len(document.sentences) for document in documents)
        for window in window_slices(documents) if total else ():
            progress("Repairing", first, total)
            size = cascade.list_size * (longest_list(documents[window]) > 1)
            output = TaggerOutput(
                documents[window],
                cascade.resources.lists,
                per_document=per_document,
                list_size=size,
                rules=self.rules,
            )
            verdict = cascade.weigh(output)
            table, chosen = verdict.table, verdict.chosen
            if self.cover:
                verdict = self.cover.widen(verdict, cascade.sources)
            found += find_changes(cascade, verdict, first)
            if self.profile:
                shares.append(count_shares(table, chosen, self.types))
            unseen.update(
                output.spans[at].label for at in (table.context.numbers == UNSEEN).nonzero()[0]
            )
            types.update(output.types, table.context.labels)
            first += len(output.text.sentences)
        progress("Repairing", total, total)
        return found, shares, unseen, types

    def _with_lists(self, predicted: Sequence[Document], progress: Progress) -> Sequence[Document]:
        """The output with the candidates that the cascade needs, from its own tagger if need be."""
        size = self.cascade.list_size if self.cascade.resources.span_model else 0
        first = next((sentence for sentence in sentences_of(predicted) if sentence.tokens), None)
        if not size or not first or longest_list(predicted) > 1:
            return predicted
        if not self.tagger:
            raise InputError(
                "the repairer was fitted on N-best lists, and this output has none",
                f"Give it a .jsonl file from nermend tag --nbest {size}, or fit a repairer on "
                "output like this",
                line=first.line,
            )
        with self.tagger.lock:
            tagged = sentences_of(self.tagger.tag(predicted, nbest=size, progress=progress))
        pairs = zip(sentences_of(predicted), tagged, strict=True)
        return regroup((replace(old, candidates=new.candidates) for old, new in pairs), predicted)


@cache
def built_in() -> Repairer:
    """A cautious repairer for any tagger, types and language."""
    return Repairer(Language.OTHER, (), None, False, {}, unlabelled_cascade())


def save(repairer: Repairer, folder: StrPath) -> None:
    """Store a repairer in a new or empty folder, or over another repairer."""
    if repairer is built_in():
        raise InputError("the built-in repairer is not for storing", "Use it as it is")
    write_repairer(repairer, folder)


def load(folder: StrPath, *, exact: bool = False) -> Repairer:
    """``exact`` keeps its tagger, if that is a transformer, in full precision."""
    return read_repairer(Repairer, folder, exact=exact)


def open_repairer(given: StrPath | Repairer | None, *, exact: bool = False) -> Repairer:
    """From its folder or, with None, the built-in one. One that is open is given back."""
    if isinstance(given, str | os.PathLike):
        return load(given, exact=exact)
    return built_in() if given is None else given


def _read_strings(
    texts: Sequence[str], rows: Sequence[Any], types: Collection[str], *, is_one: bool
) -> tuple[list[Entities], list[Document]]:
    """Each text's entities, and the text as a document that has them."""
    read = partial(read_prediction, types=types)
    given = [read(texts[0], rows[0])] if is_one else read_column(texts, rows, "entities", read)
    pairs = zip(texts, given, strict=True)
    return given, [Document(tuple(with_entities(tokenize(t, each), each))) for t, each in pairs]


def _describe_changes(
    documents: Sequence[Document], changes: Iterable[Change]
) -> list[list[dict[str, Any]]]:
    """Those of each document."""
    owners = [number for number, each in enumerate(documents) for _ in each.sentences]
    sentences = list(sentences_of(documents))
    found: list[list[dict[str, Any]]] = [[] for _ in documents]
    for change in changes:
        sentence = replace(sentences[change.index], nested=())
        text, offsets = locate(sentence)
        start, end = offsets[change.start][0], offsets[change.end - 1][1]
        before, after = (
            [each.to_dict() for each in entities_in([sentence.with_names(spans)])]
            for spans in (change.removed, change.added)
        )
        row = {k: v for k, v in change.to_dict().items() if k not in ("line", "sentence")}
        own = {"start": start, "end": end, "text": text[start:end]}
        found[owners[change.index]].append(row | own | {"before": before, "after": after})
    return found


def _split_into_characters(documents: Sequence[Document]) -> tuple[Document, ...]:
    """Chinese words, for a repairer that was fitted on characters."""
    return regroup(map(_split_sentence, sentences_of(documents)), documents)


def _map_to_tokens(changes: Iterable[Change], documents: Sequence[Document]) -> Iterator[Change]:
    """The changes to the split documents that cut no token, as changes to the tokens."""
    sentences, last = list(sentences_of(documents)), -1
    for change in changes:
        sentence = sentences[change.index]
        if last != change.index:
            last = change.index
            tokens = {at: token for token, at in enumerate(_token_starts(sentence))}
        if all(span.start in tokens and span.end in tokens for span in change.added):
            removed, added = _move_spans(change.removed, tokens), _move_spans(change.added, tokens)
            yield replace(change, sentence=sentence, removed=removed, added=added)


def _token_starts(sentence: Sentence) -> list[int]:
    return [0, *accumulate(len(token) or 1 for token in sentence.tokens)]


def _split_sentence(sentence: Sentence) -> Sentence:
    starts = _token_starts(sentence)
    if starts[-1] == len(sentence.tokens):
        return sentence

    def move_list(candidates: Iterable[Candidate]) -> tuple[Candidate, ...]:
        return tuple(Candidate(_move_spans(spans, starts), score) for spans, score in candidates)

    opinions = (
        AuxiliaryTags(s, starts[a], starts[b], move_list(c)) for s, a, b, c in sentence.auxiliary
    )
    return replace(
        sentence,
        tokens=tuple(character for token in sentence.tokens for character in token or [""]),
        spans=_move_spans(sentence.spans, starts),
        nested=_move_spans(sentence.nested, starts),
        candidates=move_list(sentence.candidates),
        auxiliary=tuple(opinions),
        line=sentence.line if sentence.on_one_line else None,  # a row is no longer a token
    )


def _move_spans(spans: Iterable[Span], to: Sequence[int] | dict[int, int]) -> tuple[Span, ...]:
    return tuple(replace(span, start=to[span.start], end=to[span.end]) for span in spans)
