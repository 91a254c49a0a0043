"""Coreference within a document, by precise rules and MaxEnt. Pronouns are left alone."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Literal, NamedTuple

from nermend.core.annotations import Form, Mention
from nermend.core.strings import folded
from nermend.core.text import Tokens
from nermend.extraction.coreference import Links, Rule
from nermend.extraction.name_links import NameLinker
from nermend.extraction.nominals import Nominal
from nermend.extraction.odds import Weights, chance
from nermend.extraction.phrases import Memo
from nermend.extraction.word_lists import joiner_of
from nermend.languages.roles import Role, role_of

_SENTENCES_AHEAD, _NOMINALS_AHEAD = 2, 6
_COMMAS = frozenset((",", "，", "(", "（", "--", "——"))
_ARTICLES = ("the", "The")
_START = attrgetter("start")

Nominals = Sequence[Sequence[Nominal]]
"""Those of each sentence, in order."""


class Link(NamedTuple):
    """A nominal mention that may stand for the same thing as a name."""

    kind: Literal["apposition", "nominal"]
    role: Role
    probability: float
    sentence: int
    start: int
    end: int


class Frame(NamedTuple):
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
    weights: Weights
    shares: dict[Role, float]
    """Each role's share of the names, which is how often a name and a nominal agree by luck."""
    annotated: bool
    """Whether the weights predict coreference itself, and not agreement of roles."""

    def name_links(self, words: Tokens) -> Links:
        return self.names.links(words)

    def name_chance(self, rule: Rule, words: Tokens = (), other: Tokens = ()) -> float:
        return self.names.chance(rule, words, other)

    def nominal_links(
        self, sentences: Sequence[Tokens], nominals: Nominals, sentence: int, start: int, end: int
    ) -> list[Link]:
        """The nominals beside a stretch, and the definite ones soon after it, whatever its type."""
        found, known = [], self._chances
        for frame, at, nominal in self.frames(sentences, nominals, sentence, start, end):
            if value := known[frame]:
                kind: Literal["apposition", "nominal"]
                kind = "nominal" if frame.position == "later" else "apposition"
                found.append(Link(kind, nominal.role, value, at, nominal.start, nominal.end))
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
            for frame, at, nominal in self.frames(sentences, nominals, *name[:3]):
                value = self._chance_given(frame, roles)
                if value >= best.get((at, nominal), (0.5, 0))[0]:
                    best[at, nominal] = value, entities[key]
        last: dict[Tokens, int] = {}  # "the lawyer" is the one that was last named
        for at, tokens in enumerate(sentences):
            for nominal in nominals[at]:
                head = folded(tokens[nominal.head_start : nominal.end])
                if (at, nominal) in best:
                    last[head] = best[at, nominal][1]
                elif head not in last or not self._is_definite(tokens, nominal):
                    continue
                chains[last[head]].append(Mention(at, *nominal[:2], form=Form.NOMINAL))
        return [sorted(chain, key=lambda m: m[:3]) for chain in chains.values() if len(chain) > 1]

    def frames(
        self, sentences: Sequence[Tokens], nominals: Nominals, sentence: int, start: int, end: int
    ) -> Iterator[tuple[Frame, int, Nominal]]:
        """Each nominal that might be linked to the stretch, with its frame and its sentence."""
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
            yield Frame(position, nominal.role, head, detail, False), sentence, nominal
        left, first, rank = _NOMINALS_AHEAD, after + bool(beside and beside[0][1].start >= end), 0
        for at in range(sentence, min(sentence + _SENTENCES_AHEAD + 1, len(sentences))):
            words = sentences[at]
            for nominal in nominals[at][first : first + left]:
                left -= 1
                if self._is_definite(words, nominal):
                    head = joiner.join(words[nominal.head_start : nominal.end]).casefold()
                    shares = joiner.join(tokens[start:end]).casefold().endswith(head)
                    detail = f"{at - sentence} {min(rank, 2)} {start == 0} {nominal.start < 2}"
                    yield Frame("later", nominal.role, head, detail, shares), at, nominal
                    rank += 1
            first = 0

    def _is_definite(self, tokens: Tokens, nominal: Nominal) -> bool:
        start = nominal.start  # some annotators leave the article out of the mention
        return tokens[start] in self._definite or (start > 0 and tokens[start - 1] in _ARTICLES)

    def _chance_given(self, frame: Frame, roles: Sequence[Role]) -> float:
        if not roles:
            return self._nominal_chance(frame)
        if frame.role not in roles:
            return 0.0
        if frame.role is Role.PERSON and frame.position in ("before", "after", "comma after"):
            return 1.0
        # Agreement is now known, which rules out most chance pairs.
        value = self._nominal_chance(frame)
        return value / (value + (1 - value) * self.shares[frame.role])

    def _nominal_chance(self, frame: Frame) -> float:
        value = chance(self.weights, frame.features())
        if self.annotated:
            return value
        # They agree if they corefer, or else by luck.
        luck = self.shares[frame.role]
        return max(value - luck, 0.0) / (1 - luck)

    @cached_property
    def _chances(self) -> Memo[Frame, float]:
        return Memo(self._nominal_chance)

    @cached_property
    def _definite(self) -> frozenset[str]:
        return frozenset(w for word in self.definite for w in (word, word.title(), word.upper()))

    @cached_property
    def _joiner(self) -> str:
        return joiner_of(self.names.parser.language)
