import random

import numpy as np
import pytest

from helpers import document
from nermend.core import Document, Sentence
from nermend.extraction.coreference import Rule, name_links
from nermend.extraction.lexicon import build_lexicon
from nermend.extraction.token_table import (
    MARGIN,
    EntityColumns,
    PhraseIndex,
    TokenTable,
    WordLists,
    lower_case_words,
    vary_boundaries,
)
from nermend.languages import Language, language_of, word_classes
from nermend.languages.shapes import sentence_case
from nermend.learning.features import hash_texts, hash_word


def table(text, language=Language.OTHER):
    tokens = TokenTable([text], WordLists(word_classes(language), lower_case_words(())))
    numbers = {"PER": 0, "ORG": 1, "LOC": 2}
    return tokens, EntityColumns.of(tokens, (each.spans for each in text.sentences), numbers)


@pytest.mark.parametrize(
    ("name", "other", "rules"),
    [
        ("Finch", "Ada Finch", {Rule.ENDS_WITH_IT}),
        ("Ada Finch", "FINCH", {Rule.ITS_END}),
        ("Kestrel", "Kestrel Line", {Rule.STARTS_WITH_IT}),
        ("H.T.", "Harbour Trust", {Rule.ITS_LONG_FORM}),
        ("Bank of Tonga", "BT", {Rule.ITS_ACRONYM}),
        ("Ada Finch", "Tom Finch", {Rule.SAME_LAST_WORD}),
        ("Ada", "Tom Finch", set()),
    ],
)
def test_links_between_mentions(name, other, rules):
    sought, offered = (
        name_links(tuple(name.split())).sought,
        name_links(tuple(other.split())).offered,
    )
    assert {rule for rule, _ in set(sought) & set(offered)} == rules


def test_lexicon_counts_names_and_their_plain_uses():
    lines = "[PER May] may go in May", "Dr [PER Ada May] met [ORG May]"
    lexicon = build_lexicon(*table(document(*lines)), 2, np.array([True, True]))
    for name, key, counts in (
        ("written", "May", [1, 1, 1]),
        ("caseless", "may", [1, 1, 2]),
        ("before", "dr", [1, 0, 0]),
    ):
        assert lexicon.look_up(name, hash_texts([key])).tolist() == [counts]


@pytest.mark.parametrize("seed", range(10))
def test_a_table_of_tokens_equals_reading_each_sentence(seed):
    rng = random.Random(seed)
    lines = [rng.choices(["a", "A", "Bb", "BB", "1"], k=rng.randrange(6)) for _ in range(12)]
    text, _ = table(Document(tuple(map(Sentence, lines))))
    assert text.cases[text.starts].tolist() == [hash_word(sentence_case(x)) for x in lines]

    every = [
        (first + a, first + b)
        for first, line in zip(text.starts, lines, strict=True)
        for a in range(len(line))
        for b in range(a + 1, len(line) + 1)
    ]
    sought = rng.sample(every, 4)
    strings = {" ".join(text.tokens[a:b]).lower() for a, b in sought}
    found = PhraseIndex.of(text, *np.array(sought).T).find(text)
    wanted = [(a, b) for a, b in every if " ".join(text.tokens[a:b]).lower() in strings]
    assert list(zip(*found[:2], strict=True)) == wanted


def test_names_are_cut_stretched_and_joined():
    text, entities = table(document("the [ORG Royal Bank] of [LOC Tonga] said so today"))
    texts = {
        " ".join(text.tokens[a:b]) for a, b in zip(*vary_boundaries(text, entities), strict=True)
    }
    assert {"Royal", "Bank", "the Royal Bank", "Bank of", "Royal Bank of Tonga"} <= texts
    assert not any("today" in text for text in texts)


@pytest.mark.parametrize(
    ("text", "language", "at", "word_class"),
    [
        ("Dr. Finch saw New Zealand", Language.ENGLISH, 3, "country+"),
        ("他 在 新 西 兰", Language.CHINESE, 2, "country+"),
        ("他 在 新西兰", Language.CHINESE, 2, "country"),
    ],
)
def test_word_lists_match_in_any_tokenisation(text, language, at, word_class):
    assert language_of([document(text)]) is language
    opens, closes = table(document(text), language)[0].classes
    assert hash_word(word_class) in opens[at + MARGIN].tolist()
    assert hash_word(word_class) in closes[-1 - MARGIN].tolist()
