"""Auxiliary predictions: an ensemble of taggers, probes, gazetteers and background text.

Each reaches repair as ``AuxiliaryTags`` on a stretch of a sentence, and repair learns its worth.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain, tee

import numpy as np

from nermend.core import Candidate, Document, InputError, Progress, Sentence, Span, sentences_of
from nermend.core.arrays import Floats, Mask
from nermend.core.display import counted
from nermend.core.documents import AuxiliaryTags, overlapping, pair_sentences, regroup
from nermend.core.phrases import MAX_PHRASE_TOKENS
from nermend.formats.corpus import Corpus
from nermend.formats.documents import FileSentence, sentences_in
from nermend.inputs.alignment import Align, align_sentences, on_tokens_of
from nermend.learning.features import FeatureKind, Features
from nermend.repair.context import CandidateSpan, CandidateTable, Context, escape_label
from nermend.repair.evidence.base import ANY, Edit, Evidence, Proposals
from nermend.repair.evidence.gazetteers import BACKGROUND, LIST, Gazetteer, add_matches
from nermend.repair.evidence.nbest import NEAR, NBestStats
from nermend.repair.evidence.probes import ALONE, CASE, CONTEXT, ELSEWHERE, NEIGHBOURS, add_probes
from nermend.repair.folds import TrainingFolds
from nermend.taggers import Tagger

MEMBER = "tagger "
"""With its number, the source that is one of the ensemble. Stored repairers hold it by name."""
_SAME = "same"
_ASKED = {
    CASE: "in normal case",
    ELSEWHERE: "after its clearest other mentions",
    NEIGHBOURS: "with the neighbouring sentences",
    ALONE: "on the name alone",
    CONTEXT: "with the name hidden",
}
_MOST_COUNTED = 20
_VOTE, _OWN = 3.0, 2.0
"""The log-odds of a unanimous vote, which stand in place of those for the first tagger's choice."""


@dataclass(frozen=True, slots=True)
class Auxiliaries:
    members: int = 1
    """How many taggers are pooled."""
    lists: tuple[Gazetteer, ...] = ()
    probes: bool = False

    def require(self, members: int) -> None:
        if members != self.members:
            raise InputError(
                f"the repairer was fitted on {counted(self.members, 'prediction')}, and there "
                f"{'is' if members == 1 else 'are'} {members}",
                "Give it the output of the same taggers, in the same order",
            )

    def attach(
        self,
        documents: Sequence[Document],
        tagger: Tagger | None,
        per_document: bool,
        progress: Progress,
    ) -> Sequence[Document]:
        """Pooled output, with every other auxiliary prediction too."""
        if first := next(sentences_of(documents), None):
            self.require(1 + len(member_opinions(first)))
        if self.probes and tagger:
            documents = add_probes(documents, tagger, per_document=per_document, progress=progress)
        return add_matches(documents, self.lists)


class _Prediction:
    """An auxiliary prediction in the gold's types."""

    def __init__(self, opinion: AuxiliaryTags, context: Context) -> None:
        self.source, self.start, self.end, given = opinion

        def map_types(spans: Iterable[Span]) -> Iterator[Span]:
            for span in spans:
                number = context.number(span.label, self.source)
                label = context.labels[number] if number >= 0 else span.label
                yield span if label == span.label else Span(span.start, span.end, label)

        candidates = [Candidate(tuple(map_types(spans)), score) for spans, score in given]
        self.spans = candidates[0].spans
        self.nbest = NBestStats(candidates) if len(candidates) > 1 else None
        self._cover: list[Span | None] = [None] * (self.end - self.start)
        for span in self.spans:
            for at in range(max(span.start, self.start), min(span.end, self.end)):
                self._cover[at - self.start] = span

    def over(self, start: int, end: int) -> tuple[Span, ...]:
        return overlapping(self._cover, max(0, start - self.start), end - self.start)

    def on(self, mention: CandidateSpan | Span) -> tuple[str, str]:
        """How its entities there stand to this one, and the first one's type."""
        if not (theirs := self.over(mention.start, mention.end)):
            return "none", ""
        first = theirs[0]
        if (first.start, first.end) == (mention.start, mention.end):
            return _SAME if first.label == mention.label else "retyped", first.label
        return "resized" if first.label == mention.label else "other", first.label


