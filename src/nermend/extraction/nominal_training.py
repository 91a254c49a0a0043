"""Training the nominal tagger, from name labels alone or from annotated mentions too."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TypeVar

from nermend.core import Sentence
from nermend.core.annotations import Annotated
from nermend.core.text import Tokens
from nermend.extraction.heads import DETERMINERS, heads, small_words
from nermend.extraction.mention_forms import annotated_nominals, by_sentence
from nermend.extraction.nominals import Nominal, NominalTagger
from nermend.extraction.odds import Features, fit_answers, fit_preferences
from nermend.extraction.word_lists import joiner_of, read_lists
from nermend.languages import Language
from nermend.languages.roles import Role, role_of

T = TypeVar("T")

_MOST_TOKENS, _MOST_ANNOTATED_TOKENS = 60_000, 150_000
_MOST_PREFERENCES = 10_000
_FEWEST_NAMES, _PURITY = 3, 0.8
_RULINGS = {"determined": 2.0, "title": 1.0, "bare": 1.0} | {
    f"no, {reason}": -2.0
    for reason in ("a modifier", "a verb", "in a name", "a character", "ambiguous")
}


def train_nominals(
    sentences: Sequence[Sentence],
    language: Language,
    annotated: Sequence[Annotated] = (),
    *,
    seed: int = 0,
) -> NominalTagger:
    lists = read_lists(language, "heads")
    tagger = NominalTagger(
        language,
        heads(language),
        small_words(language),
        lists.get("ambiguous", ()),
        lists.get("not_a_head", ()),
        dict(_RULINGS),
        {"ruled": 2.0},
    )
    tagger = replace(tagger, heads=_apposed_heads(tagger, sentences) | tagger.heads)
    sample = sampled(sentences, [len(s.tokens) for s in sentences], _MOST_TOKENS, seed)
    tagger = _fitted(tagger, [(s.tokens, _ruled_mentions(tagger, s)) for s in sample])
    known: list[tuple[Tokens, list[Nominal]]] = []
    for text in annotated:
        if nominals := annotated_nominals(tagger, text):  # else only its names were annotated
            known += zip(text.sentences, by_sentence(text, nominals), strict=True)
    if not known:
        return tagger
    known = sampled(known, [len(tokens) for tokens, _ in known], _MOST_ANNOTATED_TOKENS, seed)
    tagger = replace(tagger, heads=tagger.heads | _annotated_heads(tagger, known))
    return _fitted(tagger, [(t, {n.end: n.start for n in found}) for t, found in known])


def sampled(items: Sequence[T], sizes: Sequence[int], most: int, seed: int) -> list[T]:
    """A random share of the items, whose sizes add up to about ``most``."""
    order = list(range(len(items)))
    random.Random(seed).shuffle(order)
    chosen = []
    for index in order:
        if most <= 0:
            break
        chosen.append(items[index])
        most -= sizes[index]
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


def _fitted(tagger: NominalTagger, known: list[tuple[Tokens, dict[int, int]]]) -> NominalTagger:
    answers: list[tuple[Features, bool]] = []
    preferences: list[tuple[Features, Features]] = []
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
        mention_weights=fit_answers(answers, tagger.mention_weights, 0.5),
        start_weights=fit_preferences(preferences, tagger.start_weights, 0.5),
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
        if role is not Role.OTHER and count >= max(_FEWEST_NAMES, _PURITY * len(seen[word]))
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
