"""The relation tagger and the event patterns, given gold mentions, each beside a baseline.

"Names alone" is trained on eng.train or pd1998. Its types are not the corpus's, so for the typed
scores each takes the corpus's type that it most often meets in the training split. The same goes
for the first baseline. Untyped scores use no annotation. They need the two mentions of a relation,
the extent of a trigger, or the trigger and the mention of an argument; typed scores also need the
type, and a relation's direction or an argument's role.

The seed patterns were written knowing the label names of `conll04` and `wikievents`. The baselines
are: for relations, adjacent mentions, and the usual relation of the types and distance; for events,
the word after a mention, and every trigger seen with its nearest mentions.

| corpus | relations | P | R | F1 | typed P | typed R | typed F1 |
|---|---|---|---|---|---|---|---|
| conll04 | baseline: adjacent mentions | 40.08 | 75.12 | 52.27 | 37.17 | 69.67 | 48.47 |
| conll04 | names alone | 83.78 | 36.73 | 51.07 | 82.16 | 36.02 | 50.08 |
| conll04 | baseline: usual relation | 47.21 | 84.36 | 60.54 | 44.16 | 78.91 | 56.63 |
| conll04 | with annotation | 61.98 | 81.52 | 70.42 | 60.00 | 78.91 | 68.17 |
| re3d | baseline: adjacent mentions | 12.92 | 38.59 | 19.36 | 7.24 | 21.61 | 10.84 |
| re3d | names alone | 36.51 | 7.89 | 12.98 | 29.37 | 6.35 | 10.44 |
| re3d | baseline: usual relation | 21.90 | 16.98 | 19.13 | 17.92 | 13.89 | 15.65 |
| re3d | with annotation | 33.44 | 37.05 | 35.15 | 24.77 | 27.44 | 26.04 |
| zh_literature | baseline: adjacent mentions | 7.49 | 58.91 | 13.29 | 4.35 | 34.25 | 7.73 |
| zh_literature | names alone | 11.00 | 1.32 | 2.36 | 7.50 | 0.90 | 1.61 |
| zh_literature | baseline: usual relation | 34.22 | 17.76 | 23.38 | 33.29 | 17.28 | 22.75 |
| zh_literature | with annotation | 23.81 | 30.17 | 26.61 | 19.40 | 24.60 | 21.69 |

| corpus | part | events | P | R | F1 | typed P | typed R | typed F1 |
|---|---|---|---|---|---|---|---|---|
| wikievents | triggers | baseline: next word | 5.86 | 32.60 | 9.94 | 0.79 | 4.38 | 1.34 |
| wikievents | triggers | names alone | 31.66 | 77.53 | 44.96 | 23.60 | 57.81 | 33.52 |
| wikievents | triggers | baseline: every trigger | 22.73 | 61.10 | 33.14 | 16.62 | 44.66 | 24.22 |
| wikievents | triggers | with annotation | 41.92 | 52.60 | 46.66 | 34.06 | 42.74 | 37.91 |
| wikievents | arguments | baseline: next word | 4.98 | 17.88 | 7.78 | 1.03 | 3.72 | 1.62 |
| wikievents | arguments | names alone | 29.25 | 22.83 | 25.65 | 14.97 | 11.68 | 13.12 |
| wikievents | arguments | baseline: every trigger | 11.88 | 35.75 | 17.84 | 4.82 | 14.51 | 7.24 |
| wikievents | arguments | with annotation | 31.46 | 23.72 | 27.04 | 20.42 | 15.40 | 17.56 |
| cec | triggers | baseline: next word | 32.36 | 30.75 | 31.54 | 8.38 | 7.96 | 8.17 |
| cec | triggers | names alone | 59.16 | 43.44 | 50.10 | 50.17 | 36.84 | 42.49 |
| cec | triggers | baseline: every trigger | 42.59 | 75.47 | 54.45 | 36.17 | 64.10 | 46.24 |
| cec | triggers | with annotation | 62.89 | 70.02 | 66.26 | 53.90 | 60.01 | 56.79 |
| cec | arguments | baseline: next word | 28.96 | 19.59 | 23.37 | 9.77 | 6.61 | 7.89 |
| cec | arguments | names alone | 95.79 | 5.52 | 10.44 | 87.89 | 5.07 | 9.58 |
| cec | arguments | baseline: every trigger | 27.80 | 53.84 | 36.67 | 21.21 | 41.07 | 27.97 |
| cec | arguments | with annotation | 46.76 | 56.96 | 51.36 | 29.83 | 36.34 | 32.76 |
"""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache, partial
from itertools import pairwise, permutations
from pathlib import Path

