"""Plain text: its tokens, sentences and offsets, and telling it from columns."""

import random
import textwrap

import pytest

from helpers import write
from nermend.core import InputError
from nermend.formats.corpus import Corpus
from nermend.formats.source import FileRole


def open_text(path, layout):
    return list(Corpus(path, {"layout": layout}, FileRole.TEXT).records())


@pytest.fixture
def opened(tmp_path):
    return lambda text, layout=None: open_text(write(tmp_path / "a.txt", text), layout)


def shown(records):
    return " // ".join(" ".join(record.tokens) for record in records if record.tokens)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("Mr. O'Neil didn't go. Ada's firm did.", "Mr. O'Neil did n't go . // Ada 's firm did ."),
        ("J. K. Finch paid $3,000.50 (AT&T).", "J. K. Finch paid $ 3,000.50 ( AT&T ) ."),
        ("The U.S. team left the U.S. It won.", "The U.S. team left the U.S. // It won ."),
        ('"Why?" she said. "Go!" He went', '" Why ? " she said . // " Go ! " // He went'),
        ("See https://a.org/b?c=1, or a@b.org.", "See https://a.org/b?c=1 , or a@b.org ."),
        ("Zoe\u0308 met नमस्ते 👩\u200d👧", "Zoe\u0308 met नमस्ते 👩\u200d👧"),
        ("他说：“好！”用IBM花3.5元。", "他 说 ： “ 好 ！ ” // 用 IBM 花 3.5 元 。"),
        (
            "Rain hits Paris and London today\nBerlin dry",
            "Rain hits Paris and London today // Berlin dry",
        ),
        ("It was No. 5 on Mar. 3. No. Go.", "It was No. 5 on Mar. 3 . // No . // Go ."),
        ("I. M. Pei met MR. LEE, Ph.D. So did I.", "I. M. Pei met MR. LEE , Ph.D. So did I ."),
        ("A U.S.-led win for Jean\u2011Luc", "A U.S.-led win for Jean\u2011Luc"),
        ("Ada 's firm did n't say 'd'.", "Ada 's firm did n't say ' d ' ."),
        ("So \u200eAda\u200e \u202aLee\u202c 🇫🇷🇩🇪", "So Ada Lee 🇫🇷 🇩🇪"),
        ("北京、上海……等地。", "北 京 、 上 海 … … 等 地 。"),
        (
            "ada went to new york on a monday .\n" * 3,
            " // ".join(["ada went to new york on a monday ."] * 3),
        ),
        ("No stop here\n\nnor here", "No stop here // nor here"),
    ],
)
def test_tokens_and_sentences(opened, text, wanted):
    assert shown(opened(text)) == wanted


@pytest.mark.parametrize(("width", "end"), [(35, ""), (50, "She said:"), (72, "")])
def test_wrapped_lines_are_not_sentences(opened, width, end):
    text = "The head of the United Nations flew from New York to Buenos Aires. She left. " * 4 + end
    assert shown(opened(textwrap.fill(text, width))) == shown(opened(text))


def test_offsets_point_into_the_original_and_nothing_is_lost(opened):
    pieces = [*"aB1 .,'!-\"\t\n王。😀é\u0301\xa0\u2028", "\r\n", "n't", "Mr.", "http://", "𠮷"]
    for seed in range(300):
        rng = random.Random(seed)
        text = "x" + "".join(rng.choices(pieces, k=rng.randint(0, 60)))
        blocks = opened("\ufeff" * (seed % 2) + text, "text")
        tokens = [token for block in blocks for token in block.tokens]
        assert tokens == [text[a:b] for block in blocks for a, b in block.passage.offsets]
        assert "".join(tokens) == "".join(text.split())
        assert all(text.startswith(block.passage.text, block.passage.start) for block in blocks)


@pytest.mark.parametrize(
    ("text", "is_columns"),
    [
        ("Ada B-PER\nleft O\n", True),
        ("Ada\nleft\n.\n\nSo\n", True),
        ("Ada\nleft\n\nSo\nit\ngoes\n", True),
        ("Ada NNP\nleft VBD\n. .\n", True),
        ("Ada\t_\nleft\t_\n", True),
        ("-DOCSTART-\n\nAda\n", True),
        ("王\n明\n来\n", True),
        ("Ada B-PER NNP\nleft O VBD\n", True),
        ("# text = Ada left\n1\tAda\t_\n2\tleft\t_\n", True),
        ("北京\n欢迎\n中华人民共和国\n的\n朋友\n。\n", True),
        ("The patient has blood type O\n", False),
        ("Ada left Paris\n" * 20, False),
        ("They took the E-mail\n", False),
        ("Paris\n", False),
        ("王明来了。\n他走了。\n", False),
        ("王明来到了北京\n他又去了上海\n", False),
    ],
)
def test_columns_are_told_from_text(opened, text, is_columns):
    assert opened(text)[0].has_tokens == is_columns


def test_a_list_of_words_could_be_either(opened):
    with pytest.raises(InputError, match="--format"):
        opened("Paris\nLondon\n")
    assert shown(opened("Paris\nLondon\n", "text")) == "Paris // London"
    assert shown(opened("Paris\nLondon\n", "columns")) == "Paris London"


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.txt", "1\t王明来到了北京。\n2\t他又去了上海。\n", "sentences, not tokens"),
        ("a.tsv", "Ada went to Paris\tgood\nBo stayed at home\tbad\n", "sentences, not tokens"),
        ("a.txt", "1\tAda\n2\tleft\n", "numbers, not tokens"),
        ("a.conll", "doc 0 0 Ada _\ndoc 0 1 left _\n", "repeats one value"),
    ],
)
def test_a_table_whose_first_column_is_not_tokens_is_refused(tmp_path, name, text, cause):
    path = write(tmp_path / name, text)
    with pytest.raises(InputError, match=f"{name}:1: .*{cause}"):
        open_text(path, None)
    assert open_text(path, "columns")[0].has_tokens


def test_a_comment_as_wide_as_the_rows_is_still_a_comment(opened):
    text = "# text = STAY AWAY\n1\tSTAY\tO\t-\t-\n2\tAWAY\tO\t-\t-\n"
    assert shown(opened(text)) == "STAY AWAY"
