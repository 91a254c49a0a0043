"""What the mentions that a candidate is linked to say, in its document, cluster and window.

Every count leaves out its own conflict set, so that no candidate votes for itself.
"""

import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import islice

import numpy as np

from nermend.core.arrays import Floats, Ints, Keys, ranges
from nermend.core.display import stretch
from nermend.core.documents import Tokens
from nermend.core.phrases import Memo, fold_case
from nermend.extraction.coreference import Links, NominalLink, Rule, name_links
from nermend.extraction.name_parser import NameParser
from nermend.languages.roles import role_of
from nermend.learning.features import (
    BASE,
    FeatureKind,
    Features,
    KeyIndex,
    hash_text,
    hash_word,
    hash_words,
    scoped,
    sums_by_key,
)
from nermend.repair.context import (
    CandidateSpan,
    CandidateTable,
    Context,
    escape_label,
    find_for_each,
    sentence_nominals,
)
from nermend.repair.evidence.base import CEILING, Edit, Evidence

_FAINT = 0.02
"""A mention less probable than this has no vote."""
_WEIGHTS = {"name": 0.8, "apposition": 0.5, "nominal": 0.3}
"""Ji and Grishman's link weights."""
_RULES = [*Rule, "slot", "any"]
_SAME, _SLOT, _ANY = _RULES.index(Rule.SAME), len(Rule), len(Rule) + 1
_RULE_KEYS, _REACHES = hash_words(_RULES), hash_words(("sentence", "document", "cluster", "window"))
_HAS_HEAD = np.isin(_RULES, (Rule.SAME, Rule.ENDS_WITH_IT, Rule.ITS_END))
_COUNTED = np.array(
    [[0] * len(Rule) + [0, 1], [1] * len(_RULES), *[[1] * len(Rule) + [0, 0]] * 2], bool
)
"""(reaches, rules)."""
_FIGURE, _CAPITAL = hash_words("dX")
_MOST_LINES = 3
_FORMS = {
    Rule.ENDS_WITH_IT: "the longer form",
    Rule.STARTS_WITH_IT: "the longer form",
    Rule.ITS_LONG_FORM: "the long form",
    Rule.ITS_ACRONYM: "the abbreviation",
    Rule.ITS_END: "the shorter form",
    Rule.ITS_START: "the shorter form",
}


class CoreferenceEvidence(Evidence):
    name, stage = "coreference", "coreference"

    def describe(self, rows: CandidateTable, table: CandidateTable, features: Features) -> None:
        opinions = np.maximum(rows.chances[:, -1], -CEILING) / 2
        features.add("document|document {known}", opinions, kind=FeatureKind.LEARNT)
        features.add("how {how} {known} {long}")
        names = _describe_votes(rows, table, features)
        if rows.context.resources.extractors:
            linked = _describe_nominals(rows, features)
            weighted = _WEIGHTS["name"] * names + sum(
                _WEIGHTS[kind] * n for kind, n in linked.items()
            )
            totals = {
                "CorefNum": np.log1p(names + sum(linked.values())),
                "WeightNum": np.log1p(weighted),
            }
            features.add("{name}", totals)

    def explain(self, edit: Edit) -> Iterator[str]:
        context = edit.table.context
        for new in edit.added:
            yield from islice(cite_other_mentions(edit, new), 2)
        for new in edit.added:
            for link in _nominal_links(context, new):
                if link.role is role_of(new.label) and link.probability >= 0.5:
                    sentence = context.text.sentences[new.number + link.sentence]
                    how = "stands beside" if link.kind == "apposition" else "may be meant later by"
                    noun = stretch(sentence, link.start, link.end)
                    where = format_lines([sentence.line_of(link.start)])
                    yield f"{new.quote} {how} “{noun}”{where}, a noun of the kind {link.role}"


def _parser_of(context: Context) -> NameParser | None:
    extractors = context.resources.extractors
    return extractors.parser if extractors else None


@lru_cache(maxsize=2**16)
def _pack_links(words: Tokens, parser: NameParser | None) -> bytes:
    """For each link, the keys by which it is offered and sought, and its rule and length."""
    numbers: list[int] = []
    for (offered, key), (sought, _) in zip(*name_links(words, parser), strict=True):
        text = BASE * hash_text(" ".join(key))
        keys = ((hash_word(rule) + text) % 2**64 for rule in (offered, sought))
        numbers += *keys, 2 * _RULES.index(sought) + (sought != Rule.SAME and len(key) > 1)
    return struct.pack(f"{len(numbers)}Q", *numbers)


