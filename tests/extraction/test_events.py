import os
import subprocess
import sys
from functools import cache

import msgspec
import pytest

from nermend.core.annotations import AnnotatedDocument, Event, Mention
from nermend.core.phrases import fold_case
from nermend.demo import parse_marked_sentence
from nermend.extraction.events import EventPatterns, train_events
from nermend.extraction.slots import Argument, Slot
from nermend.languages import Language
from nermend.languages.roles import Role, role_of

EN, ZH, OTHER = Language


@cache
def seeded(language):
    return train_events([], language)


def slots(patterns, line):
    sentence = parse_marked_sentence(line)
    lower, (span,) = fold_case(sentence.tokens), sentence.spans
    return patterns.slots(lower, patterns.triggers(lower), span.start, span.end)


def events(patterns, line):
    sentence = parse_marked_sentence(line)
    arguments = [Argument(s.start, s.end, role_of(s.label)) for s in sentence.spans]
    found = patterns.events(fold_case(sentence.tokens), arguments)
    return [(trigger.frame, dict(filled)) for trigger, filled in found]


def annotated(line, label):
    """The second token is the trigger, and the names around it are its arguments."""
    sentence = parse_marked_sentence(line)
    mentions = tuple(Mention(0, s.start, s.end, s.label) for s in sentence.spans)
    event = Event(Mention(0, 1, 2, label), tuple(zip(("Agent", "Target"), mentions, strict=True)))
    return AnnotatedDocument((sentence.tokens,), mentions, events=(event,))


@pytest.mark.parametrize(
    ("language", "line", "frame", "role", "kind"),
    [
        (EN, "[X Ada Finch] has resigned", "personnel.end", "person", Role.PERSON),
        (EN, "[X FINCH] STEPS DOWN", "personnel.end", "person", Role.PERSON),
        (EN, "she was born in [X Tarn]", "life.born", "place", Role.PLACE),
        (EN, "[X Tarn] was attacked", "conflict.attack", "target", Role.PLACE),
        (EN, "[X Tarn] was attacking", "conflict.attack", "attacker", Role.PLACE),
        (EN, "it merged with [X Norvik]", "business.merge", "organisation", Role.ORGANISATION),
        (ZH, "[X 李 梅] 昨 天 会 见 了 客 人", "contact.meet", "host", Role.PERSON),
        (ZH, "[X 李梅] 昨天 会见 了 客人", "contact.meet", "host", Role.PERSON),
        (ZH, "大 会 在 [X 青 州] 隆 重 开 幕", "competition.hold", "place", Role.PLACE),
        (ZH, "他 会 见 了 [X 法 国] 总 统", "contact.meet", "delegation", Role.PLACE),
    ],
)
def test_seeds_give_a_slot_and_what_it_expects(language, line, frame, role, kind):
    (slot,) = slots(seeded(language), line)
    assert (slot.frame, slot.role, slot.definite) == (frame, role, True)
    assert kind in seeded(language).expected(slot)


@pytest.mark.parametrize(
    ("language", "line"),
    [
        (EN, "[X Ada] Finch resigned"),
        (EN, "[X Ada Finch has] resigned"),
        (EN, "the mayor of [X Tarn] resigned"),
        (ZH, "[X 李] 梅 逝 世"),
        (ZH, "[X 李 梅 昨 天] 逝 世"),
        (ZH, "[X 李 梅] 说 明"),
        (OTHER, "[X Ada] resigned"),
    ],
)
def test_wrong_boundaries_and_other_phrases_fill_nothing(language, line):
    assert slots(seeded(language), line) == []


def test_a_subject_is_found_across_an_aside_but_is_not_definite():
    english = slots(seeded(EN), "[X Ada] , a keen sailor , was arrested")
    assert english == [Slot("justice.arrest", "person", "arrested", False)]
    chinese = slots(seeded(ZH), "[X 李 梅] 在 青 州 逝 世")
    assert chinese == [Slot("life.die", "victim", "逝世", False)]


def test_events_take_only_arguments_of_the_expected_roles():
    line = "[PER Ada] was born in [LOC Tarn] , and [LOC Norvik] retired"
    expected = [("life.born", {"person": 0, "place": 1}), ("personnel.end", {})]
    assert events(seeded(EN), line) == expected


@pytest.mark.parametrize(("word", "cue"), [("tanzte", "tanzte"), ("跳 舞", "跳舞")])
def test_triggers_are_learnt_from_names_only_if_they_select_a_type(word, cue):
    forms = [f"[PER @] {word}", "[PER @] 摇 晃", "[LOC @] 摇 晃", "[PER @] 发 言 人"]
    lines = [form.replace("@", name) for form in forms for name in "甲乙丁" * 7]
    patterns = train_events([parse_marked_sentence(line) for line in lines], OTHER)
    (slot,) = slots(patterns, f"[X 丙] {word}")
    assert (slot.frame, slot.cue) == (f"other.{cue}", cue)
    assert patterns.expected(slot) == {Role.PERSON}
    assert slots(patterns, "[X 丙] 摇 晃") == slots(patterns, "[X 丙] 发 言") == []
    assert patterns.expected(Slot("unknown", "role", "", True)) == frozenset()


def test_annotation_adds_triggers_and_lends_its_types_to_related_seeds():
    lines = ["[ORG Norvik] strafed [LOC Tarn]", "[ORG Norvik] shelled [LOC Tarn]"] * 3
    patterns = train_events([], EN, [annotated(line, "War.Strike") for line in lines])
    assert events(seeded(EN), "[ORG Elm] strafed [LOC Oak]") == []
    for verb in "strafed", "raided":
        found = events(patterns, f"[ORG Elm] {verb} [LOC Oak]")
        assert found == [("War.Strike", {"Agent": 0, "Target": 1})]
    (slot,) = slots(patterns, "they strafed [X Oak]")
    assert patterns.expected(slot) == {Role.PLACE}


def test_a_sentence_with_thousands_of_events_gives_each_its_own_arguments():
    found = events(seeded(EN), "[PER Ada] resigned ; " * 2000)
    assert found == [("personnel.end", {"person": n}) for n in range(2000)]


@pytest.mark.parametrize("language", Language)
def test_stored_patterns_are_the_same_even_after_use(language):
    patterns = train_events([], language, [annotated("[PER 甲] 踢 [PER 乙]", "Kick")] * 3)
    answer = slots(patterns, "[X 丙] 踢")
    stored = msgspec.json.decode(msgspec.json.encode(patterns), type=EventPatterns)
    assert stored == patterns
    assert slots(stored, "[X 丙] 踢") == answer == [Slot("Kick", "Agent", "踢", True)]


def test_training_does_not_depend_on_the_hash_seed():
    script = """
import sys, msgspec
from nermend.demo import parse_marked_sentence
from nermend.extraction.events import train_events
from nermend.extraction.relations import train_relations
from nermend.languages import Language
lines = [f"[PER {n}] {w} [LOC b]" for w in ("hymns", "maps") for n in "abcdefg"]
text = list(map(parse_marked_sentence, lines))
models = [train(text, Language.ENGLISH) for train in (train_events, train_relations)]
sys.stdout.buffer.write(msgspec.json.encode(models))
"""
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": s}
        )
        for s in "12"
    )
    assert first == second
    assert b"other.hymns" in first
