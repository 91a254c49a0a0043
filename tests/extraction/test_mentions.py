"""Nominal mentions, coreference and clusters."""

import random
from functools import cache

import msgspec
import pytest

from helpers import document
from nermend.core.annotations import AnnotatedDocument, Form, Mention
from nermend.extraction.clusters import clusters
from nermend.extraction.coreference import Resolver, Rule, train_resolver
from nermend.extraction.nominals import NominalTagger, train_nominals
from nermend.languages import Language
from nermend.languages.roles import Role

EN, ZH, OTHER = Language


@cache
def untrained(language):
    tagger = train_nominals([], language)
    return tagger, train_resolver([], tagger)


def phrases(tagger, tokens):
    return [(" ".join(tokens[n.start : n.end]), n.role) for n in tagger.find(tokens)]


def chains(language, *lines):
    (tagger, resolver), text = untrained(language), document(*lines).sentences
    tokens = [sentence.tokens for sentence in text]
    names = [Mention(at, n.start, n.end, n.label) for at, s in enumerate(text) for n in s.spans]
    found = resolver.chains(tokens, names, [tagger.find(sentence) for sentence in tokens])
    joiner = "" if language is ZH else " "
    return [[joiner.join(tokens[m.sentence][m.start : m.end]) for m in chain] for chain in found]


def test_english_nominals():
    tokens = ("The", "old", "company", "will", "coach", "two", "bank", "managers", ".")
    assert phrases(untrained(EN)[0], tokens) == [
        ("The old company", Role.ORGANISATION),
        ("two bank managers", Role.PERSON),
    ]


def test_chinese_nominals_as_characters_and_as_words():
    tagger = untrained(ZH)[0]
    assert phrases(tagger, tuple("这家公司在该市的市场用人民币")) == [
        ("这 家 公 司", Role.ORGANISATION),
        ("该 市", Role.PLACE),
    ]
    assert phrases(tagger, ("这家", "石油公司", "倒闭")) == [("这家 石油公司", Role.ORGANISATION)]


def test_the_table_grows_from_appositions():
    text = document(*(f"[PER {name}] , a young oarsman , won" for name in ("Ada", "Bo", "Cy")))
    assert "oarsman" not in untrained(EN)[0].heads
    tagger = train_nominals(text.sentences, EN)
    assert phrases(tagger, ("the", "oarsman", "won")) == [("the oarsman", Role.PERSON)]


def test_annotation_teaches_heads_and_extents():
    tokens = ("the", "smelter", "paid", "the", "lawyer")
    marked = Mention(0, 1, 2, "ORG"), Mention(0, 4, 5, "PER")
    tagger = train_nominals([], EN, [AnnotatedDocument((tokens,), marked)] * 20)
    assert phrases(untrained(EN)[0], tokens) == [("the lawyer", Role.PERSON)]
    assert phrases(tagger, tokens) == [("smelter", Role.ORGANISATION), ("lawyer", Role.PERSON)]


def test_english_chains():
    assert chains(
        EN,
        "[ORG Zenith Savings Bank] hired lawyer [PER Ada Finch] and [PER Tom Finch] .",
        "The bank , or [ORG ZSB] , thanked [PER Ada] .",
    ) == [["Zenith Savings Bank", "The bank", "ZSB"], ["lawyer", "Ada Finch", "Ada"]]


def test_chinese_chains():
    assert chains(
        ZH, "[ORG 北 京 大 学] 欢 迎 校 友 。", "这 所 大 学 又 称 [ORG 北 大] ， 在 [LOC 北 京] 。"
    ) == [["北京大学", "这所大学", "北大"]]


def test_name_labels_teach_which_neighbours_corefer():
    text = document(*["[PER 王 明] 同 志 到 了", "[LOC 法 国] 总 统 到 了"] * 30)
    tagger = untrained(ZH)[0]
    resolver = train_resolver([text], tagger)

    def belief(words):
        links = resolver.nominal_links([tuple(words)], [tagger.find(tuple(words))], 0, 0, 2)
        return sum(link.probability for link in links if link.kind == "apposition")

    assert belief("某某同志来") > 0.5 > belief("某某总统来")


def test_annotated_chains_change_the_resolver():
    sentences = ("Ada", "Finch", "left"), ("the", "lawyer", "saw", "Miss", "Finch")
    chain = Mention(0, 0, 2), Mention(1, 0, 2), Mention(1, 3, 5)
    tagger, plain = untrained(EN)
    taught = train_resolver([], tagger, [AnnotatedDocument(sentences, chain, chains=(chain,))] * 30)
    pair = Rule.SAME_LAST_WORD, ("Miss", "Finch"), ("Ada", "Finch")
    assert plain.names.chance(*pair) < 0.5 < taught.names.chance(*pair)
    query = sentences, [tagger.find(tokens) for tokens in sentences], 0, 0, 2
    (before,), (after,) = plain.nominal_links(*query), taught.nominal_links(*query)
    assert before.probability < 0.5 < after.probability
    assert (after.kind, after.role, *after[3:]) == ("nominal", Role.PERSON, 1, 0, 2)


@pytest.mark.parametrize("language", Language)
def test_storage_and_odd_input(language):
    text = document("[PER Ada] , a lawyer , met [PER Ada Finch]", "该 公 司 [ORG 北 大] .")
    tagger = train_nominals(text.sentences, language)
    resolver = train_resolver([text], tagger)
    assert msgspec.json.decode(msgspec.json.encode(tagger), type=NominalTagger) == tagger
    assert msgspec.json.decode(msgspec.json.encode(resolver), type=Resolver) == resolver
    assert tagger.find(()) == tagger.find(("", ",")) == resolver.chains([], [], []) == []
    tokens = ("the", "lawyer", "Ada", ",") * 1000
    names = [Mention(0, at, at + 1, form=Form.NAME) for at in range(2, len(tokens), 4)]
    (chain,) = resolver.chains([tokens], names, [tagger.find(tokens)])
    assert set(names) <= set(chain)


def stories(alphabet, count, copies):
    """Texts that draw on common words and on a few of their story's own."""
    rng = random.Random(0)
    words = ["".join(rng.choices(alphabet, k=4)) for _ in range(30 + 8 * count)]
    own = [words[30 + 8 * story :][:8] for story in range(count)] * copies
    return [[tuple(rng.choices(words[:30], k=30) + rng.choices(topic, k=20))] for topic in own]


@pytest.mark.parametrize("alphabet", ["abcdefghijklmnop", [chr(0x4E00 + n) for n in range(500)]])
def test_clusters_gather_stories_up_to_a_size(alphabet):
    assert clusters(stories(alphabet, 20, 3)) == list(range(20)) * 3
    numbers = clusters(stories(alphabet, 20, 6), largest=4)
    assert max(map(numbers.count, numbers)) == 4


def test_clusters_of_nothing():
    assert clusters([]) == []
    assert clusters([[], [()], [(".",)], [("word",)]]) == [0, 1, 2, 3]
    assert clusters([[("中",)], [("文",)]]) == [0, 1]