def _link_columns(table: CandidateTable, rows: Ints) -> tuple[Ints, Keys]:
    """Whose each link of some candidates is, and (3, links) as ``_packed`` has them."""
    text, starts, ends = table.context.text, table.starts[rows], table.ends[rows]
    (spellings, strings), parser = text.distinct_words(starts, ends), _parser_of(table.context)
    packed = [_pack_links(words, parser) for words in spellings]
    sizes = np.array(list(map(len, packed)), np.intp) // 24
    owners, steps = ranges(sizes[strings])
    found = np.frombuffer(b"".join(packed), np.uint64).reshape(-1, 3)
    found = found[(sizes.cumsum() - sizes)[strings[owners]] + steps]

    # Entities between the same neighbours, as in the rows of a table, tend to share a type.
    beside = np.array([starts - 1, ends])
    initials = text.initials[beside]
    left, right = np.where(
        (initials == _FIGURE) | (initials == _CAPITAL), initials, text.lower[beside]
    )
    more = np.empty((3, 2, len(rows)), np.uint64)
    more[:2, 0], more[:2, 1] = left * _RULE_KEYS[_SLOT] + right, _RULE_KEYS[_ANY]
    more[2] = [[2 * _SLOT + 1], [2 * _ANY]]
    return np.concatenate([rows[owners], rows, rows]), np.concatenate(
        [found.T, more.reshape(3, -1)], axis=1
    )


