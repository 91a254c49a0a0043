"""The name parser, nominal tagger, resolver and clusters, each beside a trivial baseline.

"Names alone" is trained on the name labels of eng.train or pd1998; "annotated" adds the training
split of the corpus in question. Cells are precision / recall / F1.

Figures are on test splits, and settings were chosen on development splits.

The baselines are: for names, the commonest kind, a one-character family name, or flagging every
name; for nominals, every listed head; for coreference, given the gold mentions, the same string or
the last name of that kind; for clusters, the same commonest word. The English corpora do not mark
nominals, so those are told from names by capitals and word lists. `zh_literature` seldom links
repeats of a name, so it cannot measure those links.

| Names | Measure | Gold | Baseline | Parser |
|---|---|---|---|---|
| conll2003/eng.testb | role | 5648 | 29.5/29.5/29.5 | 84.0/58.4/68.9 |
| pd1998/test.conll.gz | role | 5734 | 47.4/47.4/47.4 | 95.7/91.7/93.6 |
| pd1998, 1 January | family + given | 112 | 84.8/100.0/91.8 | 91.8/100.0/95.7 |
| crossner/literature/test.txt | other kind | 724 | 35.7/100.0/52.6 | 92.5/23.8/37.8 |

| Nominals | Measure | Gold | Baseline | Names alone | Annotated |
|---|---|---|---|---|---|
| wikievents | head | 993 | 80.5/81.5/81.0 | 91.0/70.3/79.3 | 87.8/73.4/80.0 |
| wikievents | start and head | 993 | 77.4/78.3/77.9 | 28.0/21.7/24.4 | 84.5/70.6/76.9 |
| wikievents | head and role | 993 | 72.6/73.5/73.1 | 83.4/64.5/72.7 | 79.6/66.6/72.5 |
| litbank | head | 844 | 64.2/62.3/63.3 | 73.7/59.1/65.6 | 72.1/62.6/67.0 |
| litbank | start and head | 848 | 7.8/7.5/7.7 | 64.7/51.7/57.4 | 64.5/55.7/59.7 |
| re3d | head | 486 | 46.4/80.0/58.7 | 64.5/72.0/68.0 | 73.8/70.8/72.3 |
| re3d | start and head | 493 | 8.0/13.6/10.1 | 49.9/55.0/52.3 | 60.5/57.2/58.8 |
| re3d | head and role | 486 | 32.5/56.2/41.2 | 43.8/49.0/46.3 | 65.9/63.2/64.5 |
| zh_literature | head | 4916 | 43.8/55.6/49.0 | 65.2/39.6/49.3 | 74.3/48.7/58.8 |
| zh_literature | start and head | 4919 | 25.4/32.3/28.4 | 46.0/27.9/34.7 | 54.8/35.8/43.3 |
| zh_literature | head and role | 4917 | 42.3/53.6/47.3 | 63.7/38.7/48.1 | 73.4/48.1/58.1 |

| Coreference | Links | Gold | Baseline | Names alone | Annotated |
|---|---|---|---|---|---|
| wikievents | name and name | 1703 | 98.0/70.4/82.0 | 95.8/80.5/87.5 | 96.1/80.5/87.6 |
| wikievents | two spellings | 115 | 0.0/0.0/0.0 | 81.8/47.0/59.7 | 83.1/47.0/60.0 |
| wikievents | nominal to name | 232 | 8.5/32.3/13.5 | 68.4/28.0/39.8 | 63.7/31.0/41.7 |
| litbank | name and name | 1127 | 98.9/64.1/77.8 | 93.3/70.0/80.0 | 94.1/69.0/79.6 |
| litbank | two spellings | 89 | 0.0/0.0/0.0 | 56.7/19.1/28.6 | 59.3/18.0/27.6 |
| litbank | nominal to name | 186 | 3.5/15.6/5.8 | 22.6/3.8/6.5 | 29.2/3.8/6.7 |
| zh_literature | name and name | 46 | 0.1/10.9/0.2 | 0.2/21.7/0.3 | 0.1/13.0/0.2 |
| zh_literature | two spellings | 40 | 0.0/0.0/0.0 | 4.3/12.5/6.5 | 50.0/2.5/4.8 |
| zh_literature | nominal to name | 144 | 0.9/20.1/1.7 | 30.5/12.5/17.7 | 35.8/13.2/19.3 |

| Clusters | Texts | Baseline | Cross-entropy |
|---|---|---|---|
| halves of conll2003/eng.testb | 456 | 6.9/11.4/8.6 | 17.3/74.1/28.1 |
| halves of pd1998/test.conll.gz | 566 | 15.9/25.4/19.5 | 27.2/66.1/38.5 |
| halves of conll2003/eng.testb, in twos | 456 | 6.9/11.4/8.6 | 60.8/51.8/55.9 |
| halves of pd1998/test.conll.gz, in twos | 566 | 15.9/25.4/19.5 | 76.1/56.2/64.6 |
| cec's five topics | 332 | 88.8/7.5/13.8 | 87.2/1.8/3.4 |
"""

