"""The relation tagger's examples: from seed patterns, name-labelled text and annotation."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise, product

from nermend.core import Sentence
from nermend.core.annotations import Annotated
from nermend.core.strings import folded
from nermend.core.text import Tokens
from nermend.extraction.neighbours import NO_RELATION, Example, Memory
from nermend.extraction.phrases import SEED_ROLES, seed_classes, shown
from nermend.extraction.relations import REACH, PairReader, RelationTagger, pairs
from nermend.extraction.slots import Argument, argument_of
from nermend.languages import HAN, Language, read_table
from nermend.languages.roles import role_of

LEARNT = "link."
"""How the type of a relation starts if it is known only as words that recur between names."""

_LEAST_LINKS, _LONGEST_LINK, _LEAST_PURITY = 5, 5, 0.8
_LEAST_CONTEXTS = 3
_PATTERN_NEIGHBOURS, _ANNOTATED_NEIGHBOURS = 1, 30


def train_relations(
    sentences: Sequence[Sentence], language: Language, annotated: Sequence[Annotated] = ()
) -> RelationTagger:
    seeds = read_table(language, "relations")
    classes = seed_classes(seeds, language)
    patterns: Mapping[str, list[str]] = seeds.get("relations", {})
    for words in (pattern.replace("|", " ").split() for ps in patterns.values() for pattern in ps):
        classes.update({w: w for w in words if len(w) > 1 and HAN.match(w) and w not in classes})
    reader = PairReader(classes)
    seeded = [
        example
        for label, texts in patterns.items()
        for text in texts
        for example in _spelt_out(NO_RELATION if label == "none" else label, text, reader)
    ]
    return RelationTagger(
        classes,
        Memory(_with_text(seeded, sentences, reader), _PATTERN_NEIGHBOURS, strict=True),
        Memory(_from_annotation(annotated, reader), _ANNOTATED_NEIGHBOURS, strict=False),
    )


def _spelt_out(label: str, pattern: str, reader: PairReader) -> Iterator[Example]:
    """The examples that a seed stands for. The seed files explain the notation."""
    parts = pattern.split()
    a, b = (at for at, part in enumerate(parts) if part[:2] in ("1=", "2="))
    choices = [(part[2:] if at in (a, b) else part).split("|") for at, part in enumerate(parts)]
    for words in product(*choices):
        (left, _, left_head), (right, _, right_head) = (words[at].partition(":") for at in (a, b))
        marked = {
            "before": "".join(words[:a]),
            "after": "".join(words[b + 1 :]),
            "left": left_head,
            "right": right_head,
        }
        yield Example(
            reader.link[tuple(filter(None, words[a + 1 : b]))],
            tuple(f"{mark} {reader.of[word,][0]}" for mark, word in marked.items() if word),
            SEED_ROLES[left],
            SEED_ROLES[right],
            label,
            swapped=label != NO_RELATION and parts[a][0] == "2",
        )


def _with_text(
    seeded: Sequence[Example], sentences: Sequence[Sentence], reader: PairReader
) -> tuple[Example, ...]:
    """Weigh the seeds by their use, and add the other links that recur between two names: as a
    relation if they select the names' types, else as none."""
    uses: dict[Tokens, Counter[tuple[str, str]]] = defaultdict(Counter)
    for sentence in sentences:
        for left, right in pairwise(sentence.spans):
            if right.start - left.end <= REACH:
                link = reader.link[folded(sentence.tokens[left.end : right.start])]
                uses[link][left.label, right.label] += 1
    times = Counter(
        (link, role_of(left), role_of(right))
        for link, labels in uses.items()
        for left, right in labels.elements()
    )
    examples = [e._replace(times=1 + times[e.link, e.left, e.right]) for e in dict.fromkeys(seeded)]
    covered = {example.link for example in seeded if not example.around}
    for (link, *roles), count in times.items():
        if count >= _LEAST_LINKS and len(link) <= _LONGEST_LINK and link not in covered:
            label = LEARNT + shown(link) if _is_selective(uses[link]) else NO_RELATION
            examples.append(Example(link, (), roles[0], roles[1], label, False, count))
    return tuple(examples)


def _is_selective(labels: Counter[tuple[str, str]]) -> bool:
    """Whether the type on one side nearly always tells the type on the other."""
    for side in (0, 1):
        commonest: dict[str, int] = {}
        for pair, count in labels.most_common():
            commonest.setdefault(pair[side], count)
        if sum(commonest.values()) >= _LEAST_PURITY * labels.total():
            return True
    return False


def _from_annotation(documents: Sequence[Annotated], reader: PairReader) -> tuple[Example, ...]:
    """Documents that have no relation are taken not to be annotated for them."""
    found = [e for document in documents if document.relations for e in _pairs(document, reader)]
    related = {(e.left, e.right) for e in found if e.label}
    seen = Counter(feature for example in found for feature in example.around)
    merged = Counter(
        e._replace(around=tuple(f for f in e.around if seen[f] >= _LEAST_CONTEXTS))
        for e in found
        if (e.left, e.right) in related
    )
    return tuple(example._replace(times=times) for example, times in merged.items())


def _pairs(document: Annotated, reader: PairReader) -> Iterator[Example]:
    mentions: dict[int, dict[Argument, None]] = defaultdict(dict)
    for mention in (*document.mentions, *(m for r in document.relations for m in r[1:])):
        mentions[mention.sentence][argument_of(mention)] = None
    answers = {}
    for label, first, second in document.relations:
        if first.sentence == second.sentence:
            answers[first.sentence, argument_of(first), argument_of(second)] = label, False
            answers[first.sentence, argument_of(second), argument_of(first)] = label, True
    for number, found in mentions.items():
        lower, arguments = folded(document.sentences[number]), list(found)
        for a, b, passed in pairs(arguments):
            left, right = arguments[a], arguments[b]
            assert left.role and right.role
            yield Example(
                reader.link[lower[left.end : right.start]],
                (*reader.around(lower, left, right), passed),
                left.role,
                right.role,
                *answers.get((number, left, right), (NO_RELATION, False)),
            )