def _describe_votes(rows: CandidateTable, table: CandidateTable, features: Features) -> Floats:
    """Returns how many entities of its own type each candidate is expected to corefer with."""
    context = table.context
    owners, (offered, sought, kinds) = _link_columns(
        table, np.flatnonzero(table.open | (table.beliefs >= _FAINT))
    )
    votes, asks = table.beliefs[owners] >= _FAINT, table.open[owners]
    wanted, given = KeyIndex.of(sought[asks]), KeyIndex.of(offered[votes])
    votes &= wanted.find(offered) < len(wanted)
    asks &= given.find(sought) < len(given)
    scopes = np.concatenate(
        [[table.sets, table.sentences], context.output.scopes[:, table.sentences]]
    )
    scopes = scopes * 5 + np.arange(5)[:, None]

    def keys(links: Keys, at: Ints, scope: Ints) -> Keys:
        """With the type, and without."""
        both = np.array([links[at] + context.keys[table.labels[owners[at]]], links[at]])
        return scoped(both, scopes[scope, owners[at]])

    # Only an open candidate can share a conflict set with one.
    is_counted = np.concatenate([table.open[None, owners], _COUNTED[:, kinds.astype(np.intp) // 2]])
    scope, at = np.nonzero(is_counted & votes)
    beliefs = table.beliefs[owners[at]]
    amounts = beliefs, beliefs * ~table.open[owners[at]]
    asked = keys(sought, np.flatnonzero(asks)[None], np.arange(5)[:, None])
    sums, sure = sums_by_key(keys(offered, at, scope), amounts, asked)
    askers = table.open.cumsum()[owners[asks]] - 1
    rules, long = np.divmod(kinds[asks].astype(np.intp), 2)
    same, total = np.maximum(0.0, sums[:, 1:] - sums[:, [0, 0, 2, 2]])
    reaches, at = np.nonzero(_COUNTED[:, rules] & (total >= _FAINT))
    agreeing, every, rule = same[reaches, at], total[reaches, at], rules[at]
    other = np.maximum(0.0, every - agreeing)
    fields = {"reach": _REACHES[reaches], "rule": _RULE_KEYS[rule], "phrase": long[at] > 0}
    stem = "{reach} {rule} {phrase} {name} "
    names = f"{stem}|{stem}{{known}}|{stem}type {{label}}*0.5|{stem}script {{script}}*0.5"
    shares = {"for": agreeing / (every + 0.5), "against": other / (every + 0.5)}
    features.add(names, shares, rows=askers[at], kind=FeatureKind.DELEXICALISED, **fields)
    counts = {
        "for": np.log1p(agreeing) * (rule < _SLOT),
        "against": np.log1p(other) * (rule < _SLOT),
    }
    names = "{reach} {rule} {phrase} count {name}"
    features.add(names, counts, rows=askers[at], kind=FeatureKind.DELEXICALISED, **fields)

    def by_row(amounts: Floats) -> Floats:
        return np.maximum(0.0, np.bincount(askers, amounts, len(rows)))

    # "settled" is the paper's NumHighCoref.
    mentions, settled = same[1] + same[2], (sure[0, 2] - sure[0, 0]) * (rules == _SAME)
    head = np.minimum(1.0, by_row(mentions * _HAS_HEAD[rules]))
    features.add("{name}", {"settled": np.log1p(by_row(settled)), "Head": head})
    extractors = context.resources.extractors
    chances = [extractors.resolver.names.averages[rule] if extractors else 0.0 for rule in Rule]
    return by_row(mentions * np.array([*chances, 0.0, 0.0])[rules])


def _nominal_links(context: Context, mention: CandidateSpan) -> list[NominalLink]:
    """Their sentences count from the mention's own."""
    if not (extractors := context.resources.extractors):
        return []
    text, found, first = context.text, context.cached(sentence_nominals), mention.number
    near = range(first, min(first + 3, context.cached(_document_ends)[first]))
    texts, nouns = [text.sentences[at].tokens for at in near], [found[at] for at in near]
    return extractors.resolver.nominal_links(texts, nouns, 0, mention.start, mention.end)


def _document_ends(context: Context) -> list[int]:
    documents = context.text.document_of
    return list(documents.searchsorted(documents, "right").tolist())


def _describe_nominals(rows: CandidateTable, features: Features) -> dict[str, Floats]:
    """Returns how many nominals of each kind and of its own role each candidate is linked to."""
    found, counts = [], {kind: np.zeros(len(rows)) for kind in ("apposition", "nominal")}
    for each, (kind, role, chance, *_) in find_for_each(
        rows, partial(_nominal_links, rows.context)
    ):
        agrees = role_of(each.label) is role
        found.append((each.row, f"{kind} {role} {escape_label(each.label)}", chance))
        found.append((each.row, f"{kind} agrees {agrees}", chance))
        if agrees:
            counts[kind][each.row] += chance
    features.add_named(found)
    return counts


def cite_other_mentions(edit: Edit, new: CandidateSpan) -> Iterator[str]:
    """Only "proposed": the user's options may hold the other change back."""
    context = edit.table.context
    find = context.cached(_link_cache).__getitem__
    if not (index := context.cached(_empty_index)):
        for each in map(edit.table.mentions.__getitem__, np.flatnonzero(edit.chosen).tolist()):
            document, _, window = context.output.scopes[:, each.number]
            is_own = edit.table.own[each.row]
            for link in find(each.words).offered:
                index["near", is_own, document, link, each.label].append(each)
            index["far", is_own, window, (Rule.SAME, fold_case(each.words)), each.label].append(
                each
            )
    document, _, window = context.output.scopes[:, new.number]
    same, is_run = (Rule.SAME, fold_case(new.words)), context.text.documents[document].is_run
    for where, is_own, scope in (
        ("near", True, document),
        ("near", False, document),
        ("far", True, window),
    ):
        if where == "far" and ("near", True, document, same, new.label) in index:
            return  # the window's mentions would repeat the document's
        said = f"{'tagged' if is_own else 'also proposed as'} {new.label} {scope_of(where, is_run)}"
        for rule, key in find(new.words).sought:
            found = index.get((where, is_own, scope, (rule, key), new.label), [])
            apart = (
                x
                for x in found
                if x.number != new.number or x.end <= new.start or new.end <= x.start
            )
            others = list(islice(apart, _MOST_LINES + 1))
            numbers = [other.sentence.line_of(other.start) for other in others]
            if others and rule == Rule.SAME:
                yield f"{new.quote} is {said}{format_lines(numbers)}"
            elif others and rule in _FORMS and len("".join(key)) > 1:
                yield f"{_FORMS[Rule(rule)]} {others[0].quote} is {said}{format_lines(numbers[:1])}"


def _link_cache(context: Context) -> Memo[Tokens, Links]:
    return Memo(partial(name_links, parser=_parser_of(context)))


def _empty_index(context: Context) -> dict[tuple[object, ...], list[CandidateSpan]]:
    return defaultdict(list)


def scope_of(where: str, is_run: bool) -> str:
    if where == "near":
        return "nearby" if is_run else "in this document"
    return "further off" if is_run else "in another document"


def format_lines(numbers: Sequence[int | None]) -> str:
    shown = numbers[:_MOST_LINES]
    if None in shown:
        return ""
    more = ", …" if len(numbers) > len(shown) else ""
    return f" (line{'s' * (len(shown) > 1)} {', '.join(map(str, shown))}{more})"