import random
import re
import tarfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise
from pathlib import Path

from annotated import load
from common import CHINESE, ENGLISH, arguments, print_table
from nermend.core import Document, sentences_of
from nermend.core.annotations import AnnotatedDocument, Form, Mention
from nermend.extraction.clusters import clusters
from nermend.extraction.coreference import Resolver, train_resolver
from nermend.extraction.name_parser import Part, name_parser
from nermend.extraction.nominals import (
    Nominal,
    NominalTagger,
    annotated_nominals,
    group_by_sentence,
    mentions_of,
    train_nominals,
)
from nermend.formats import read
from nermend.languages import Language
from nermend.languages.roles import Role, role_of

EN, ZH = Language.ENGLISH, Language.CHINESE
CORPORA = {"wikievents": EN, "litbank": EN, "re3d": EN, "zh_literature": ZH}
NAMED = {EN: ENGLISH, ZH: CHINESE}
CROSSNER = "crossner/literature/test.txt"


def cell(found: set, gold: set) -> str:
    right = 100 * len(found & gold)
    sizes = len(found), len(gold), (len(found) + len(gold)) / 2
    return " / ".join(f"{right / size if size else 0:.1f}" for size in sizes)


def prepared(text: AnnotatedDocument) -> AnnotatedDocument:
    """Facilities count as places. Mentions of things, times and amounts are dropped."""

    def kept(mentions: Sequence[Mention]) -> tuple[Mention, ...]:
        placed = (m._replace(label="LOC") if m.label == "FAC" else m for m in mentions)
        return tuple(m for m in placed if not m.label or role_of(m.label) is not Role.OTHER)

    return AnnotatedDocument(
        text.sentences, kept(text.mentions), chains=tuple(map(kept, text.chains))
    )


def nominal_rows(texts: list[AnnotatedDocument], taggers: list[NominalTagger]) -> Iterator[list]:
    """The baseline takes every listed head, alone."""
    plain, typed = taggers[0], any(m.label for text in texts for m in text.mentions)
    gold = [n for t in texts for n in group_by_sentence(t, annotated_nominals(plain, t))]
    sentences = [tokens for text in texts for tokens in text.sentences]
    listed = [
        [Nominal(start, end, start, plain.heads[word]) for start, end, word in plain.scan(s).heads]
        for s in sentences
    ]
    systems = [listed, *(list(map(tagger.find, sentences)) for tagger in taggers)]
    for index, system in enumerate(systems):
        if typed or index < 2:  # heads learnt from untyped mentions have no role
            systems[index] = [[n for n in own if n.role is not Role.OTHER] for own in system]
    measures = {"head": lambda n: n.end, "start and head": lambda n: n[:2]}
    if typed:
        measures["head and role"] = lambda n: (n.end, n.role)
    for name, key in measures.items():
        truth, *found = (
            {(at, key(n)) for at, own in enumerate(side) for n in own} for side in (gold, *systems)
        )
        yield [name, len(truth), *(cell(each, truth) for each in found)]