def _by_position(context: Context) -> list[list[_Prediction]]:
    found: list[list[_Prediction]] = [[] for _ in range(context.text.size)]
    for first, sentence in zip(context.text.starts.tolist(), context.text.sentences, strict=True):
        for opinion in sentence.auxiliary:
            prediction = _Prediction(opinion, context)
            for at in range(first + opinion.start, first + opinion.end):
                found[at].append(prediction)
    return found


def _predictions_on(context: Context, start: int, end: int) -> Iterable[_Prediction]:
    """The predictions on any of these positions."""
    return dict.fromkeys(chain.from_iterable(context.cached(_by_position)[start:end]))


def _with_predictions(
    table: CandidateTable,
) -> Iterator[tuple[CandidateSpan, bool, Iterable[_Prediction]]]:
    """Each candidate, whether it is the tagger's own, and the predictions on its words."""
    found = map(partial(_predictions_on, table.context), table.starts.tolist(), table.ends.tolist())
    return zip(table.mentions, table.own.tolist(), found, strict=True)


class AuxiliaryEvidence(Evidence):
    name = "auxiliary"

    @classmethod
    def suits(cls, training: TrainingFolds) -> bool:
        return any(guess.auxiliary for _, guess in training.pairs())

    def judge(self, context: Context) -> tuple[bool, Mask]:
        text, doubted = context.text, []
        for start, end, label in zip(*(each.tolist() for each in context.own), strict=True):
            _, at = text.locate(start)
            span = Span(at, at + end - start, context.labels[label])
            doubted.append(
                any(x.on(span)[0] != _SAME for x in _predictions_on(context, start, end))
            )
        return False, np.array(doubted, bool)

    def propose(self, context: Context, unsure: Mask) -> Iterator[Proposals]:
        text, rows = context.text, []
        numbers = {label: number for number, label in enumerate(context.labels)}
        for first, length in zip(text.starts.tolist(), text.lengths.tolist(), strict=True):
            for each in _predictions_on(context, first, first + length):
                listed = each.nbest.entities.items() if each.nbest else ()
                leads = {name: min(0.0, x.lead) for name, x in listed if x.lead > -NEAR}
                leads |= {(span.start, span.end, span.label): 0.0 for span in each.spans}
                rows += [
                    (first + start, first + end, numbers.get(label, ANY), lead)
                    for (start, end, label), lead in leads.items()
                    if end - start <= MAX_PHRASE_TOKENS
                ]
        table = np.array(rows).reshape(-1, 4).T
        starts, ends, labels = table[:3].astype(np.intp)
        yield Proposals(starts, ends, labels, table[3])

    def offset(self, table: CandidateTable) -> Floats:
        """Pooled taggers start from their vote, so that their order matters little."""
        offsets = np.zeros(len(table))
        for mention, is_own, others in _with_predictions(table):
            if votes := [x.on(mention)[0] == _SAME for x in others if x.source.startswith(MEMBER)]:
                share = (is_own + sum(votes)) / (1 + len(votes))
                offsets[mention.row] = _VOTE * (2 * share - 1) - _OWN * (2 * is_own - 1)
        return offsets

    def describe(self, rows: CandidateTable, table: CandidateTable, features: Features) -> None:
        found: list[tuple[int, str, float]] = []
        votes, members, names = np.zeros(len(rows), np.intp), set(), cache(_name_features)
        for mention, is_own, others in _with_predictions(rows):
            row, _, _, start, end, label = mention
            for each in others:
                stance, theirs = each.on(mention)
                fits = (each.start, each.end) == (start, end)
                found += [
                    (row, *x) for x in names(each.source, stance, fits, is_own, label, theirs)
                ]
                if each.source.startswith(MEMBER):
                    members.add(each.source)
                    votes[row] += stance == _SAME
                if nbest := each.nbest:
                    stats = nbest.entities.get((start, end, label), nbest.absent)
                    found.append((row, f"said {each.source} lead", min(8, max(-8, stats.lead)) / 4))
                    found.append((row, f"said {each.source} chance", 2 * stats.flat_chance))
        features.add_named(found, FeatureKind.OPINION)
        if members:
            counted = np.minimum(votes, _MOST_COUNTED)
            features.add("said by {votes} {side}", kind=FeatureKind.OPINION, votes=counted)
            features.add(
                "said by|said by type {label}", 3 * votes / len(members), kind=FeatureKind.OPINION
            )

    def explain(self, edit: Edit) -> Iterator[str]:
        (_, number, _, start, end, _), context = edit.extent, edit.table.context
        first = context.text.starts[number]
        others = list(_predictions_on(context, first + start, first + end))
        wanted = tuple(Span(each.start, each.end, each.label) for each in edit.added)
        agreeing = list(dict.fromkeys(x.source for x in others if x.over(start, end) == wanted))
        if numbers := [s.removeprefix(MEMBER) for s in agreeing if s.startswith(MEMBER)]:
            total = 1 + sum(each.source.startswith(MEMBER) for each in others)
            which = f"prediction{'s' * (len(numbers) > 1)} {', '.join(numbers)}"
            yield f"{len(numbers)} of the {total} taggers read it so ({which})"
        if asked := [how for source, how in _ASKED.items() if source in agreeing]:
            yield f"the tagger reads it so when asked again {', and '.join(asked)}"
        for new in edit.added:
            for each in others:
                stance, label = each.on(new)
                if each.source == BACKGROUND and stance == _SAME:
                    yield f"{new.quote} is tagged {label} in the background text"
                elif each.source.startswith(LIST) and stance in (_SAME, "retyped"):
                    yield f"{new.quote} is in your list of {each.source.removeprefix(LIST)}"


