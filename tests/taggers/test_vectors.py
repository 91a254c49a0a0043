"""Reading pretrained word vectors."""

import gzip

import numpy as np
import pytest

from nermend.core import InputError
from nermend.taggers.vectors import MAX_LINE, read_vectors

TABLE = {"Paris": (1, -2, 0.5), "of": (0.25, 0, 3), ". . .": (2, 2, 2), "北京": (-1, 1e-3, 0)}
GLOVE = "".join(f"{word} {' '.join(map(str, row))}\n" for word, row in TABLE.items())
FORMS = {
    "glove.txt": GLOVE.encode(),
    "fasttext.vec": ("4 3\n" + GLOVE.replace("\n", " \n")).encode(),
    "windows.txt": ("\ufeff4 3\n" + GLOVE + "\n").replace("\n", "\r\n").encode(),
    "unended.txt": GLOVE.strip().encode(),
    "repeated.txt": (GLOVE + GLOVE).encode(),
    "zipped.vec.gz": gzip.compress(GLOVE.encode()),
}


def assert_proportional(found, wanted):
    wanted = np.array(wanted)
    assert found * (np.abs(wanted).max() / np.abs(found).max()) == pytest.approx(wanted, abs=0.02)


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_vectors_and_their_mean_for_the_unknown(tmp_path, name):
    (tmp_path / name).write_bytes(FORMS[name])
    vectors, rows = read_vectors(tmp_path / name), list(TABLE.values())
    found = vectors.of([*TABLE, "PARIS"], any_case=False)
    assert_proportional(found, [*rows, np.mean(rows, axis=0)])
    assert vectors.of(["PARIS", "Of"], any_case=True).tolist() == found[:2].tolist()


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        (b"", None, "empty"),
        (b"word\n", 1, "no vector"),
        (b"a 1 2\nb 1\n", 2, "1 number, not 2"),
        (b"a 1 2\nb 1 2 3\n", 2, "3 numbers, not 2"),
        (b"a 1 2\nb 1 x\n", 2, "not a word and its vector"),
        (b"a 1 2\nb nan 1e99\n", 2, "NaN"),
        (b"a 1 2\ncaf\xe9 1 2\n", 2, "utf-8"),
        (b"2 2\na \x00\x00\x80?\x00\x00\x80\xbf\nb \x00\x00\x80?\x00\x00\x00@\n", 2, "text file"),
        (b"9 2\na 1 2\n", None, "promises 9 vectors"),
        (b"a " + b"1 " * MAX_LINE, 1, "over"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_files_are_refused_at_their_line(tmp_path, content, line, cause):
    (path := tmp_path / "v.txt").write_bytes(content)
    with pytest.raises(InputError, match=cause) as caught:
        read_vectors(path)
    assert (caught.value.path, caught.value.line) == (path, line)


def test_a_spacy_pipeline_gives_its_own_vectors(tmp_path):
    nlp = pytest.importorskip("spacy").blank("en")
    nlp.to_disk(tmp_path / "bare")
    with pytest.raises(InputError, match="no table of word vectors"):
        read_vectors(f"spacy:{tmp_path / 'bare'}")
    for word, row in TABLE.items():
        nlp.vocab.set_vector(word, np.array(row, dtype="float32"))
    nlp.to_disk(tmp_path / "full")
    found = read_vectors(f"spacy:{tmp_path / 'full'}").of([*TABLE, "new"], any_case=False)
    assert_proportional(found, [*TABLE.values(), np.mean(list(TABLE.values()), axis=0)])
