"""Coreference within a document, by precise rules and MaxEnt. Pronouns are left alone.

Each name offers some links and seeks others, and two names are linked when one offers what the
other seeks. Mentions can then be counted in a table, with no comparison of every pair. The resolver
learns from the agreement of entity labels, or from annotated chains.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property, partial
from itertools import combinations
from operator import attrgetter
from statistics import fmean
from typing import Literal, NamedTuple

from nermend.core import Document, sentences_of
from nermend.core.annotations import AnnotatedDocument, Form, Mention
from nermend.core.documents import Tokens, cut_into_runs, token_count
from nermend.core.phrases import Memo, fold_case
from nermend.extraction.maxent import FeatureNames, WeightTable, fit_answers, predict_probability
from nermend.extraction.name_parser import NameParser, Part, name_parser
from nermend.extraction.nominals import (
    Nominal,
    NominalTagger,
    annotated_nominals,
    mentions_of,
    sample_by_size,
)
from nermend.languages import Language, joiner_of, read_lists
from nermend.languages.roles import Role, role_of

_LONGEST_PART = 4
_LinkKey = tuple[str, Tokens]

_MOST_PARTNERS, _LONGEST_SHORTENED = 8, 12

_SENTENCES_AHEAD, _NOMINALS_AHEAD = 2, 6
_COMMAS = frozenset((",", "，", "(", "（", "--", "——"))
_ARTICLES = ("the", "The")
_START = attrgetter("start")
Nominals = Sequence[Sequence[Nominal]]
"""Those of each sentence, in order."""

_Examples = list[tuple[FeatureNames, bool]]
_MOST_TOKENS, _MOST_ANNOTATED_TOKENS, _MOST_PAIRS = 60_000, 200_000, 20_000


class Rule(StrEnum):
    """What the other mention is to the name that seeks it."""

    SAME = "same"
    STARTS_WITH_IT = "starts-with-it"
    ENDS_WITH_IT = "ends-with-it"
    ITS_START = "its-start"
    ITS_END = "its-end"
    ITS_ACRONYM = "its-acronym"
    ITS_LONG_FORM = "its-long-form"
    SAME_FIRST_WORD = "same-first-word"
    SAME_LAST_WORD = "same-last-word"


class Links(NamedTuple):
    offered: tuple[_LinkKey, ...]
    sought: tuple[_LinkKey, ...]


def name_links(words: Tokens, parser: NameParser | None = None) -> Links:
    """With a Chinese ``parser``, short forms such as 北大 count as acronyms."""
    if not words:
        return Links((), ())
    string = fold_case(words)
    pairs: list[tuple[Rule, Rule, Tokens]] = [  # offered as, sought as, key
        (Rule.SAME, Rule.SAME, string),
        (Rule.ITS_START, Rule.STARTS_WITH_IT, string),
        (Rule.ITS_END, Rule.ENDS_WITH_IT, string),
    ]
    if len(string) > 1:
        for length in range(1, min(len(string) - 1, _LONGEST_PART) + 1):
            pairs.append((Rule.STARTS_WITH_IT, Rule.ITS_START, string[:length]))
            pairs.append((Rule.ENDS_WITH_IT, Rule.ITS_END, string[-length:]))
        pairs.append((Rule.SAME_FIRST_WORD, Rule.SAME_FIRST_WORD, string[:1]))
        pairs.append((Rule.SAME_LAST_WORD, Rule.SAME_LAST_WORD, string[-1:]))
        initials = "".join(word[0] for word in words if word[:1].isupper())
        if len(initials) > 1:
            pairs.append((Rule.ITS_LONG_FORM, Rule.ITS_ACRONYM, (initials,)))
    elif words[0].isupper():
        pairs.append((Rule.ITS_ACRONYM, Rule.ITS_LONG_FORM, (words[0].replace(".", ""),)))
    if parser and parser.language is Language.CHINESE:
        text = "".join(string)
        if 1 < len(text) <= 3:
            pairs.append((Rule.ITS_ACRONYM, Rule.ITS_LONG_FORM, (text,)))
        elif 3 < len(text) <= _LONGEST_SHORTENED and parser.parse(words).has_org_suffix:
            forms = (text[0] + "".join(rest) for n in (1, 2) for rest in combinations(text[1:], n))
            kept = [form for form in dict.fromkeys(forms) if not text.startswith(form)]
            pairs += [(Rule.ITS_LONG_FORM, Rule.ITS_ACRONYM, (form,)) for form in kept]
    return Links(
        tuple((rule, key) for rule, _, key in pairs), tuple((rule, key) for _, rule, key in pairs)
    )


_CONVERSE = {
    Rule.ITS_START: Rule.STARTS_WITH_IT,
    Rule.ITS_END: Rule.ENDS_WITH_IT,
    Rule.ITS_ACRONYM: Rule.ITS_LONG_FORM,
}
"""The model sees each pair from the side of its shorter name."""
_WEAK_RULES = (Rule.SAME_FIRST_WORD, Rule.SAME_LAST_WORD)
"""The weakest rules: John Smith and Mary Smith agree in type without coreferring."""


@dataclass(frozen=True)
class NameLinker:
    parser: NameParser
    weights: WeightTable
    averages: dict[Rule, float]
    """How often each rule is right, for when the other name is not at hand."""

    def chance(self, rule: Rule, words: Tokens, other: Tokens) -> float:
        """That ``words`` corefers with ``other``, which it seeks by ``rule``."""
        return predict_probability(self.weights, self.features(rule, words, other))

    def pairs(self, strings: Sequence[Tokens]) -> Iterator[tuple[int, Rule, int]]:
        """Each string with some of the fuller ones that a rule joins it to."""
        offers: dict[_LinkKey, list[int]] = defaultdict(list)
        for index in sorted(range(len(strings)), key=lambda at: -len("".join(strings[at]))):
            links, seen = self._links[strings[index]], set()
            for link in sorted(links.sought, key=lambda link: link[0] in _WEAK_RULES):
                for other in offers.get(link, ())[-_MOST_PARTNERS:]:
                    if other not in seen:
                        seen.add(other)
                        yield index, Rule(link[0]), other
            for link in links.offered:
                offers[link].append(index)

    def features(self, rule: Rule, words: Tokens, other: Tokens) -> list[str]:
        if rule in _CONVERSE:
            rule, words, other = _CONVERSE[rule], other, words
        short, full = self.parser.parse(words), self.parser.parse(other)
        titles = [[w for part, w in s.parts if part is Part.TITLE] for s in (short, full)]
        titled = "clash" if all(titles) and titles[0] != titles[1] else str(any(titles))
        return [
            rule.value,
            f"{rule} short {short.pattern}",
            f"{rule} full {full.pattern}",
            f"{rule} roles {short.roles[:1] and short.roles[0]} {full.roles[:1] and full.roles[0]}",
            f"{rule} lengths {min(len(words), 4)} {min(len(other), 5)}",
            f"{rule} titles {titled}",
        ]

    def entities(self, names: list[tuple[Tokens, str]]) -> dict[tuple[Tokens, str], int]:
        """A name joins only its best partner, so "Smith" cannot unite two Smiths."""
        best: dict[int, tuple[float, int]] = {}
        for index, rule, other in self.pairs([words for words, _ in names]):
            (words, label), (full, its_label) = names[index], names[other]
            if _may_agree(label, its_label):
                value = 1.0 if rule is Rule.SAME else self.chance(rule, words, full)
                if value > best.get(index, (0.5, 0))[0]:
                    best[index] = value, other
        roots = list(range(len(names)))
        for index, (_, other) in best.items():  # partners come first, so their roots are final
            roots[index] = roots[other]
        return dict(zip(names, roots, strict=True))

    @cached_property
    def _links(self) -> Memo[Tokens, Links]:
        return Memo(partial(name_links, parser=self.parser))


def _may_agree(label: str, other: str) -> bool:
    """Missing labels agree with any, and so do two of one role, such as GPE and LOC."""
    same_role = role_of(label) is role_of(other) is not Role.OTHER
    return label == other or same_role or not (label and other)


class NominalLink(NamedTuple):
    """A nominal mention that may stand for the same thing as a name."""

    kind: Literal["apposition", "nominal"]
    role: Role
    probability: float
    sentence: int
    start: int
    end: int


class PairFeatures(NamedTuple):
    """All that the model sees of a name and a nominal."""

    position: str
    role: Role
    head: str
    detail: str
    shares_head: bool

    def features(self) -> list[str]:
        position, role, head, detail, shares = self
        found = [position, f"{position} {role}", f"{position} head {head}", f"{position} {detail}"]
        return [*found, f"shared head {position}"] if shares else found


@dataclass(frozen=True)
class Resolver:
    names: NameLinker
    definite: tuple[str, ...]
    copulas: tuple[str, ...]
    weights: WeightTable
    shares: dict[Role, float]
    """Each role's share of the names, which is how often a name and a nominal agree by luck."""
    annotated: bool
    """Whether the weights predict coreference itself, and not agreement of roles."""

    def nominal_links(
        self, sentences: Sequence[Tokens], nominals: Nominals, sentence: int, start: int, end: int
    ) -> list[NominalLink]:
        """The nominals beside a stretch, and the definite ones soon after it, whatever its type."""
        found, known = [], self._chances
        for pair, at, nominal in self.nominal_pairs(sentences, nominals, sentence, start, end):
            if value := known[pair]:
                kind: Literal["apposition", "nominal"]
                kind = "nominal" if pair.position == "later" else "apposition"
                found.append(NominalLink(kind, nominal.role, value, at, nominal.start, nominal.end))
        return found

    def chains(
        self, sentences: Sequence[Tokens], names: Sequence[Mention], nominals: Nominals
    ) -> list[list[Mention]]:
        """The mentions of each entity that has several. Names' labels are used where given."""
        names = sorted(set(names), key=lambda name: name[:4])
        keys = [(sentences[n.sentence][n.start : n.end], n.label) for n in names]
        entities = self.names.entities(list(dict.fromkeys(keys)))
        chains: dict[int, list[Mention]] = defaultdict(list)
        best: dict[tuple[int, Nominal], tuple[float, int]] = {}
        for name, key in zip(names, keys, strict=True):
            chains[entities[key]].append(name)
            roles = (role_of(name.label),) if name.label else self.names.parser.parse(key[0]).roles
            for pair, at, nominal in self.nominal_pairs(sentences, nominals, *name[:3]):
                value = self._chance_given(pair, roles)
                if value >= best.get((at, nominal), (0.5, 0))[0]:
                    best[at, nominal] = value, entities[key]
        last: dict[Tokens, int] = {}  # "the lawyer" is the one that was last named
        for at, tokens in enumerate(sentences):
            for nominal in nominals[at]:
                head = fold_case(tokens[nominal.head_start : nominal.end])
                if (at, nominal) in best:
                    last[head] = best[at, nominal][1]
                elif head not in last or not self._is_definite(tokens, nominal):
                    continue
                chains[last[head]].append(Mention(at, *nominal[:2], form=Form.NOMINAL))
        return [sorted(chain, key=lambda m: m[:3]) for chain in chains.values() if len(chain) > 1]

    def nominal_pairs(
        self, sentences: Sequence[Tokens], nominals: Nominals, sentence: int, start: int, end: int
    ) -> Iterator[tuple[PairFeatures, int, Nominal]]:
        """Each nominal that might be linked to the stretch, with its features and its sentence."""
        tokens, own, joiner = sentences[sentence], nominals[sentence], self._joiner
        after = bisect_left(own, end, key=_START)
        if after < len(own) and own[after].start == end + 1:
            between = tokens[end]
            position = "comma after" if between in _COMMAS else "copula" * (between in self.copulas)
        else:
            position = "after" * (after < len(own) and own[after].start == end)
        beside = [(position, own[after])] if position else []
        for nominal in own[max(after - 2, 0) : after]:
            if nominal.end == start:
                beside.append(("before", nominal))
            elif nominal.head_start == end:  # the name opens the phrase
                beside.append(("after", nominal))
            elif nominal.end == start - 1 and (
                tokens[start - 1] in _COMMAS or tokens[start - 1] == "of"
            ):
                beside.append(("of" if tokens[start - 1] == "of" else "comma before", nominal))
        for position, nominal in beside:
            head = joiner.join(tokens[nominal.head_start : nominal.end]).casefold()
            edge = max(end, nominal.end)
            detail = f"then {tokens[edge] if edge < len(tokens) else ''}"
            yield PairFeatures(position, nominal.role, head, detail, False), sentence, nominal
        left, first, rank = _NOMINALS_AHEAD, after + bool(beside and beside[0][1].start >= end), 0
        for at in range(sentence, min(sentence + _SENTENCES_AHEAD + 1, len(sentences))):
            words = sentences[at]
            for nominal in nominals[at][first : first + left]:
                left -= 1
                if self._is_definite(words, nominal):
                    head = joiner.join(words[nominal.head_start : nominal.end]).casefold()
                    shares = joiner.join(tokens[start:end]).casefold().endswith(head)
                    detail = f"{at - sentence} {min(rank, 2)} {start == 0} {nominal.start < 2}"
                    yield PairFeatures("later", nominal.role, head, detail, shares), at, nominal
                    rank += 1
            first = 0

    def _is_definite(self, tokens: Tokens, nominal: Nominal) -> bool:
        start = nominal.start  # some annotators leave the article out of the mention
        return tokens[start] in self._definite or (start > 0 and tokens[start - 1] in _ARTICLES)

    def _chance_given(self, pair: PairFeatures, roles: Sequence[Role]) -> float:
        if not roles:
            return self._nominal_chance(pair)
        if pair.role not in roles:
            return 0.0
        if pair.role is Role.PERSON and pair.position in ("before", "after", "comma after"):
            return 1.0
        # Agreement is now known, which rules out most chance pairs.
        value = self._nominal_chance(pair)
        return value / (value + (1 - value) * self.shares[pair.role])

    def _nominal_chance(self, pair: PairFeatures) -> float:
        value = predict_probability(self.weights, pair.features())
        if self.annotated:
            return value
        # They agree if they corefer, or else by luck.
        luck = self.shares[pair.role]
        return max(value - luck, 0.0) / (1 - luck)

    @cached_property
    def _chances(self) -> Memo[PairFeatures, float]:
        return Memo(self._nominal_chance)

    @cached_property
    def _definite(self) -> frozenset[str]:
        return frozenset(w for word in self.definite for w in (word, word.title(), word.upper()))

    @cached_property
    def _joiner(self) -> str:
        return joiner_of(self.names.parser.language)


