"""The tagger of nominal mentions, such as 'the company', and its training."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import pairwise
from typing import NamedTuple, TypeVar

from nermend.core import Sentence
from nermend.core.annotations import AnnotatedDocument, Form, Mention
from nermend.core.documents import Tokens
from nermend.core.phrases import Memo, PhraseMatcher
from nermend.extraction.maxent import (
    FeatureNames,
    WeightTable,
    fit_answers,
    fit_preferences,
    sum_weights,
)
from nermend.languages import DETERMINERS, Language, head_nouns, joiner_of, read_lists, small_words
from nermend.languages.roles import Role, role_of

_LONGEST_MODIFIER = 6
_BREAKS = frozenset(("edge", "mark", "function_word", "before_verb", "copula", "speech_verb"))
_MODIFIERS = frozenset(("modifier", "nationality", "number_word", "digit", "capital", "head"))

_T = TypeVar("_T")
_MOST_TOKENS, _MOST_ANNOTATED_TOKENS = 60_000, 150_000
_MOST_PREFERENCES = 10_000
_FEWEST_ENTITIES, _PURITY = 3, 0.8
_RULINGS = {"determined": 2.0, "title": 1.0, "bare": 1.0} | {
    f"no, {reason}": -2.0
    for reason in ("a modifier", "a verb", "in a name", "a character", "ambiguous")
}


class Nominal(NamedTuple):
    """``tokens[start:end]``, which ends in its head, ``tokens[head_start:end]``."""

    start: int
    end: int
    head_start: int
    role: Role


class Head(NamedTuple):
    start: int
    end: int
    word: str


class Scan(NamedTuple):
    """A sentence. Both lists end in one blank, which also serves as item -1."""

    lower: list[str]
    classes: list[str]
    heads: list[Head]


@dataclass(frozen=True)
class NominalTagger:
    language: Language
    heads: dict[str, Role]
    small_words: dict[str, str]
    ambiguous: tuple[str, ...]
    not_heads: tuple[str, ...]
    """Longer words in which a head is no head."""
    mention_weights: WeightTable
    start_weights: WeightTable

    def find(self, tokens: Sequence[str]) -> list[Nominal]:
        """The nominal mentions of a sentence, in order and not overlapping."""
        scan, found, floor = self.scan(tokens), [], 0
        for head in scan.heads:
            if sum_weights(self.mention_weights, self.mention_features(scan, head)) > 0:
                starts = self.start_features(scan, head, floor)
                start = max(starts, key=lambda at: sum_weights(self.start_weights, starts[at]))
                found.append(Nominal(start, head.end, head.start, self.heads[head.word]))
                floor = head.end
        return found

    def scan(self, tokens: Sequence[str]) -> Scan:
        """Class each token, and list the heads."""
        lower = [*map(str.casefold, tokens), ""]
        classes = [*map(self._classes.__getitem__, tokens), "edge"]
        found: list[Head] = []
        for end, (start, text) in sorted(self._entries(lower).items()):
            if end - start > 1 and text in self.small_words:
                classes[start:end] = [self.small_words[text]] + ["inside"] * (end - start - 1)
            while found and found[-1].start >= start:
                found.pop()
            if found and found[-1].end > start:  # as 人大 in 工人大会: the earlier word stands
                continue
            found.append(Head(start, end, text))
        found = [head for head in found if head.word in self.heads]
        for head in found:
            if classes[head.start] != "capital":
                classes[head.start : head.end] = ["head"] * (head.end - head.start)
        return Scan(lower, classes, found)

    def ruling(self, scan: Scan, head: Head) -> str:
        """What the rules make of a head. Those that start with "no" deny that it is one."""
        classes = scan.classes
        before, after = classes[head.start - 1], classes[head.end]
        chinese = self.language is Language.CHINESE
        if after == "head" and (not chinese or len(scan.lower[head.end]) > 1):
            return "no, a modifier"
        if before == "before_verb":
            return "no, a verb"
        if classes[head.start] == "capital" and head.start:
            is_title = after == "capital" and self.heads[head.word] is Role.PERSON
            return "title" if is_title else "no, in a name"
        at = head.start - 1
        while at > 0 and head.start - at < 4 and classes[at] in ("inside", "modifier"):
            at -= 1
        determined = classes[at] in DETERMINERS
        if chinese and len(head.word) == 1:
            return "determined" if determined and at >= head.start - 2 else "no, a character"
        if determined:
            return "determined"
        if head.word in self._ambiguous and after != "capital":
            return "no, ambiguous"
        return "bare"

    def mention_features(self, scan: Scan, head: Head) -> list[str]:
        lower, classes, _ = scan
        start, end, word = head
        role, ruling = self.heads[word], self.ruling(scan, head)
        return [
            ruling,
            f"head {word}",
            f"role {role} {ruling}",
            f"before {lower[start - 1]}",
            f"after {lower[end]}",
            f"left {classes[start - 1]} {classes[start]} {role}",
            f"right {classes[end]} {classes[start]} {role}",
        ]

    def ruled_start(self, scan: Scan, head: Head, floor: int) -> int:
        """The nearest determiner, or else the first of the plain modifiers."""
        classes, start = scan.classes, head.start
        for at in range(start - 1, max(floor, start - _LONGEST_MODIFIER) - 1, -1):
            if classes[at] in DETERMINERS:
                return at + (scan.lower[at] == "'s")
            if classes[at] in _BREAKS or classes[start] == "number_word" != classes[at]:
                break
            if classes[at] in _MODIFIERS and all(c == "inside" for c in classes[at + 1 : start]):
                start = at
        return start

    def start_features(self, scan: Scan, head: Head, floor: int) -> dict[int, list[str]]:
        """The features of each start from the head leftwards, none before ``floor``."""
        lower, classes, _ = scan
        ruled, found = self.ruled_start(scan, head, floor), {}
        for at in range(head.start, max(floor, head.start - _LONGEST_MODIFIER) - 1, -1):
            kind, length = classes[at], head.start - at
            if length and (kind == "mark" or (kind in _BREAKS and lower[at] != "的")):
                break
            found[at] = [
                "ruled" if at == ruled else "short" if at > ruled else "long",
                f"length {length}",
                f"first {lower[at]}" if length else "bare",
                f"before {lower[at - 1]}",
                f"edge {classes[at - 1]} {kind}",
            ]
            if length and kind in DETERMINERS:
                break
        return found

    @cached_property
    def _classes(self) -> Memo[str, str]:
        return Memo(self._class)

    @cached_property
    def _ambiguous(self) -> frozenset[str]:
        return frozenset(self.ambiguous)

    @cached_property
    def _finder(self) -> PhraseMatcher:
        entries = [*self.heads, *self.not_heads]
        if self.language is Language.CHINESE:
            entries += [word for word in self.small_words if len(word) > 1]
        return PhraseMatcher(entries, joiner_of(self.language))

    def _entries(self, lower: list[str]) -> dict[int, tuple[int, str]]:
        """The start and text of the longest entry at each end."""
        join, starts = joiner_of(self.language).join, self._finder.find_by_end(lower)
        found = {end: (start, join(lower[start:end])) for end, start in starts.items()}
        if self.language is Language.CHINESE and len("".join(lower)) >= len(lower):
            for end, word in enumerate(lower, start=1):  # a word such as 石油公司 ends in its head
                for text in (word[-3:], word[-2:]):
                    if text[1:] and text in self.heads:
                        found.setdefault(end, (end - 1, text))
        return found

    def _class(self, word: str) -> str:
        listed = self.small_words.get(word.casefold())
        if word[:1].isupper() and not word.isupper() and listed in (None, "modifier"):
            return "capital"
        if listed:
            return listed
        if word[:1].isdigit():
            return "digit"
        return "word" if any(map(str.isalpha, word)) else "mark"


def mentions_of(tagger: NominalTagger, text: AnnotatedDocument, form: Form) -> list[Mention]:
    """The mentions of one form, as annotated or else as their words suggest."""
    every = dict.fromkeys((*text.mentions, *(m for chain in text.chains for m in chain)))
    return [m for m in every if _guess_form(tagger, m, text.sentences[m.sentence]) is form]


def annotated_nominals(tagger: NominalTagger, text: AnnotatedDocument) -> dict[Mention, Nominal]:
    """Each nominal mention, cut after its head."""
    found, joiner = {}, joiner_of(tagger.language)
    for mention in mentions_of(tagger, text, Form.NOMINAL):
        tokens = text.sentences[mention.sentence]
        end = _head_end(tagger, mention, tokens)
        starts = range(max(mention.start, end - 4), end)
        listed = (at for at in starts if joiner.join(tokens[at:end]).casefold() in tagger.heads)
        width = 2 if not joiner and len(tokens[end - 1]) == 1 else 1
        head = next(listed, max(mention.start, end - width))
        found[mention] = Nominal(mention.start, end, head, role_of(mention.label))
    return found


def group_by_sentence(
    text: AnnotatedDocument, nominals: dict[Mention, Nominal]
) -> list[list[Nominal]]:
    found: list[list[Nominal]] = [[] for _ in text.sentences]
    for mention, nominal in nominals.items():
        found[mention.sentence].append(nominal)
    return [sorted(own) for own in found]


def _guess_form(tagger: NominalTagger, mention: Mention, tokens: Tokens) -> Form:
    if mention.form is not Form.UNKNOWN:
        return mention.form
    if "".join(tokens[mention.start : mention.end]).casefold() in _head_list(
        tagger.language, "pronoun"
    ):
        return Form.PRONOUN
    words = tokens[mention.start : _head_end(tagger, mention, tokens)]
    if tagger.language is Language.CHINESE:
        classes = tagger.scan(words).classes[:-1]
        common = "的" in words or (classes[-1:] == ["head"] and classes[0] != "word")
        return Form.NOMINAL if common else Form.NAME
    if not any(map(str.isalpha, words[-1])):
        return Form.UNKNOWN
    is_head = len(words) == 1 and words[0].casefold() in tagger.heads  # as in "Judge" Finch
    return Form.NOMINAL if words[-1].islower() or is_head else Form.NAME


def _head_end(tagger: NominalTagger, mention: Mention, tokens: Tokens) -> int:
    if mention.head and mention.start < mention.head[1] <= mention.end:
        return mention.head[1]
    later = range(mention.start + 1, mention.end)
    if later and tagger.small_words.get(tokens[mention.end - 1]) == "localiser":
        return mention.end - 1
    openers = _head_list(tagger.language, "after_head")
    return next((at for at in later if tokens[at] in openers or tokens[at] == ","), mention.end)


@cache
def _head_list(language: Language, name: str) -> frozenset[str]:
    return frozenset(read_lists(language, "heads").get(name, ()))


def train_nominals(
    sentences: Sequence[Sentence],
    language: Language,
    annotated: Sequence[AnnotatedDocument] = (),
    *,
    seed: int = 0,
) -> NominalTagger:
    lists = read_lists(language, "heads")
    tagger = NominalTagger(
        language,
        head_nouns(language),
        small_words(language),
        lists.get("ambiguous", ()),
        lists.get("not_a_head", ()),
        dict(_RULINGS),
        {"ruled": 2.0},
    )
    tagger = replace(tagger, heads=_apposed_heads(tagger, sentences) | tagger.heads)
    sample = sample_by_size(sentences, lambda each: len(each.tokens), _MOST_TOKENS, seed)
    tagger = _fit_tagger(tagger, [(s.tokens, _ruled_mentions(tagger, s)) for s in sample])
    known: list[tuple[Tokens, list[Nominal]]] = []
    for text in annotated:
        if nominals := annotated_nominals(tagger, text):  # else only its names were annotated
            known += zip(text.sentences, group_by_sentence(text, nominals), strict=True)
    if not known:
        return tagger
    known = sample_by_size(known, lambda each: len(each[0]), _MOST_ANNOTATED_TOKENS, seed)
    tagger = replace(tagger, heads=tagger.heads | _annotated_heads(tagger, known))
    return _fit_tagger(tagger, [(t, {n.end: n.start for n in found}) for t, found in known])


def sample_by_size(
    items: Sequence[_T], size_of: Callable[[_T], int], most: int, seed: int
) -> list[_T]:
    """A random share of the items, whose sizes add up to about ``most``."""
    shuffled, chosen = list(items), []
    random.Random(seed).shuffle(shuffled)
    for item in shuffled:
        if most <= 0:
            break
        chosen.append(item)
        most -= size_of(item)
    return chosen


def _ruled_mentions(tagger: NominalTagger, sentence: Sentence) -> dict[int, int]:
    """The start for each end of the mentions that the rules find and the names allow."""
    scan, cover, found, floor = tagger.scan(sentence.tokens), sentence.cover(), {}, 0
    for head in scan.heads:
        if not any(cover[head.start : head.end]) and tagger.ruling(scan, head)[:2] != "no":
            start = tagger.ruled_start(scan, head, floor)
            if (name := cover[start]) and name.start < start:
                start = name.end
            found[head.end], floor = start, head.end
    return found


def _fit_tagger(tagger: NominalTagger, known: list[tuple[Tokens, dict[int, int]]]) -> NominalTagger:
    answers: list[tuple[FeatureNames, bool]] = []
    preferences: list[tuple[FeatureNames, FeatureNames]] = []
    for tokens, starts in known:
        scan, floor = tagger.scan(tokens), 0
        for head in scan.heads:
            answers.append((tagger.mention_features(scan, head), head.end in starts))
            if head.end in starts and len(preferences) < _MOST_PREFERENCES:
                rivals = tagger.start_features(scan, head, floor)
                if best := rivals.pop(starts[head.end], None):
                    preferences += [(best, rival) for rival in rivals.values()]
                floor = head.end
    return replace(
        tagger,
        mention_weights=fit_answers(answers, tagger.mention_weights),
        start_weights=fit_preferences(preferences, tagger.start_weights),
    )


def _annotated_heads(
    tagger: NominalTagger, known: list[tuple[Tokens, list[Nominal]]]
) -> dict[str, Role]:
    votes: dict[str, Counter[Role]] = defaultdict(Counter)
    for tokens, nominals in known:
        for nominal in nominals:
            head = joiner_of(tagger.language).join(tokens[nominal.head_start : nominal.end])
            votes[head.casefold()][nominal.role] += 1
    best = {word: roles.most_common(1)[0] for word, roles in votes.items()}
    # OTHER may only mean that the label is missing or unfamiliar, so it overrules nothing.
    return {
        word: role
        for word, (role, count) in best.items()
        if word.strip() and word not in tagger.small_words
        if word not in tagger.heads or (role is not Role.OTHER and count > 1)
    }


def _apposed_heads(tagger: NominalTagger, sentences: Sequence[Sentence]) -> dict[str, Role]:
    """Words that stand in apposition to several names, nearly all of one role."""
    seen: dict[str, dict[Tokens, Role]] = defaultdict(dict)
    frames = _chinese_frames if tagger.language is Language.CHINESE else _spaced_frames
    for sentence in sentences:
        for word, index in frames(tagger, sentence):
            if word.isalpha() and word not in tagger.small_words:
                span = sentence.spans[index]
                seen[word][sentence.words(span)] = role_of(span.label)
    best = {word: Counter(names.values()).most_common(1)[0] for word, names in seen.items()}
    return {
        word: role
        for word, (role, count) in best.items()
        if role is not Role.OTHER and count >= max(_FEWEST_ENTITIES, _PURITY * len(seen[word]))
    }


def _spaced_frames(tagger: NominalTagger, sentence: Sentence) -> Iterator[tuple[str, int]]:
    """As in "the Danish oarsman Ole Berg" and "Acme , a small smelter in Ohio"."""
    tokens, small = sentence.tokens, tagger.small_words
    for index, span in enumerate(sentence.spans):
        if span.start > 1 and role_of(span.label) is Role.PERSON:
            opener, word = tokens[span.start - 2 : span.start]
            kind = small.get(opener.casefold())
            if word.islower() and kind in (*DETERMINERS, "nationality", "modifier"):
                yield word, index
        after = tokens[span.end : span.end + 7]
        if len(after) > 3 and after[0] == "," and (not small or small.get(after[1]) in DETERMINERS):
            for word, following in pairwise(after[2:]):
                if following in ",." or small.get(following) == "function_word":
                    if word.islower() and not (small and word.endswith(("ed", "ing"))):
                        yield word, index
                    break


def _chinese_frames(tagger: NominalTagger, sentence: Sentence) -> Iterator[tuple[str, int]]:
    """A post between an organisation and a person, as in 某某公司技师张三."""
    for index, (left, right) in enumerate(pairwise(sentence.spans), start=1):
        roles = role_of(left.label), role_of(right.label)
        if roles == (Role.ORGANISATION, Role.PERSON) and right.start - left.end <= 4:
            word = "".join(sentence.tokens[left.end : right.start])
            plain = not any(tagger.small_words.get(c) == "function_word" for c in word)
            if len(word) > 1 and plain and word[-2:] not in tagger.heads:
                yield word, index