from annotated import load
from common import CHINESE, ENGLISH, arguments, print_table
from nermend.core import Document, Sentence, sentences_of
from nermend.core.annotations import AnnotatedDocument, Mention
from nermend.core.counts import Counts
from nermend.core.display import percent
from nermend.core.documents import Tokens
from nermend.core.phrases import PhraseMatcher, fold_case
from nermend.extraction import events as event_training
from nermend.extraction import relations as relation_training
from nermend.extraction.events import EventPatterns, FrameSource, train_events
from nermend.extraction.relations import RelationTagger, train_relations
from nermend.extraction.slots import Argument, argument_of
from nermend.extraction.token_table import (
    EntityColumns,
    TokenTable,
    WordLists,
    distinct_extents,
    lower_case_words,
    vary_boundaries,
)
from nermend.formats import read
from nermend.languages import Language
from nermend.languages.roles import role_of

EN, ZH = Language.ENGLISH, Language.CHINESE
NAMES = {
    language: dict(zip(("train", "dev", "test"), files, strict=True))
    for language, files in ((EN, ENGLISH), (ZH, CHINESE))
}
UNANNOTATED = (
    "peers",
    "apposition",
    relation_training.LEARNT_RELATION,
    event_training.LEARNT_EVENT,
)
"""Frames that constrain a name's type but that no corpus counts as a relation or an event."""
SCORES = ("P", "R", "F1", "typed P", "typed R", "typed F1")

Found = dict[tuple, Hashable]
"""The type of each thing found, under where it is."""
System = Callable[[Tokens, list[Mention]], Iterator[tuple[tuple, Hashable]]]


@cache
def names(data: Path, language: Language, split: str = "train") -> list[Sentence]:
    return list(sentences_of(read(data / NAMES[language][split])))


def run(system: System, documents: Sequence[AnnotatedDocument]) -> Found:
    found = {}
    for number, document in enumerate(documents):
        mentions = defaultdict(list)
        for mention in sorted(document.mentions, key=lambda mention: mention[:3]):
            mentions[mention.sentence].append(mention)
        for at, tokens in enumerate(document.sentences):
            for extents, label in system(fold_case(tokens), mentions[at]):
                found[number, *((at, *extent) for extent in extents)] = label
    return found


def commonest(found: Found, gold: Found, least: float = 0) -> dict[Hashable, Hashable]:
    """The gold type that each type meets most often, if it does so ``least`` of the time."""
    met, totals = defaultdict(Counter), Counter(found.values())
    for place, label in found.items():
        if place in gold:
            met[label][gold[place]] += 1
    tops = {label: counts.most_common(1)[0] for label, counts in met.items()}
    return {label: top for label, (top, count) in tops.items() if count >= least * totals[label]}


def scores(found: Found, gold: Found) -> Iterator[str]:
    for correct in len(found.keys() & gold.keys()), len(found.items() & gold.items()):
        counts = Counts(len(gold), len(found), correct)
        yield from map(percent, (counts.precision, counts.recall, counts.f1))


def renamed(found: Found, types: dict[Hashable, Hashable]) -> Found:
    return {place: types.get(label) for place, label in found.items()}


def directed(label: str, first: tuple, second: tuple) -> tuple[tuple, Hashable]:
    return tuple(sorted((first, second))), (label, first < second)


def gold_relations(documents: Sequence[AnnotatedDocument]) -> Found:
    return {
        (number, *place): label
        for number, document in enumerate(documents)
        for place, label in (
            directed(r.label, r.first[:3], r.second[:3]) for r in document.relations
        )
    }