_NAME_PRIOR = {
    Rule.SAME.value: 3.0,
    Rule.STARTS_WITH_IT.value: 0.5,
    Rule.ENDS_WITH_IT.value: 1.0,
    Rule.ITS_LONG_FORM.value: 1.5,
    Rule.SAME_FIRST_WORD.value: -2.0,
    Rule.SAME_LAST_WORD.value: -2.0,
}
_NOMINAL_PRIOR = {
    "before": 1.5,
    "before person": 1.0,
    "comma after": 1.0,
    "copula": 1.5,
    "of": -2.0,
    "of place": 2.5,
    "after": -1.0,
    "later": -0.7,
    "shared head later": 2.5,
}


def train_resolver(
    documents: Sequence[Document],
    nominal_tagger: NominalTagger,
    annotated: Sequence[AnnotatedDocument] = (),
    *,
    seed: int = 0,
) -> Resolver:
    lists = read_lists(nominal_tagger.language, "heads")
    roles = Counter(role_of(span.label) for s in sentences_of(documents) for span in s.spans)
    resolver = Resolver(
        NameLinker(name_parser(nominal_tagger.language), dict(_NAME_PRIOR), {}),
        lists.get("definite", ()),
        lists.get("copula", ()),
        dict(_NOMINAL_PRIOR),
        {role: (roles[role] + 5) / (roles.total() + 5 * len(Role)) for role in Role},
        annotated=False,
    )
    pieces = [piece for each in documents for piece in cut_into_runs(each.sentences, 200)]
    sample = sample_by_size(pieces, token_count, _MOST_TOKENS, seed)
    names = [pair for document in sample for pair in _agreeing_names(resolver, document)]
    nominals = [e for d in sample for e in _agreeing_nominals(resolver, nominal_tagger, d)]
    resolver = _fit_resolver(resolver, names, nominals)
    texts = [text for text in annotated if text.chains]
    if not texts:
        return resolver
    names, nominals = [], []
    for text in sample_by_size(
        texts, lambda t: sum(map(len, t.sentences)), _MOST_ANNOTATED_TOKENS, seed
    ):
        pairs, links = _annotated_links(resolver, nominal_tagger, text)
        names += pairs
        nominals += links
    return replace(_fit_resolver(resolver, names, nominals), annotated=bool(nominals))


