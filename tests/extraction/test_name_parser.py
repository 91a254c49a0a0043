import pickle
import subprocess
import sys

import msgspec
import pytest

from nermend.extraction.name_parser import NameParser, name_parser
from nermend.languages import Language
from nermend.languages.roles import Role

EN, ZH, OTHER = (name_parser(language) for language in Language)


def words(parser, text):
    return tuple(text) if parser is ZH else tuple(text.split())


def stretch(parser, text):
    """The tokens, start and end of a text such as "the [Nobel] Prize"."""
    before, inside, after = (words(parser, part) for part in text.replace("]", "[").split("["))
    return before + inside + after, len(before), len(before + inside)


@pytest.mark.parametrize(
    ("parser", "text", "pattern", "role"),
    [
        (ZH, "王建国", "family given", Role.PERSON),
        (ZH, "老李", "prefix family", Role.PERSON),
        (ZH, "张教授", "family title", Role.PERSON),
        (ZH, "米洛舍维奇", "transliteration", Role.PERSON),
        (ZH, "上海市光明机械公司", "place modifier org-suffix", Role.ORGANISATION),
        (ZH, "柳树沟村", "modifier place-suffix", Role.PLACE),
        (ZH, "沪", "abbreviation", Role.PLACE),
        (EN, "Mary J. Finch", "given initial family", Role.PERSON),
        (EN, "Ludwig van Beethoven", "given particle family", Role.PERSON),
        (EN, "Bank of England", "org-suffix link place", Role.ORGANISATION),
        (EN, "ZENITH MINING CORP", "modifier org-suffix", Role.ORGANISATION),
        (EN, "Wabash River", "modifier place-suffix", Role.PLACE),
        (EN, "World Cup", "modifier other-suffix", Role.OTHER),
    ],
)
def test_patterns_and_roles(parser, text, pattern, role):
    structure = parser.parse(words(parser, text))
    assert (structure.pattern, structure.roles[0]) == (pattern, role)


def test_chinese_parses_alike_as_words_and_as_characters():
    assert ZH.parse(("欧阳", "修")).parts == (("family", "欧阳"), ("given", "修"))
    assert ZH.parse(("北京", "大学")) == ZH.parse(tuple("北京大学"))


def test_flags():
    assert ZH.parse(tuple("小王建国")).overfull and not ZH.parse(tuple("小王")).overfull
    assert EN.parse(("President", "Finch")).overfull
    assert not EN.parse(("Tom", "Finch", "Jr")).overfull
    assert ZH.parse(tuple("王３")).has_digit and not ZH.parse(tuple("约翰·史密斯")).has_digit
    assert ZH.parse(tuple("克林顿")).transliterated and not ZH.parse(tuple("克林顿")).has_family


@pytest.mark.parametrize(
    ("parser", "text", "kind"),
    [
        (ZH, "读《[林海]雪原》", "work"),
        (ZH, "《雪原》的作者[林海]", None),
        (ZH, "获[诺贝尔]奖", "award"),
        (ZH, "“[长江]”号起航", "product"),
        (ZH, "[中央]号召大家", None),
        (ZH, "[唐]代诗人", "dynasty"),
        (ZH, "在[金茂大厦]开会", "building"),
        (EN, "won the [Nobel] Peace Prize", "award"),
        (EN, 'she read " [Madame Bovary] " twice', "work"),
        (EN, "Hurricane [Dolly] struck", "event"),
        (EN, "[Finch] won a prize", None),
        (EN, "[Finch] in the World Cup", None),
    ],
)
def test_other_kinds(parser, text, kind):
    assert parser.other_kind(*stretch(parser, text)) == kind


def test_idioms():
    assert ZH.idioms(tuple("祝你马到成功")) == [(2, 6)]
    assert ZH.idioms(("要", "愚公", "移山")) == [(1, 3)]
    assert EN.idioms(("cold", "french", "fries", "in", "turkey")) == [(1, 3)]


@pytest.mark.parametrize("parser", [EN, ZH, OTHER])
def test_odd_input_and_storage(parser):
    stored = msgspec.json.decode(msgspec.json.encode(parser), type=NameParser)
    for odd in [(), ("",), (".",), ("", "of", "·"), ("of", "of"), ("王", "Bank") * 3000]:
        assert len(parser.parse(odd).pattern.split()) <= 4
        assert stored.parse(odd) == parser.parse(odd)
        assert parser.idioms(odd) == []
        if odd:
            assert parser.other_kind(odd, 0, len(odd)) is None
    assert pickle.loads(pickle.dumps(parser)) == stored == parser


def test_the_parser_and_the_heads_need_no_numpy():
    modules = "nermend.extraction.name_parser, nermend.languages"
    code = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "nermend.extraction.name_parser" in loaded and "numpy" not in loaded
