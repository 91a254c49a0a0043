"""Training the resolver, from the agreement of name labels or from annotated chains."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean

from nermend.core import Document, sentences_of
from nermend.core.annotations import Annotated, Form
from nermend.extraction.coreference import Rule
from nermend.extraction.mention_forms import annotated_nominals, mentions_of
from nermend.extraction.name_links import CONVERSE, RIVALS, NameLinker
from nermend.extraction.names import name_parser
from nermend.extraction.nominal_training import sampled
from nermend.extraction.nominals import NominalTagger
from nermend.extraction.odds import Features, chance, fit_answers
from nermend.extraction.resolver import Resolver
from nermend.extraction.word_lists import read_lists
from nermend.languages.roles import Role, role_of

Examples = list[tuple[Features, bool]]

_MOST_TOKENS, _MOST_ANNOTATED_TOKENS, _MOST_PAIRS = 60_000, 200_000, 20_000
_NAME_PRIOR = {
    Rule.SAME: 3.0,
    Rule.STARTS_WITH_IT: 0.5,
    Rule.ENDS_WITH_IT: 1.0,
    Rule.ITS_LONG_FORM: 1.5,
    Rule.SAME_FIRST_WORD: -2.0,
    Rule.SAME_LAST_WORD: -2.0,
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
    annotated: Sequence[Annotated] = (),
    *,
    seed: int = 0,
) -> Resolver:
    lists = read_lists(nominal_tagger.language, "heads")
    roles = Counter(role_of(span.label) for s in sentences_of(documents) for span in s.spans)
    resolver = Resolver(
        NameLinker(
            name_parser(nominal_tagger.language), {k.value: v for k, v in _NAME_PRIOR.items()}, {}
        ),
        lists.get("definite", ()),
        lists.get("copula", ()),
        dict(_NOMINAL_PRIOR),
        {role: (roles[role] + 5) / (roles.total() + 5 * len(Role)) for role in Role},
        annotated=False,
    )
    pieces = [
        Document(document.sentences[at : at + 200])
        for document in documents
        for at in range(0, len(document.sentences), 200)
    ]
    sizes = [sum(len(s.tokens) for s in piece.sentences) for piece in pieces]
    sample = sampled(pieces, sizes, _MOST_TOKENS, seed)
    names = [pair for document in sample for pair in _agreeing_names(resolver, document)]
    nominals = [e for d in sample for e in _agreeing_nominals(resolver, nominal_tagger, d)]
    resolver = _fitted(resolver, names, nominals)
    texts = [text for text in annotated if text.chains]
    if not texts:
        return resolver
    names, nominals = [], []
    for text in sampled(
        texts, [sum(map(len, t.sentences)) for t in texts], _MOST_ANNOTATED_TOKENS, seed
    ):
        pairs, links = _annotated_links(resolver, nominal_tagger, text)
        names += pairs
        nominals += links
    return replace(_fitted(resolver, names, nominals), annotated=bool(nominals))


def _fitted(resolver: Resolver, names: Examples, nominals: Examples) -> Resolver:
    weights = fit_answers(names[:_MOST_PAIRS], resolver.names.weights, 0.5)
    seen: dict[str, list[float]] = defaultdict(list)
    for features, _ in names:
        seen[features[0]].append(chance(weights, features))
    usual = {rule: CONVERSE.get(rule, rule) for rule in Rule}
    averages = {rule: fmean(seen[key] or [chance(weights, [key])]) for rule, key in usual.items()}
    return replace(
        resolver,
        names=replace(resolver.names, weights=weights, averages=averages),
        weights=fit_answers(nominals[:_MOST_PAIRS], resolver.weights, 0.5),
    )


def _agreeing_names(resolver: Resolver, document: Document) -> Iterator[tuple[Features, bool]]:
    names = list(dict.fromkeys((s.words(n), n.label) for s in document.sentences for n in s.spans))
    for index, rule, other in resolver.names.pairs([words for words, _ in names]):
        (words, label), (full, its_label) = names[index], names[other]
        if rule is not Rule.SAME:
            features = resolver.names.features(rule, words, full)
            yield features, label == its_label and rule not in RIVALS


def _agreeing_nominals(
    resolver: Resolver, tagger: NominalTagger, document: Document
) -> Iterator[tuple[Features, bool]]:
    sentences = [sentence.tokens for sentence in document.sentences]
    nominals = list(map(tagger.find, sentences))
    for at, sentence in enumerate(document.sentences):
        for span in sentence.spans:
            for frame, _, _ in resolver.frames(sentences, nominals, at, span.start, span.end):
                yield frame.features(), frame.role is role_of(span.label)


def _annotated_links(
    resolver: Resolver, tagger: NominalTagger, text: Annotated
) -> tuple[Examples, Examples]:
    sentences = text.sentences
    entity = {m[:3]: number for number, chain in enumerate(text.chains) for m in chain}
    for mention in text.mentions:
        entity.setdefault(mention[:3], -len(entity) - 1)
    names = mentions_of(tagger, text, Form.NAME)
    owners: dict[tuple[tuple[str, ...], str], set[int]] = defaultdict(set)
    for name in names:
        owners[sentences[name.sentence][name.start : name.end], name.label].add(entity[name[:3]])
    keys = list(owners)
    pairs: Examples = []
    for index, rule, other in resolver.names.pairs([words for words, _ in keys]):
        if rule is not Rule.SAME:
            features = resolver.names.features(rule, keys[index][0], keys[other][0])
            pairs.append((features, bool(owners[keys[index]] & owners[keys[other]])))
    known = annotated_nominals(tagger, text)
    by_head = {(m.sentence, nominal.end): entity[m[:3]] for m, nominal in known.items()}
    nominals = list(map(tagger.find, sentences))
    links: Examples = [
        (frame.features(), by_head[at, nominal.end] == entity[name[:3]])
        for name in names
        for frame, at, nominal in resolver.frames(sentences, nominals, *name[:3])
        if (at, nominal.end) in by_head
    ]
    return pairs, links