def _fit_resolver(resolver: Resolver, names: _Examples, nominals: _Examples) -> Resolver:
    weights = fit_answers(names[:_MOST_PAIRS], resolver.names.weights)
    seen: dict[str, list[float]] = defaultdict(list)
    for features, _ in names:
        seen[features[0]].append(predict_probability(weights, features))
    usual = {rule: _CONVERSE.get(rule, rule) for rule in Rule}
    averages = {
        rule: fmean(seen[key] or [predict_probability(weights, [key])])
        for rule, key in usual.items()
    }
    return replace(
        resolver,
        names=replace(resolver.names, weights=weights, averages=averages),
        weights=fit_answers(nominals[:_MOST_PAIRS], resolver.weights),
    )


def _agreeing_names(resolver: Resolver, document: Document) -> Iterator[tuple[FeatureNames, bool]]:
    names = list(dict.fromkeys((s.words(n), n.label) for s in document.sentences for n in s.spans))
    for index, rule, other in resolver.names.pairs([words for words, _ in names]):
        (words, label), (full, its_label) = names[index], names[other]
        if rule is not Rule.SAME:
            features = resolver.names.features(rule, words, full)
            yield features, label == its_label and rule not in _WEAK_RULES


def _agreeing_nominals(
    resolver: Resolver, tagger: NominalTagger, document: Document
) -> Iterator[tuple[FeatureNames, bool]]:
    sentences = [sentence.tokens for sentence in document.sentences]
    nominals = list(map(tagger.find, sentences))
    for at, sentence in enumerate(document.sentences):
        for span in sentence.spans:
            for pair, _, _ in resolver.nominal_pairs(sentences, nominals, at, span.start, span.end):
                yield pair.features(), pair.role is role_of(span.label)


