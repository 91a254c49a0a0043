import gzip
import random
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import columns, document, random_pair, retagged, triples, write
from nermend.core import InputError, sentences_of
from nermend.formats import Scheme, files, read
from nermend.formats.corpus import Corpus
from nermend.scoring import read_pair

CLEAN = "Zoë B-PER\nFinch I-PER\nleft O\n\n# O\nLeeds B-LOC\n"
WANTED = (document("[PER Zoë Finch] left", "# [LOC Leeds]"),)
GOLD = "-DOCSTART- O\n\na B-X\nb O\n\nc B-Y\n\n-DOCSTART- O\n\nd O\ne B-X\n"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        CLEAN.replace(" ", "\t").replace("\n", "\t\t\n"),
        CLEAN.replace(" ", "    ").replace("\n", " \n  "),
        CLEAN.replace(" ", "\t", 1),
        CLEAN.replace(" ", " NN "),
        CLEAN.replace("\n\n", "\n\u00a0\n\n\n"),
        "# exported today\n# newdoc\n#\n#id=3\n" + CLEAN,
        CLEAN.replace("\n\n", "\n\n\ufeff"),
        "-DOCSTART-\n" + CLEAN,
        "1 Zoë B-PER\n2 Finch I-PER\n3 left O\n\n1 # O\n2 Leeds B-LOC\n",
        CLEAN.replace("B-", "").replace("I-", ""),
        "token tag\n" + CLEAN,
    ],
)
def test_files_as_people_save_them(text, tmp_path):
    assert read(write(tmp_path / "a", text)) == WANTED


def test_tokens_that_resemble_headers_or_comments_are_kept(tmp_path):
    path = write(tmp_path / "a", "Motown\tLABEL\nsaid\tO\n\n#\tOrg\n")
    assert read(path) == (document("[LABEL Motown] said", "[Org #]"),)


def test_gzip_and_other_encodings(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(CLEAN.encode("utf-16")))
    assert read(tmp_path / "a.gz", encoding="utf-16") == WANTED


def test_white_space_can_be_a_token(tmp_path):
    tokens = ("Da Nang", "\u00a0", " ", "\u2028", "\x85", "\u3000")
    (sentence,) = sentences_of(read(write(tmp_path / "a", "".join(f"{t}\tI-X\n" for t in tokens))))
    assert (sentence.tokens, triples(sentence)) == (tokens, [(0, 6, "X")])


def test_a_prediction_pasted_after_a_tab_separated_gold(tmp_path):
    pair = read_pair(write(tmp_path / "a", "a\tB-X B-Y\nb\tO O\n"), typed=False)
    assert (pair.gold, pair.predicted) == ((document("[X a] b"),), (document("[Y a] b"),))


def test_a_file_without_markers_is_cut_into_runs(tmp_path):
    documents = read(write(tmp_path / "a", columns(*[["O"]] * 70)))
    assert [len(each.sentences) for each in documents] == [32, 32, 6]


@pytest.mark.parametrize(
    "text",
    [
        "B-X\nO\n\nB-Y\n\nO\nB-X\n",
        "O\n\nB-X\nO\n\nB-Y\n\nO\n\nO\nB-X\n",
        "-DOCSTART-\n\nB-X\nO\n\nB-Y\n\n-DOCSTART-\n\nO\nB-X\n",
        "B-X\nO\nB-Y\nO\nB-X\n",
        "a S-X\nb O\n\nc S-Y\n\nd O\ne S-X\n",
    ],
)
def test_predictions_take_tokens_and_documents_from_the_gold(text, tmp_path):
    pair = read_pair(write(tmp_path / "gold", GOLD), write(tmp_path / "pred", text))
    assert pair.predicted == pair.gold == (document("[X a] b", "[Y c]"), document("d [X e]"))


def test_unicode_normal_forms_are_the_same_token(tmp_path):
    decomposed = write(tmp_path / "pred", unicodedata.normalize("NFD", CLEAN))
    assert read_pair(write(tmp_path / "gold", CLEAN), decomposed).predicted == WANTED


@pytest.mark.parametrize(
    ("content", "parts"),
    [
        (b"", ["pred:", "empty"]),
        (b"\n-DOCSTART- O\n \n", ["pred:", "empty"]),
        (b"a B-X\r\nb\xe9 O\r\n", ["pred:2:", "UTF-8", "--encoding"]),
        ("a B-X\n".encode("utf-16-le"), ["pred:1:", "--encoding"]),
        (b"a B-X\nb X-Y\n\nc O\n\nd O\ne O\n", ["pred:2:", "unknown tag 'X-Y'"]),
        (b"a B-X\nb PER\n\nc O\n\nd O\ne O\n", ["pred:2:", "unknown tag 'PER'"]),
        (b"a B_X\nb O\n\nc O\n\nd O\ne O\n", ["pred:1:", "unknown tag 'B_X'"]),
        (b"a B-\nb O\n\nc O\n\nd O\ne O\n", ["pred:1:", "unknown tag 'B-'"]),
        (b"1\n0\n\n0\n\n0\n0\n", ["pred:1:", "unknown tag '1'"]),
        (b"a B-X\nb\n\nc O\n", ["pred:2:", "1 column where other lines have 2"]),
        (b"a O\nB O\n\nc O\n\nd O\ne O\n", ["pred:2:", "'B'", "gold:4", "--align position"]),
        (b"a O\nb O\n\nc O\n\nd O\ne O\n\nf O\n", ["pred:9:", "goes on after"]),
        (b"O\nO\n\nO\nO\n\nO\n", ["pred:5:", "gold:10"]),
        (b"O\n\nO\nO\n\nO\n\nO\n\nO\n", ["pred:10:", "ends here", "gold:11"]),
    ],
)
def test_bad_predictions_are_refused(content, parts, cli, tmp_path):
    write(tmp_path / "gold", GOLD)
    (tmp_path / "pred").write_bytes(content)
    cli("score", "gold", "pred").assert_refused(*parts)