def tagged(tagger: RelationTagger, lower: Tokens, mentions: list[Mention]) -> Iterator:
    for label, a, b in tagger.relations(lower, [argument_of(mention) for mention in mentions]):
        if not label.startswith(UNANNOTATED):
            yield directed(label, mentions[a][1:3], mentions[b][1:3])


def adjacent(_: Tokens, mentions: list[Mention]) -> Iterator:
    return (((a[1:3], b[1:3]), (a.label, b.label)) for a, b in pairwise(mentions))


def every_pair(_: Tokens, mentions: list[Mention]) -> Iterator:
    for (i, a), (j, b) in permutations(enumerate(mentions), 2):
        if i < j:
            yield (a[1:3], b[1:3]), (a.label, b.label, min(j - i, 3))


def relation_rows(data: Path, split: int) -> Iterator[Sequence[object]]:
    for corpus, language in ("conll04", EN), ("re3d", EN), ("zh_literature", ZH):
        splits = load(data, corpus)
        train, test, text = splits[0], splits[split], names(data, language)
        known, gold = gold_relations(train), gold_relations(test)
        alone = partial(tagged, train_relations(text, language))
        for name, system in ("baseline: adjacent mentions", adjacent), ("names alone", alone):
            types = commonest(run(system, train), known)
            yield corpus, name, *scores(renamed(run(system, test), types), gold)
        types = commonest(run(every_pair, train), known, least=0.2)
        found = {at: types[kind] for at, kind in run(every_pair, test).items() if kind in types}
        yield corpus, "baseline: usual relation of the types and distance", *scores(found, gold)
        system = partial(tagged, train_relations(text, language, train))
        yield corpus, "with annotation", *scores(run(system, test), gold)


def gold_events(documents: Sequence[AnnotatedDocument]) -> Found:
    gold: Found = {}
    for number, document in enumerate(documents):
        for trigger, filled in document.events:
            gold[number, trigger[:3]] = trigger.label
            gold |= {(number, trigger[:3], m[:3]): (trigger.label, role) for role, m in filled}
    return gold


def matched(patterns: EventPatterns, lower: Tokens, mentions: list[Mention]) -> Iterator:
    for trigger, filled in patterns.events(lower, [argument_of(mention) for mention in mentions]):
        if not trigger.frame.startswith(UNANNOTATED):
            yield (trigger[:2],), trigger.frame
            yield from (((trigger[:2], mentions[a][1:3]), (trigger.frame, r)) for r, a in filled)


def next_word(width: int, lower: Tokens, mentions: list[Mention]) -> Iterator:
    for mention in mentions:
        trigger = mention.end, mention.end + width
        if "".join(lower[slice(*trigger)]).isalpha():
            yield (trigger,), "trigger"
            yield (trigger, mention[1:3]), mention.label


def looked_up(phrases: PhraseMatcher, lower: Tokens, mentions: list[Mention]) -> Iterator:
    for start, end in phrases.find_outermost(lower):
        word = "".join(lower[start:end])
        yield ((start, end),), word
        before = [mention for mention in mentions if mention.end <= start][-1:]
        after = [mention for mention in mentions if mention.start >= end][:1]
        yield from ((((start, end), m[1:3]), (word, m.label)) for m in before + after)


def event_rows(data: Path, split: int) -> Iterator[Sequence[object]]:
    for corpus, language in ("wikievents", EN), ("cec", ZH):
        splits = load(data, corpus)
        train, test, text = splits[0], splits[split], names(data, language)
        known, gold = gold_events(train), gold_events(test)
        marked = ((d.sentences, e.trigger) for d in train for e in d.events)
        seen = PhraseMatcher(
            ("".join(fold_case(s[t.sentence][t.start : t.end])) for s, t in marked), ""
        )
        systems = {
            "baseline: the word after a mention": partial(next_word, 2 if language is ZH else 1),
            "names alone": partial(matched, train_events(text, language)),
            "baseline: every trigger seen, nearest mentions": partial(looked_up, seen),
        }
        results = {
            name: renamed(run(system, test), commonest(run(system, train), known))
            for name, system in systems.items()
        }
        results["with annotation"] = run(
            partial(matched, train_events(text, language, train)), test
        )
        for part, size in ("triggers", 2), ("arguments", 3):
            for name, found in results.items():
                sides = ({at: v for at, v in f.items() if len(at) == size} for f in (found, gold))
                yield corpus, part, name, *scores(*sides)