def _annotated_links(
    resolver: Resolver, tagger: NominalTagger, text: AnnotatedDocument
) -> tuple[_Examples, _Examples]:
    sentences = text.sentences
    entity = {m[:3]: number for number, chain in enumerate(text.chains) for m in chain}
    for mention in text.mentions:
        entity.setdefault(mention[:3], -len(entity) - 1)
    names = mentions_of(tagger, text, Form.NAME)
    owners: dict[tuple[tuple[str, ...], str], set[int]] = defaultdict(set)
    for name in names:
        owners[sentences[name.sentence][name.start : name.end], name.label].add(entity[name[:3]])
    keys = list(owners)
    pairs: _Examples = []
    for index, rule, other in resolver.names.pairs([words for words, _ in keys]):
        if rule is not Rule.SAME:
            features = resolver.names.features(rule, keys[index][0], keys[other][0])
            pairs.append((features, bool(owners[keys[index]] & owners[keys[other]])))
    known = annotated_nominals(tagger, text)
    by_head = {(m.sentence, nominal.end): entity[m[:3]] for m, nominal in known.items()}
    nominals = list(map(tagger.find, sentences))
    links: _Examples = [
        (pair.features(), by_head[at, nominal.end] == entity[name[:3]])
        for name in names
        for pair, at, nominal in resolver.nominal_pairs(sentences, nominals, *name[:3])
        if (at, nominal.end) in by_head
    ]
    return pairs, links
