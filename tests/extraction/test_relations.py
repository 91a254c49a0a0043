import random
from functools import cache

import msgspec
import pytest

from nermend.core.annotations import AnnotatedDocument, Mention, Relation
from nermend.core.phrases import fold_case
from nermend.demo import parse_marked_sentence
from nermend.extraction.relations import (
    CONTEXT_WEIGHT,
    LEAST_SIMILARITY,
    NeighbourIndex,
    RelationExample,
    RelationTagger,
    link_features,
    mention_pairs,
    similarity,
    train_relations,
)
from nermend.extraction.slots import Argument, Slot
from nermend.languages import Language
from nermend.languages.roles import Role, role_of

EN, ZH, OTHER = Language


@cache
def seeded(language):
    return train_relations([], language)


def read(line):
    """The type ? is in doubt."""
    sentence = parse_marked_sentence(line.replace("[?", "[DOUBT"))
    roles = {s.label: None if s.label == "DOUBT" else role_of(s.label) for s in sentence.spans}
    return fold_case(sentence.tokens), [
        Argument(s.start, s.end, roles[s.label]) for s in sentence.spans
    ]


def slot(tagger, line):
    lower, arguments = read(line)
    return tagger.slots(lower, *sorted(arguments, key=lambda argument: argument.role is not None))


def annotated(line, label=None):
    sentence = parse_marked_sentence(line)
    mentions = tuple(Mention(0, s.start, s.end, s.label) for s in sentence.spans)
    relations = (Relation(label, mentions[1], mentions[0]),) if label else ()
    return AnnotatedDocument((sentence.tokens,), mentions, relations)


@pytest.mark.parametrize(
    ("language", "line", "frame", "role"),
    [
        (EN, "[? Ada Finch] , the former chairman of [ORG Norvik]", "employment", "first"),
        (EN, "[PER Ada Finch] , CHAIRMAN OF [? NORVIK]", "employment", "second"),
        (EN, "[? Norvik] spokeswoman [PER Ada Finch]", "employment", "second"),
        (EN, "[PER Ada] 's brother , [? Tom]", "family", "second"),
        (EN, "the [PER mayor] of [? Tarn]", "leadership", "second"),
        (EN, "the [PER mayor] [? Finch]", "apposition", "first"),
        (ZH, "[LOC 法 国] 前 总 统 [? 杜 朗]", "leadership", "first"),
        (ZH, "[LOC 法国] 前 总统 [? 杜朗]", "leadership", "first"),
        (ZH, "[? 法 国] [PER 总 统] 说", "leadership", "second"),
        (ZH, "[? 李 梅] 与 [PER 王 刚] 结 婚", "family", "first"),
        (ZH, "[? 李 梅] 与 [PER 王 刚] 吃 饭", "peers", "first"),
    ],
)
def test_seeds_give_a_slot_without_the_names_type(language, line, frame, role):
    assert slot(seeded(language), line)[:2] == (frame, role)


@pytest.mark.parametrize(
    ("language", "line"),
    [
        (EN, "[? Ada] Finch , chairman of [ORG Norvik]"),
        (ZH, "[LOC 法 国] 总 统 杜 [? 朗]"),
        (ZH, "[LOC 法 国] 总 [? 统 杜 朗]"),
        (EN, "[? Ada] said that [PER Tom] left"),
        (OTHER, "[? Ada Finch] , chairman of [ORG Norvik]"),
    ],
)
def test_wrong_boundaries_and_unrelated_pairs_give_none(language, line):
    assert slot(seeded(language), line) is None


def test_only_an_exact_link_is_definite():
    exact = slot(seeded(EN), "[? Ada] , chairman of [ORG Norvik]")
    assert exact == Slot("employment", "first", ", chairman of", True)
    near = slot(seeded(EN), "[? Ada] , embattled chairman of [ORG Norvik]")
    assert (near.frame, near.definite) == ("employment", False)


def test_relations_give_their_arguments_in_the_relations_order():
    lower, arguments = read("[ORG Norvik] chairman [PER Ada] was born in [LOC Tarn]")
    assert seeded(EN).relations(lower, arguments[::-1]) == [("employment", 1, 2), ("origin", 1, 0)]


def test_links_are_learnt_from_names_only_if_they_select_types():
    lines = ["[gene a] hemmt [drug b]"]
    lines += [f"[{x} a] neben [{y} b]" for x in ("gene", "drug") for y in ("gene", "drug")]
    tagger = train_relations([parse_marked_sentence(line) for line in lines * 6], OTHER)
    assert slot(tagger, "[? x] hemmt [drug y]") == Slot("link.hemmt", "first", "hemmt", True)
    assert slot(tagger, "[? x] neben [drug y]") is None


def test_annotation_adds_relations_and_says_where_there_are_none():
    line = "[PER Ada] , who tutors [PER Tom] , met [PER Eve]"
    tagger = train_relations([], EN, [annotated(line, "Pupil")] * 3)
    lower, arguments = read("[PER Jo] , who still tutors [PER Al] , met [PER Bo]")
    assert seeded(EN).relations(lower, arguments) == []
    assert tagger.relations(lower, arguments) == [("Pupil", 1, 0)]
    assert slot(tagger, "[PER Jo] , who tutors [? Al]")[:2] == ("Pupil", "first")
    assert slot(tagger, "[? Ada] , chairman of [ORG Norvik]").frame == "employment"


def test_both_indexes_agree_with_a_scan():
    rng, roles = random.Random(0), (Role.PERSON, Role.PLACE)

    def draw():
        link = tuple(rng.choices(("a", "b", "c", "$d"), k=rng.randint(0, 5)))
        return link, tuple(rng.sample("wxyz", 2)), rng.choice(roles), rng.choice(roles)

    memory = NeighbourIndex(
        tuple(RelationExample(*draw(), str(n), False) for n in range(400)), 4, strict=False
    )
    for _ in range(60):
        link, around, _, right = draw()
        scanned = {"nearest": {}, "anchored": {}}
        for e in (e for e in memory.examples if e.right is right):
            alike = similarity(link_features(link), link_features(e.link))
            score = scanned["nearest"][e] = alike + CONTEXT_WEIGHT * len({*around} & {*e.around})
            if alike >= LEAST_SIMILARITY and (e.link[:1], e.link[-1:]) == (link[:1], link[-1:]):
                scanned["anchored"][e] = score
        for search, scores in scanned.items():
            least = min(sorted(scores.values())[-4:], default=0)
            found = {e: score for score, e in getattr(memory, search)(link, around, None, right)}
            assert found == {e: score for e, score in scores.items() if score >= least}


def test_a_long_list_of_names_has_few_pairs_for_each():
    arguments = [Argument(2 * n, 2 * n + 1, Role.PLACE) for n in range(3000)]
    assert 3000 < sum(1 for _ in mention_pairs(arguments)) < 7 * 3000


@pytest.mark.parametrize("language", Language)
def test_a_stored_tagger_is_the_same_even_after_use(language):
    tagger = train_relations([], language, [annotated("[PER 甲] 教 [PER 乙]", "Pupil")])
    answer = slot(tagger, "[PER 丙] 教 [? 丁]")
    stored = msgspec.json.decode(msgspec.json.encode(tagger), type=RelationTagger)
    assert stored == tagger
    assert slot(stored, "[PER 丙] 教 [? 丁]") == answer == Slot("Pupil", "first", "教", True)
