"""How the same string was labelled in the labelled text: the paper's FamousName."""

from collections.abc import Iterator

import numpy as np

from nermend.core.arrays import Ints, Mask
from nermend.learning.features import FeatureKind, Features, hash_texts, hash_words
from nermend.repair.context import CandidateSpan, CandidateTable, Context
from nermend.repair.evidence.base import Edit, Evidence, Proposals, format_majority

_SURE = 0.75
"""The share of a string's occurrences, and half of one more, that settles its type."""
_TABLES = hash_words(("written", "caseless"))
_PLACES = {"last": "end in", "first": "start with", "before": "follow", "after": "precede"}
_NO_LABEL = -1


class LexiconEvidence(Evidence):
    name = "lexicon"

    def judge(self, context: Context) -> tuple[Mask, bool]:
        starts, ends, labels = context.own
        counts = context.resources.lexicon.look_up("written", context.text.spellings(starts, ends))
        return _own_counts(counts, labels) >= _SURE * (counts.sum(axis=1) + 0.5), False

    def propose(self, context: Context, unsure: Mask) -> Iterator[Proposals]:
        starts, ends, _ = context.resources.lexicon.finder.find(context.text)
        yield Proposals(starts, ends)

    def describe(self, rows: CandidateTable, table: CandidateTable, features: Features) -> None:
        if not len(known := np.flatnonzero(rows.known)):
            return
        lexicon = rows.context.resources.lexicon
        written = rows.context.text.spellings(rows.starts[known], rows.ends[known])
        counts = np.array(
            [lexicon.look_up("written", written), lexicon.look_up("caseless", rows.strings[known])]
        )
        which, at = np.nonzero(counts.any(axis=2))
        counts, at, tables = counts[which, at], known[at], _TABLES[which]
        same, plain, total = _own_counts(counts, rows.labels[at]), counts[:, -1], counts.sum(axis=1)
        amounts = {
            "same": np.log1p(same),
            "other": np.log1p(total - same - plain),
            "plain": np.log1p(plain),
        }
        features.add("{table} {name}", amounts, rows=at, kind=FeatureKind.LEARNT, table=tables)
        names = "{table} share|{table} share {how}"
        features.add(names, same / (total + 0.5), rows=at, kind=FeatureKind.LEARNT, table=tables)
        names = "{table} {side} {some} {every} {long}"
        features.add(
            names,
            rows=at,
            kind=FeatureKind.LEARNT,
            table=tables,
            some=same > 0,
            every=same == total,
        )

    def explain(self, edit: Edit) -> Iterator[str]:
        context = edit.table.context
        for each in edit.added:
            label = context.labels.index(each.label)
            if share := _look_up_majority(context, "written", " ".join(each.words), label):
                yield f"in the labelled text, {each.quote} on its own is {each.label} {share} times"
            elif share := _look_up_majority(
                context, "caseless", " ".join(each.words).casefold(), label
            ):
                subject = f"{each.quote} on its own, in any case,"
                yield f"in the labelled text, {subject} is {each.label} {share} times"
        for each in edit.reshaped:
            yield from _explain_removal(edit, each)
        for each in edit.added:
            yield from _explain_neighbours(context, each)


def _own_counts(counts: np.ndarray, labels: Ints) -> Ints:
    """A type that only the tagger has was never counted."""
    is_counted = labels < counts.shape[1] - 1
    return np.asarray(counts[np.arange(len(labels)), labels * is_counted] * is_counted)


def _look_up_majority(
    context: Context, table: str, text: str, label: int, least: int = 1
) -> str | None:
    (counts,) = context.resources.lexicon.look_up(table, hash_texts([text])).tolist()
    return format_majority(counts, label) if max(counts) >= least else None


def _explain_removal(edit: Edit, old: CandidateSpan) -> Iterator[str]:
    """That the entity, or the words which leave it, are usually no entity at all."""
    context = edit.table.context
    if share := _look_up_majority(context, "written", " ".join(old.words), _NO_LABEL):
        yield f"in the labelled text, {old.quote} on its own is no name {share} times"
        return
    for at in (old.start, old.end - 1):
        if not any(each.start <= at < each.end for each in edit.added):
            for word in (old.sentence.tokens[at], old.sentence.tokens[at].lower()):
                if share := _look_up_majority(context, "word", word, _NO_LABEL):
                    yield f"in the labelled text, “{word}” is outside any name {share} times"
                    break


def _explain_neighbours(context: Context, new: CandidateSpan) -> Iterator[str]:
    tokens, label = new.sentence.tokens, context.labels.index(new.label)
    places = {"before": new.start - 1, "after": new.end}
    if new.end - new.start > 1:
        places = {"last": new.end - 1, "first": new.start} | places
    for place, at in places.items():
        if 0 <= at < len(tokens) and (
            share := _look_up_majority(context, place, tokens[at].casefold(), label, 2)
        ):
            those = f"names that {_PLACES[place]} “{tokens[at]}”"
            yield f"in the labelled text, {share} {those} are {new.label}"