def test_other_bad_input_is_refused(cli, tmp_path):
    write(tmp_path / "gold", GOLD)
    write(tmp_path / "tags", "O\n")
    write(tmp_path / "both", "a B-X O\nb I-X B-X\n")
    write(tmp_path / "short", "# B-X\na O O\nb O O\n")
    (tmp_path / "cut.gz").write_bytes(gzip.compress(GOLD.encode())[:-9])
    cli("score", "gold", "absent").assert_refused("absent:", "No such file")
    (tmp_path / "nothing").mkdir()
    cli("score", "gold", "nothing").assert_refused("nothing:", "no files")
    cli("score", "gold", "cut.gz").assert_refused("cut.gz:", "unzipped")
    cli("score", "gold").assert_refused("gold:3:", "three columns")
    cli("score", "tags", "gold").assert_refused("tags:1:", "one column")
    cli("score", "both", "both").assert_refused("both:1:", "either could be the gold")
    cli("score", "short").assert_refused("short:1:", "2 columns")
    cli("score", "gold", "gold", "--encoding", "klingon").assert_refused("klingon")
    write(tmp_path / "long", "a O\n" + "b" * (files.MAX_LINE + 1))
    cli("score", "long", "long").assert_refused("long:2:", "is over")


def test_rewritten_words_pair_by_position(cli, tmp_path):
    write(tmp_path / "gold", "gt B-X\nb O\n")
    write(tmp_path / "pred", "get B-X\nb O\n")
    assert cli("score", "gold", "pred", "--align", "position", "--json").json["overall"]["f1"] == 1


PIECES = ["a", "#", "1", " ", "\t", "\n", "\n", "\r", "O", " O\n", " B-X\n", "-DOCSTART-", "\ufeff"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)


@settings(max_examples=500, derandomize=True, deadline=None, database=None)
@given(TEXTS, TEXTS)
def test_any_text_gives_a_pair_or_a_refusal(tmp_path_factory, gold, predicted):
    folder = tmp_path_factory.getbasetemp()
    try:
        pair = read_pair(write(folder / "gold", gold), write(folder / "pred", predicted))
    except InputError as error:
        assert error.path is not None
    else:
        left, right = ([s.tokens for s in sentences_of(x)] for x in (pair.gold, pair.predicted))
        assert left == right != []


SPELT = {
    Scheme.IOB1: "I I I B O I",
    Scheme.BIO: "B I I B O B",
    Scheme.BIOES: "B I E S O S",
    Scheme.BILOU: "B I L U O U",
    Scheme.BMES: "B M E S O S",
}


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("scheme", SPELT)
def test_retagging_changes_only_tags_and_keeps_the_scheme(scheme, seed, tmp_path):
    first = [p if p == "O" else f"{p}-PER" for p in SPELT[scheme].split()]
    (new,), _ = random_pair(random.Random(seed))
    rows = [first, *(["O"] * len(sentence.tokens) for sentence in new.sentences)]
    text = "\ufeff# note\r\n" + columns(*rows).replace(" ", "  O\tO\t").replace("\n", " \r\n")
    source = write(tmp_path / "a", text)
    wanted = [read(source)[0].sentences[0], *new.sentences]

    output = retagged(source, wanted)

    again = Corpus(write(tmp_path / "b", output), {})
    assert (again.scheme(), again.ill_formed()[0]) == (scheme, 0)
    assert list(map(triples, sentences_of(read(again.path)))) == list(map(triples, wanted))
    for old, line in zip(text.split("\n"), output.split("\n"), strict=True):
        assert (old.rpartition("\t")[0], old[-2:]) == (line.rpartition("\t")[0], line[-2:])


@pytest.mark.parametrize(
    ("text", "names", "wanted"),
    [
        ("a I-X\nb I-X\n\nc I-Y\n", "[X a] [Y b]", "a I-X\nb I-Y\n\nc I-Y\n"),
        ("a PER\nb O\n\nc LOC\n", "a [LOC b]", "a O\nb LOC\n\nc LOC\n"),
        ("a B\nb O\n\nc B\n", "[ENTITY a b]", "a B\nb I\n\nc B\n"),
        ("a B-X\nb O\n\nc I-Y\n", "a b", "a O\nb O\n\nc I-Y\n"),
    ],
)
def test_retagging_spells_tags_as_the_file_does(text, names, wanted, tmp_path):
    source = write(tmp_path / "a", text)
    assert retagged(source, [*document(names).sentences, *read(source)[0].sentences[1:]]) == wanted