def _name_features(
    source: str, stance: str, fits: bool, is_own: bool, label: str, theirs: str
) -> list[tuple[str, float]]:
    said, side = f"said {source} {stance}", "own" if is_own else "rival"
    typed = f"{said} type {escape_label(label)} {escape_label(theirs)}"
    return [(said, 1.0), (f"{said} {fits} {side}", 1.0), (typed, 0.5)]


def pool_outputs(
    first: Sequence[Document], others: Sequence[Sequence[Document]]
) -> Sequence[Document]:
    if not others:
        return first
    rows = zip(*(pair_sentences(first, each) for each in others), strict=True)
    return regroup((_pool_sentence(row[0][0], [other for _, other in row]) for row in rows), first)


def pool_streams(
    documents: Iterable[Document], first: Corpus, others: Sequence[Corpus], align: Align
) -> Iterator[Document]:
    """``documents`` are those of ``first``. The other files are read in step with them."""
    own, *copies = tee(documents, 1 + len(others))
    streams = [
        _align_member(c, first, other, align) for c, other in zip(copies, others, strict=True)
    ]
    for document in own:
        sentences = (_pool_sentence(s, list(map(next, streams))) for s in document.sentences)
        yield Document(tuple(sentences), document.is_run)
    for stream in streams:
        next(stream, None)  # a file that goes on is refused


def _align_member(
    documents: Iterable[Document], first: Corpus, other: Corpus, align: Align
) -> Iterator[Sentence]:
    ours, wanted = tee(FileSentence(s, 0, first.path) for s in sentences_of(documents))
    for match, base in zip(align_sentences(ours, sentences_in(other), align), wanted, strict=False):
        theirs = match.predicted
        is_recut = len(theirs.sentence.tokens) != len(base.sentence.tokens)
        yield on_tokens_of(base, theirs) if is_recut else theirs.sentence


def _pool_sentence(first: Sentence, others: Sequence[Sentence]) -> Sentence:
    opinions = (
        AuxiliaryTags(f"{MEMBER}{number}", 0, len(first.tokens), _current_nbest(other))
        for number, other in enumerate(others, start=2)
    )
    return replace(first, auxiliary=tuple(opinions))


def member_opinions(sentence: Sentence) -> list[AuxiliaryTags]:
    return [opinion for opinion in sentence.auxiliary if opinion.source.startswith(MEMBER)]


def _current_nbest(sentence: Sentence) -> tuple[Candidate, ...]:
    """Its list, unless its entities were changed after the list was made."""
    listed = sentence.candidates
    return (
        listed if listed and listed[0].spans == sentence.spans else (Candidate(sentence.spans, 0),)
    )
