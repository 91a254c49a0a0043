"""Replacement entities, to swap into another entity's place."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from random import Random
from typing import TypeVar

from nermend.core import Sentence
from nermend.core.documents import Tokens
from nermend.core.phrases import SeenEntities
from nermend.explain.cases import Case
from nermend.languages.shapes import shape

_Entity = tuple[Tokens, str]
"""Its words and its type."""
_Text = TypeVar("_Text", str, Tokens)
_FEWEST_UNSEEN = 5
_TRIES = 30


class _Pool:
    """Entities by type, drawn to look like the one that they replace."""

    def __init__(self, entities: Iterable[_Entity]) -> None:
        self._alike: dict[Hashable, list[Tokens]] = defaultdict(list)
        self.sizes: dict[str, int] = defaultdict(int)
        for words, label in dict.fromkeys(entities):
            self.sizes[label] += 1
            for look in _likenesses_of(words, label):
                self._alike[look].append(words)

    def draw(self, like: Tokens, label: str, avoid: Sequence[Tokens], rng: Random) -> Tokens | None:
        for look in _likenesses_of(like, label):
            entities = self._alike.get(look, [])
            for words in rng.sample(entities, min(len(entities), len(avoid) + 1)):
                if words not in avoid:
                    return words
        return None


class Replacements:
    """Where possible, each matches in length and capitals, and one of another type is one that the
    tagger knows alone. A type with under five unseen entities gets invented ones."""

    def __init__(
        self,
        sentences: Sequence[Sentence],
        cases: Iterable[Case],
        training: SeenEntities | None,
        rng: Random,
    ) -> None:
        """``cases`` have been probed alone, which shows the entities that the tagger knows."""
        entities = [(s.words(span), span.label) for s in sentences for span in s.spans]
        self._rng, self._training = rng, training
        self._all = _Pool(entities)
        self._known = _Pool((c.words, c.label) for c in cases if c.label and c.word_suffices)
        self._unseen = _Pool(
            entity for entity in entities if training and training.is_new(entity[0])
        )
        self._taken: set[Hashable] = {words for words, _ in entities}
        self._taken |= {word.casefold() for sentence in sentences for word in sentence.tokens}
        self._parts: dict[tuple[str, str], list[str]] = defaultdict(list)
        for words, label in dict.fromkeys(entities):
            for word in words:
                self._parts[label, shape(word)].append(word)

    def are_real(self, label: str) -> bool:
        """Whether this type's unseen entities come from the text, and are not invented."""
        return self._unseen.sizes.get(label, 0) >= _FEWEST_UNSEEN

    def for_case(self, case: Case, times: int) -> list[_Entity]:
        """Unseen entities of its type, and entities of other types, all different."""
        found: list[_Entity] = []
        others = [label for label in self._all.sizes if label != case.label]
        for _ in range(times):
            avoid = [case.words, *(words for words, _ in found)]
            if self.are_real(case.label):
                words = self._unseen.draw(case.words, case.label, avoid, self._rng)
            else:
                words = self._invent(case, avoid)
            found += [(words, case.label)] if words else []
            for label in self._rng.sample(others, len(others)):
                pool = self._known if label in self._known.sizes else self._all
                if words := pool.draw(case.words, label, avoid, self._rng):
                    found.append((words, label))
                    break
        return found

    def _invent(self, case: Case, avoid: Sequence[Tokens]) -> Tokens | None:
        """One real word's head on another's tail or, in text cut by character, one entity's."""
        for _ in range(_TRIES):
            model = self._all.draw(case.words, case.label, (), self._rng) or case.words
            if max(map(len, model)) == 1:
                other = self._all.draw(model, case.label, (model,), self._rng) or model
                words = self._splice(other, model)
            else:
                has_capitals = not "".join(model).islower()
                words = tuple(
                    word if has_capitals and word.islower() else self._new_word(word, case.label)
                    for word in model  # "of" and "van" stay
                )
            is_new = not self._training or self._training.is_new(words)
            if is_new and words not in self._taken and words not in avoid:
                return words
        return None

    def _new_word(self, word: str, label: str) -> str:
        for _ in range(_TRIES if any(map(str.isalpha, word)) else 0):
            new = self._splice(self._rng.choice(self._parts[label, shape(word)]), word)
            if new.casefold() not in self._taken:
                return new
        return word

    def _splice(self, head: _Text, tail: _Text) -> _Text:
        cut = self._rng.randint(1, max(1, len(head) - 1))
        return head[:cut] + tail[self._rng.randint(min(1, len(tail) - 1), len(tail) - 1) :]


def _likenesses_of(words: Tokens, label: str) -> list[Hashable]:
    """From the closest likeness to the loosest."""
    return [(label, len(words), "".join(words).isupper()), (label, len(words)), label]
