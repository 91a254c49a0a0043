import pytest

from helpers import document
from nermend.extraction.coreference import Rule, links
from nermend.extraction.extents import resized
from nermend.extraction.lexicon import NO_NAME, build_lexicon
from nermend.extraction.parse import MARGIN, parse
from nermend.languages import Language, language_of, word_classes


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
    sought, offered = links(tuple(name.split())).sought, links(tuple(other.split())).offered
    assert {rule for rule, _ in set(sought) & set(offered)} == rules


def test_lexicon_counts_names_and_their_plain_uses():
    lines = "[PER May] may go in May", "Dr [PER Ada May] met [ORG May]"
    lexicon = build_lexicon(document(*lines).sentences)
    assert lexicon.written(["May"]) == {"PER": 1, "ORG": 1, NO_NAME: 1}
    assert lexicon.in_any_case(["MAY"]) == {"PER": 1, "ORG": 1, NO_NAME: 2}
    assert lexicon.places["before"]["dr"] == {"PER": 1}


def test_names_are_cut_stretched_and_joined():
    (sentence,) = document("the [ORG Royal Bank] of [LOC Tonga] said so today").sentences
    texts = {" ".join(sentence.tokens[start:end]) for start, end in resized(sentence)}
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
    (parsed,) = parse(document(text), word_classes(language))
    assert word_class in parsed.opens[at + MARGIN]
    assert word_class in parsed.closes[-1 - MARGIN]