def simple_chains(
    text: AnnotatedDocument, names: list[Mention], nominals: list[list[Nominal]]
) -> list:
    """The baseline: equal names corefer, and a nominal joins the last name of its role."""
    chains, last = defaultdict(list), {}
    others = [
        Mention(at, n.start, n.end, n.role, Form.NOMINAL)
        for at, own in enumerate(nominals)
        for n in own
    ]
    for m in sorted([*names, *others], key=lambda m: (m.sentence, m.end, m.start)):
        if m in names:
            words = text.sentences[m.sentence][m.start : m.end]
            last[role_of(m.label) if m.label else None] = words
            chains[words].append(m)
        elif words := last.get(m.label) or last.get(None):
            chains[words].append(m)
    return list(chains.values())


def coreference_rows(
    texts: list[AnnotatedDocument], tagger: NominalTagger, resolvers: list[Resolver]
) -> Iterator[list]:
    """A nominal is right if most of the names in its chain belong to its entity."""
    sides = [defaultdict(set) for _ in range(len(resolvers) + 2)]
    for number, text in enumerate(texts):
        names, known = mentions_of(tagger, text, Form.NAME), annotated_nominals(tagger, text)
        for m, n in known.items():
            head = (" " * (tagger.language is EN)).join(
                text.sentences[m.sentence][n.head_start : n.end]
            )
            if not m.label:
                known[m] = n._replace(role=tagger.heads.get(head.casefold(), Role.OTHER))
        nominals = group_by_sentence(text, known)
        cut = {m: Mention(m.sentence, n.start, n.end) for m, n in known.items()}
        gold = [[cut.get(m, m) for m in chain if m in cut or m in names] for chain in text.chains]
        entity = {m[:3]: index for index, chain in enumerate(gold) for m in chain}
        systems = [simple_chains(text, names, nominals)]
        systems += [resolver.chains(text.sentences, names, nominals) for resolver in resolvers]
        for links, chains in zip(sides, (gold, *systems), strict=True):
            for chain in chains:
                own = sorted(m for m in chain if m in names)
                for a, b in combinations(own, 2):
                    links["name and name"].add((number, a, b))
                    pair = sorted(text.sentences[m.sentence][m.start : m.end] for m in (a, b))
                    if pair[0] != pair[1]:
                        links["two spellings"].add((number, *pair))
                for owner, _ in Counter(entity.get(m[:3]) for m in own).most_common(1):
                    rest = (m for m in chain if m not in own)
                    links["nominal to name"].update((number, m[:3], owner) for m in rest)
    for name in ("name and name", "two spellings", "nominal to name"):
        gold_links = sides[0][name]
        yield [name, len(gold_links), *(cell(links[name], gold_links) for links in sides[1:])]


def role_rows(train: Sequence[Document], test: Sequence[Document], language: Language) -> Iterator:
    """The baseline gives every name the commonest role. The parser may give none."""
    parser = name_parser(language)
    usual = Counter(role_of(n.label) for s in sentences_of(train) for n in s.spans).most_common(1)
    names = [(s.words(n), role_of(n.label)) for s in sentences_of(test) for n in s.spans]
    gold = {(at, role) for at, (_, role) in enumerate(names)}
    found = {(at, r) for at, (words, _) in enumerate(names) for r in parser.parse(words).roles[:1]}
    base = {(at, usual[0][0]) for at in range(len(names))}
    yield ["role", len(gold), cell(base, gold), cell(found, gold)]


def family_row(data: Path) -> list:
    """Among all person names, the family name of those that the corpus splits in two."""
    text, parser = (data / "pd1998/19980101.txt").read_text("gbk"), name_parser(ZH)
    runs = {tuple(re.findall(r"(\w+)/nr", run)) for run in re.findall(r"(?:\w+/nr +)+", text)}
    names = {"".join(run): run for run in sorted(runs) if len(run) <= 2}
    gold = {(name, run[0]) for name, run in names.items() if len(run) == 2 and len(run[0]) <= 2}
    parts = {name: dict(parser.parse(tuple(name)).parts) for name in names}
    found = {
        (name, p[Part.FAMILY]) for name, p in parts.items() if {Part.FAMILY, Part.GIVEN} <= {*p}
    }
    base = {(name, name[0]) for name in names if len(name) in (2, 3)}
    return ["pd1998, 1 January", "family + given", len(gold), cell(base, gold), cell(found, gold)]


