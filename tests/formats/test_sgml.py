import re

import pytest

from helpers import write
from nermend.core import InputError, sentences_of
from nermend.formats import read

MUC6 = """<DOC>
<DOCNO> 000101-0001. </DOCNO>
<HL> <ENAMEX TYPE="ORGANIZATION">Finch &amp; Co.</ENAMEX> Grows </HL>
<SO> THE ELLERY POST </SO>
<TXT>
<p>
<s> Mr. <ENAMEX TYPE="PERSON">Ada
   Finch</ENAMEX> paid <NUMEX TYPE="MONEY" ALT="5">$5</NUMEX>. Yes. </s>
<s> A <ENAMEX STATUS="OPT" TYPE="LOCATION|ORGANIZATION">Ellery</ENAMEX>-based firm. </s>
</p>
</TXT>
</DOC>
<DOC>
<STORYID cat=w pri=u> A0001 </STORYID>
<TEXT>
<p>
It rained on <TIMEX TYPE=DATE>Monday</TIMEX>. Then
it stopped.
<p>
AT&T < 3
</TEXT>
</DOC>
"""


def names(documents):
    return [(" ".join(s.words(n)), n.label) for s in sentences_of(documents) for n in s.spans]


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_muc(tmp_path, saved):
    documents = read(write(tmp_path / "keys.02may95", saved(MUC6)))
    assert [[(" ".join(s.tokens), s.line) for s in d.sentences] for d in documents] == [
        [
            ("Finch & Co. Grows", 3),
            ("Mr. Ada Finch paid $ 5 . Yes .", 7),
            ("A Ellery -based firm .", 9),
        ],
        [("It rained on Monday .", 17), ("Then it stopped .", 17), ("AT&T < 3", 20)],
    ]
    assert names(documents) == [
        ("Finch & Co.", "ORGANIZATION"),
        ("Ada Finch", "PERSON"),
        ("$ 5", "MONEY"),
        ("Ellery", "LOCATION"),
        ("Monday", "DATE"),
    ]


def test_no_sentence_ends_inside_a_name(tmp_path):
    text = 'We met <b_enamex type="ORGANIZATION">Go! Team<e_enamex> there.'
    assert names(read(write(tmp_path / "a", text))) == [("Go ! Team", "ORGANIZATION")]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('<ENAMEX TYPE="PERSON">Ada\n</DOC>', "never closed"),
        ("Ada</ENAMEX>", "closes no open ENAMEX"),
        ('<TIMEX TYPE="DATE">May</ENAMEX>', "closes no open ENAMEX"),
        ("<ENAMEX>Ada</ENAMEX>", "has no TYPE"),
    ],
)
def test_broken_markup_is_refused_at_its_line(tmp_path, body, cause):
    with pytest.raises(InputError, match=f"a:2: .*{cause}"):
        read(write(tmp_path / "a", f"<DOC>\n{body}"))


def test_ieer(data):
    paths = sorted((data / "ieer").glob("*_*"))
    documents = [document for path in paths for document in read(path)]
    raw = "".join(path.read_text() for path in paths)
    innermost = re.findall(r'<b_\w+ type="(\w+)"[^>]*>([^<]*)<e_', raw)
    marked = {("".join(text.replace("&AMP;", "&").split()), label) for label, text in innermost}
    found = [(text.replace(" ", ""), label) for text, label in names(documents)]
    assert (len(documents), len(found)) == (94, 3385 + 795 + 858 - 1)  # one name is marked twice
    assert set(found) == marked
