"""Label consistency: every other occurrence of a string, including those that are no entity."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from nermend.core.arrays import Ints, Keys, Mask
from nermend.core.phrases import MAX_PHRASE_TOKENS
from nermend.extraction.span_model import VIEWS
from nermend.extraction.token_table import CAPITAL, LOWER, SINGLE, PhraseIndex
from nermend.learning.features import (
    FeatureKind,
    Features,
    KeyIndex,
    hash_word,
    hash_words,
    scoped,
    sums_by_key,
)
from nermend.repair.context import CandidateTable, Context
from nermend.repair.evidence.base import Edit, Evidence, Proposals
from nermend.repair.evidence.coreference import cite_other_mentions, format_lines, scope_of

_CONTEXT = list(VIEWS).index("context")
_REACHES = hash_words(("document", "cluster", "window"))
_MIXED = np.uint64(hash_word("mixed"))
_MOST_SHOWN = 4


class ConsistencyEvidence(Evidence):
    name, stage = "consistency", "coreference"

    def propose(self, context: Context, unsure: Mask) -> Iterator[Proposals]:
        """The tagger's strings, and their end words, with the types that it gave them."""
        text, own = context.text, context.own
        words, owners = np.concatenate([own.starts, own.ends - 1]), np.arange(2 * len(own.starts))
        kept = (text.flags[words] & SINGLE) == 0
        starts = np.concatenate([own.starts, words[kept]])
        ends = np.concatenate([own.ends, words[kept] + 1])
        labels = np.concatenate([own.labels, own.labels[owners[kept] % max(1, len(own.labels))]])
        keys = scoped(text.strings(starts, ends), text.window_of[text.sentence_of[starts]])
        index = KeyIndex.of(keys)
        given = np.zeros((len(index) + 1, len(context.labels)), bool)
        given[index.find(keys), labels] = True
        starts, ends, keys = PhraseIndex.of(text, starts, ends).find(text)
        keys = scoped(keys, text.window_of[text.sentence_of[starts]])
        at, labels = given[index.find(keys)].nonzero()
        yield Proposals(starts[at], ends[at], labels)

    def describe(self, rows: CandidateTable, table: CandidateTable, features: Features) -> None:
        context, text = table.context, table.context.text

        def keys(strings: Keys, starts: Ints) -> Keys:
            """(4, strings): within the very place, the document, the cluster and the window."""
            scopes = np.concatenate(
                [starts[None], context.output.scopes[:, text.sentence_of[starts]]]
            )
            return scoped(strings, scopes * 4 + np.arange(4)[:, None])

        starts, ends, strings = PhraseIndex.of(text, rows.starts, rows.ends).find(text)
        free, flags = 1 - table.covered(table.beliefs, starts, ends), text.flags[starts]
        is_lower = (flags & LOWER) > 0
        is_capital = (
            (flags & CAPITAL > 0)
            & (text.cases[starts] == _MIXED)
            & (starts > text.limits[0, starts])
        )
        untagged = ~(is_lower | context.own.meet(starts, ends))
        wanted = keys(rows.strings, rows.starts)
        amounts = np.ones(len(starts)), free * ~is_lower, free * is_lower, is_capital, untagged
        plain = sums_by_key(keys(strings, starts), amounts, wanted)

        # What the tagger and the context say of an occurrence is found among the candidates.
        used = np.flatnonzero(table.ends - table.starts <= MAX_PHRASE_TOKENS)
        given = keys(table.strings[used], table.starts[used])
        types = context.keys[table.labels[used]]
        said = table.own[used], (table.odds[used] > 0) * np.exp(table.chances[used, _CONTEXT])
        asked = np.array([wanted, wanted + context.keys[rows.labels]])
        typed = sums_by_key(np.array([given, given + types]), said, asked).reshape(4, 4, -1)
        sums = np.concatenate([plain, typed])
        uses = np.maximum(0, sums[:, 1:] - sums[:, [0, 1, 1]]).reshape(len(sums), -1)

        every, reaches = np.tile(np.arange(len(rows)), 3), _REACHES.repeat(len(rows))
        features.add("{reach} alone {how}", uses[0] == 0, rows=every, reach=reaches)
        found = np.flatnonzero(uses[0])
        at, reaches, uses = every[found], reaches[found], uses[:, found]
        _, free, lower, capital, untagged_share, at_all, tagged, _, by_context = uses / (
            uses[0] + 0.5
        )
        features.add("{reach} uses {long}", np.log1p(uses[0]) / 2, rows=at, reach=reaches)
        features.add("{reach} tagged {how}", tagged, rows=at, reach=reaches)
        shares = {"tagged": tagged, "tagged otherwise": at_all - tagged}
        names = "{reach} {name}|{reach} {name} {known}"
        features.add(names + "|{reach} {name} script {script}", shares, rows=at, reach=reaches)
        features.add(
            names, {"context": by_context}, rows=at, kind=FeatureKind.LEARNT, reach=reaches
        )
        shares = {"free": free, "lower": lower, "capital": capital, "untagged": untagged_share}
        names = "{reach} {name} {lower}|{reach} {name} {lower} {known}"
        names += "|{reach} {name} {side} {script}*0.5"
        features.add(
            names, shares, rows=at, reach=reaches, lower=text.flags[rows.starts[at]] & LOWER > 0
        )

    def explain(self, edit: Edit) -> Iterator[str]:
        context = edit.table.context
        for new in edit.added:
            yield from islice(cite_other_mentions(edit, new), 2)
        for old in () if edit.added else edit.removed:
            starts, keys = context.cached(_untagged_uses)
            document = context.text.document_of[old.number : old.number + 1]
            key = scoped(edit.table.strings[old.row : old.row + 1], document)
            low, high = keys.searchsorted(key)[0], keys.searchsorted(key, "right")[0]
            if found := starts[low:high][:_MOST_SHOWN].tolist():
                where = scope_of("near", context.text.documents[document[0]].is_run)
                numbers = list(map(context.text.line_of, found))
                yield f"{old.quote} is left untagged {where}{format_lines(numbers)}"


def _untagged_uses(context: Context) -> tuple[Ints, Keys]:
    """Where the tagger's strings stand outside its entities, by their keys in their documents."""
    text, own = context.text, context.own
    starts, ends, keys = PhraseIndex.of(text, own.starts, own.ends).find(text)
    free = ~context.output.entities.meet(starts, ends)
    keys = scoped(keys[free], text.document_of[text.sentence_of[starts[free]]])
    order = keys.argsort(kind="stable")
    return starts[free][order], keys[order]