def kind_row(data: Path) -> list:
    """Books, poems, awards and events among the gold names. The baseline flags every name."""
    parser, text = name_parser(EN), read(data / CROSSNER)
    names = [(s.tokens, n) for s in sentences_of(text) for n in s.spans if n.label != "misc"]
    gold = {at for at, (_, n) in enumerate(names) if n.label in ("book", "poem", "award", "event")}
    found = {
        at for at, (tokens, n) in enumerate(names) if parser.other_kind(tokens, n.start, n.end)
    }
    return [CROSSNER, "other kind", len(gold), cell({*range(len(names))}, gold), cell(found, gold)]


def together(numbers: Sequence[object]) -> set[tuple[int, int]]:
    members = defaultdict(list)
    for index, number in enumerate(numbers):
        members[number].append(index)
    return {pair for group in members.values() for pair in combinations(group, 2)}


def cluster_row(items: list[tuple[object, list]], **options: float) -> list:
    """Pairs of texts in one cluster. The baseline joins texts with the same commonest long word."""
    random.Random(0).shuffle(items)
    gold, words = together([key for key, _ in items]), []
    for _, text in items:
        long = [w for s in text for w in s if len(w) > 5]
        pairs = [a + b for s in text for a, b in pairwise(s) if (a + b).isalpha()]
        words.append(Counter(long or pairs or [len(words)]).most_common(1)[0][0])
    found = together(clusters([text for _, text in items], **options))
    return [len(items), cell(together(words), gold), cell(found, gold)]


def halves(documents: Sequence[Document]) -> list[tuple[object, list]]:
    texts = [[s.tokens for s in d.sentences] for d in documents if len(d.sentences) > 3]
    return [(at, h) for at, t in enumerate(texts) for h in (t[: len(t) // 2], t[len(t) // 2 :])]


def topics(data: Path) -> list[tuple[object, list]]:
    with tarfile.open(data / "cec/CEC.tar.gz") as tar:
        files = [(m.name, tar.extractfile(m).read().decode()) for m in tar if m.isfile()]
    return [(Path(n).parent, [tuple(re.sub(r"<[^>]*>|\s", "", xml))]) for n, xml in sorted(files)]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--dev", action="store_true", help="score the development splits")
    options = parser.parse_args()
    data, split = options.data, 1 if options.dev else 2
    train = {language: read(data / files[0]) for language, files in NAMED.items()}
    test = {language: read(data / files[split]) for language, files in NAMED.items()}
    rows = [[NAMED[k][split], *row] for k in NAMED for row in role_rows(train[k], test[k], k)]
    print_table(
        ["Names", "Measure", "Gold", "Baseline", "Parser"],
        [*rows, family_row(data), kind_row(data)],
    )
    nominals, links = [], []
    for corpus, language in CORPORA.items():
        splits = [list(map(prepared, texts)) for texts in load(data, corpus)]
        sentences, choices = list(sentences_of(train[language])), ((), splits[0])
        taggers = [train_nominals(sentences, language, annotated) for annotated in choices]
        nominals += [[corpus, *row] for row in nominal_rows(splits[split], taggers)]
        if any(text.chains for text in splits[0]):
            pairs = zip(taggers, choices, strict=True)
            resolvers = [train_resolver(train[language], *pair) for pair in pairs]
            scored = coreference_rows(splits[split], taggers[0], resolvers)
            links += [[corpus, *row] for row in scored]
    systems = ["Gold", "Baseline", "Names alone", "Annotated"]
    print_table(["Nominals", "Measure", *systems], nominals)
    print_table(["Coreference", "Links", *systems], links)
    rows = [[f"halves of {NAMED[k][split]}", *cluster_row(halves(test[k]))] for k in NAMED]
    rows += [
        [f"halves of {NAMED[k][split]}, in twos", *cluster_row(halves(test[k]), largest=2)]
        for k in NAMED
    ]
    rows.append(["cec's five topics", *cluster_row(topics(data))])
    print_table(["Clusters", "Texts", "Baseline", "Cross-entropy"], rows)


if __name__ == "__main__":
    main()