def firing_rows(data: Path, split: str) -> Iterator[Sequence[object]]:
    """Each gold name is asked about, with the names on either side as its partners."""
    for language in EN, ZH:
        tagger = train_relations(names(data, language), language)
        patterns = train_events(names(data, language), language)
        sentences = [sentence for sentence in names(data, language, split) if sentence.spans]
        fired, seeded = Counter[str](), 0
        for sentence in sentences:
            lower = fold_case(sentence.tokens)
            triggers = patterns.triggers(lower)
            seeds = [t for t in triggers if patterns.frames[t.number].source is FrameSource.SEED]
            known = [Argument(s.start, s.end, role_of(s.label)) for s in sentence.spans]
            relations = [
                slot
                for pair in pairwise(known)
                for name, other in (pair, pair[::-1])
                if (slot := tagger.slots(lower, name._replace(role=None), other))
            ]
            event = any(patterns.slots(lower, triggers, *name[:2]) for name in known)
            fired.update(relation=bool(relations), event=event, either=event or bool(relations))
            seeded += any(not slot.frame.startswith(UNANNOTATED) for slot in relations) or any(
                patterns.slots(lower, seeds, *name[:2]) for name in known
            )
        counts = fired["relation"], fired["event"], fired["either"], seeded
        shares = (percent(count / len(sentences)) for count in counts)
        yield NAMES[language][split], *shares


def resized_entities(sentences: Sequence[Sentence]) -> Iterator[tuple[int, int, int]]:
    text = TokenTable([Document(tuple(sentences))], WordLists({}, lower_case_words(())))
    entities = EntityColumns.of(text, (each.spans for each in sentences), defaultdict(int))
    for start, end in zip(*distinct_extents(text, *vary_boundaries(text, entities)), strict=True):
        number, at = text.locate(start)
        yield number, at, at + int(end - start)


def speed_rows(data: Path, split: str) -> Iterator[Sequence[object]]:
    """The queries are the gold names and their resized rivals. Caches start empty."""
    for language in EN, ZH:
        text, sentences = names(data, language), names(data, language, split)
        lowers = [fold_case(sentence.tokens) for sentence in sentences]
        rivals = list(resized_entities(sentences))
        pairs = [
            (lowers[at], Argument(start, end, None), Argument(s.start, s.end, role_of(s.label)))
            for at, start, end in rivals
            for s in sentences[at].spans
            if 0 <= max(s.start - end, start - s.end) <= 10
        ]
        clock = [time.process_time()]
        tagger, patterns = train_relations(text, language), train_events(text, language)
        clock.append(time.process_time())
        triggers = [patterns.triggers(lower) for lower in lowers]
        clock.append(time.process_time())
        for at, start, end in rivals:
            patterns.slots(lowers[at], triggers[at], start, end)
        clock.append(time.process_time())
        for pair in pairs:
            tagger.slots(*pair)
        clock.append(time.process_time())
        units = 1e6, sum(map(len, lowers)), len(rivals), len(pairs)
        times = (1e6 * (b - a) / n for (a, b), n in zip(pairwise(clock), units, strict=True))
        yield NAMES[language][split], *(f"{each:.1f}" for each in times)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    options = parser.parse_args()
    data, split = options.data, 1 if options.split == "dev" else 2
    print_table(("corpus", "relations", *SCORES), relation_rows(data, split))
    print_table(("corpus", "part", "events", *SCORES), event_rows(data, split))
    kinds = "relation slot", "event slot", "either", "either, without learnt frames or peers"
    print_table(("% of sentences with names", *kinds), firing_rows(data, options.split))
    costs = "training both, s", "triggers, µs a token", "event query, µs", "relation query, µs"
    print_table(("text", *costs), speed_rows(data, options.split))


if __name__ == "__main__":
    main()
