"""Shortcuts in a corpus: contexts that give its entities away, as "Mr. ___" and "___ 0 0" do."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from heapq import heapify, heappop, heappush
from typing import Any

from nermend.core import Document, Sentence, Span, sentences_of
from nermend.core.counts import ratio, wilson_interval
from nermend.core.display import join_tokens
from nermend.core.documents import Tokens
from nermend.core.phrases import SEEN, SeenEntities
from nermend.languages.roles import Role, role_of

Context = tuple[Tokens, Tokens]
"""The words before an entity and the words after it. One side may be empty."""
_START, _END = "⟨start⟩", "⟨end⟩"
_SIZES = (1, 0), (0, 1), (2, 0), (0, 2), (1, 1), (3, 0), (0, 3), (1, 2), (2, 1)
_WIDEST_GAP = 6
_FEWEST = 5
_SURE = 0.6
"""The least that the lower 90% bound on a context's precision may be."""
_NUMBER = re.compile(r"\d+")

# Agarwal et al.'s Appendix B.
_HONORIFICS = frozenset(
    """Dr Mr Ms Mrs Mstr Miss Dr. Mr. Ms. Mrs. Mx. Mstr. Mister Professor Doctor President Senator
    Judge Governor Officer General Nurse Captain Coach Reverend Rabbi Ma'am Ma’am Sir Father Maestro
    Madam Colonel Gentleman Sire Mistress Lord Lady Esq Excellency Chancellor Warden Principal
    Provost Headmaster Headmistress Director Regent Dean Chairman Chairwoman Chairperson Pastor
    """.split()  # noqa: SIM905
)
# Their Appendix C. The first has lost its slashes there, and has "+.", "(?!)" and " 12".
_SPORTS = re.compile(
    r"([0-9]+\. )?([A-Za-z]+ ){1,3}([0-9]+ ){0,6}(([0-9]+)(?!/))( 1/2)?( -)?"
    r"|([A-Za-z]+ ){1,3}([0-9]+ ){1,3}([A-Za-z]+ ){1,3}([0-9]+ ){0,2}[0-9]"
    r"|([A-Z]+ ){1,3}AT ([A-Z]+ ){1,2}[A-Z]+"
)
_LONGEST_SCORE = 16
"""In tokens. No longer sentence can match."""


@dataclass(frozen=True, slots=True)
class Giveaway:
    context: str
    """With ___ for the entity, and 0 for any number."""
    label: str
    names: int
    """How many entities it holds."""
    share: float
    """Of the entities of its type."""
    precision: float
    """The share of its occurrences that have an entity of its type."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def giveaways(documents: Sequence[Document], *, most: int = 10) -> tuple[Giveaway, ...]:
    """Contexts that nearly always hold an entity of one type. Each adds the most new entities."""
    sentences = list(sentences_of(documents))
    texts = [(_START, *(_NUMBER.sub("0", t) for t in s.tokens), _END) for s in sentences]
    holders: dict[tuple[Context, str], set[tuple[int, Span]]] = defaultdict(set)
    for index, (sentence, text) in enumerate(zip(sentences, texts, strict=True)):
        for entity in sentence.spans:
            for context in _contexts_around(text, entity.start + 1, entity.end + 1):
                holders[context, entity.label].add((index, entity))
    common = {key: entities for key, entities in holders.items() if len(entities) >= _FEWEST}
    occurrences = _count_occurrences(texts, {context for context, _ in common})
    totals = Counter(entity.label for sentence in sentences for entity in sentence.spans)
    queue = [
        (-len(entities), len(left + right), (left, right), label)
        for ((left, right), label), entities in common.items()
        if wilson_interval(len(entities), occurrences[left, right], 1.28)[0] >= _SURE
    ]
    heapify(queue)
    found, covered = list[Giveaway](), set[tuple[int, Span]]()
    while queue and len(found) < most:
        was, size, context, label = heappop(queue)
        entities = common[context, label]
        if (new := len(entities - covered)) == -was:
            covered |= entities
            shown = f"{join_tokens(context[0])} ___ {join_tokens(context[1])}".strip()
            shares = len(entities) / totals[label], len(entities) / occurrences[context]
            found.append(Giveaway(shown, label, len(entities), *shares))
        elif new >= max(_FEWEST, len(entities) / 2):
            heappush(queue, (-new, size, context, label))
    return tuple(found)


def honorific_share(documents: Sequence[Document]) -> float:
    """The share of persons that directly follow an English honorific."""
    return _share_of_role(
        documents,
        Role.PERSON,
        lambda s, entity: entity.start > 0 and s.tokens[entity.start - 1] in _HONORIFICS,
    )


def sports_share(documents: Sequence[Document]) -> float:
    """The share of organisations that stand in a line of sports scores."""
    return _share_of_role(
        documents,
        Role.ORGANISATION,
        lambda s, _: (
            len(s.tokens) <= _LONGEST_SCORE and bool(_SPORTS.fullmatch(" ".join(s.tokens)))
        ),
    )


def seen_share(documents: Sequence[Document], train: Sequence[Document]) -> float:
    """The share of entity tokens that were in a training entity of the same type."""
    training = SeenEntities(train, by_token=True)
    seen = [
        training.of((word,), entity.label) == SEEN
        for sentence in sentences_of(documents)
        for entity in sentence.spans
        for word in sentence.words(entity)
    ]
    return ratio(sum(seen), len(seen))


def _contexts_around(text: Tokens, start: int, end: int) -> Iterator[Context]:
    for before, after in _SIZES:
        is_too_wide = before and after and end - start > _WIDEST_GAP
        if before <= start and end + after <= len(text) and not is_too_wide:
            yield text[start - before : start], text[end : end + after]


def _count_occurrences(texts: Iterable[Tokens], contexts: set[Context]) -> Counter[Context]:
    """How often each context stands beside, or around, anything at all."""
    rights: dict[Tokens, set[Tokens]] = defaultdict(set)
    for left, right in contexts:
        rights[left].add(right)
    counts = Counter[Context]()
    for text in texts:
        for start in range(1, len(text) - 1):
            for before in range(min(3, start) + 1):
                if wanted := rights.get(left := text[start - before : start]):
                    ends = range(
                        start + 1, min(len(text), start + 1 + (_WIDEST_GAP if left else 1))
                    )
                    follow = {text[end : end + after] for end in ends for after in range(4)}
                    counts.update((left, right) for right in follow & wanted)
    return counts


def _share_of_role(
    documents: Sequence[Document], role: Role, test: Callable[[Sentence, Span], bool]
) -> float:
    passed = [
        test(sentence, entity)
        for sentence in sentences_of(documents)
        for entity in sentence.spans
        if role_of(entity.label) is role
    ]
    return ratio(sum(passed), len(passed))
