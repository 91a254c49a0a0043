"""Cutting text into sentences and tokens, as the CoNLL and Chinese character corpora are."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby, islice, pairwise

import regex
from rich.cells import cell_len

from nermend.core.documents import compose, is_composed

_ABBREVIATIONS = """
Mr Mrs Ms Messrs Dr Prof Sr Jr St Mt Ft Gen Col Maj Capt Lt Sgt Adm Sen Rep Gov Pres Rev Hon Inc Ltd
Co Corp Bros Dept Univ Ave Blvd Rd Jan Feb Aug Sept Sep Oct Nov Dec Calif Fla vs etc al approx
Ph.D MR MRS DR PROF JR INC LTD CORP
"""
_BEFORE_NUMBERS = "No Nos Mar Apr Jun Jul Fig Vol Art pp"
_BY_CHARACTER = r"\p{Han}\p{Hiragana}\p{Katakana}"
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}_\u00ad\u200c\u200d]--[{_BY_CHARACTER}]]"
_CLITIC = rf"(?i:n['’]t|['’](?:s|d|m|re|ve|ll))(?!{_LETTER})"
_WORD = rf"(?:(?!{_CLITIC}){_LETTER})++"
_HYPHEN = r"[\-\u2010\u2011]"
_UNSEEN = r"[\s\u200b\u2060\ufeff\p{Cc}\p{Bidi_Control}]"
TOKEN = regex.compile(
    rf"""
    (?=[^ ]) (?:
      [A-Za-z0-9]++(?=[ ]|,[ ]|\Z) | [\u4e00-\u9fff](?=[\u4e00-\u9fff，。])  # only to be quick
    | (?:https?://|www\.)[[!-~]--[<>"]]*[A-Za-z0-9/=]
    | [A-Za-z0-9._+\-]{{1,64}}+@[A-Za-z0-9\-]++(?:\.[A-Za-z0-9\-]++)++
    | (?:[\p{{Lu}}\p{{Ll}}]\.){{2,8}}(?!{_LETTER})(?:{_HYPHEN}{_WORD})*+
    | (?!I)\p{{Lu}}\.(?=\s+\p{{Lu}}) | I\.(?=\s+\p{{Lu}}\.)
    | (?:{"|".join(map(regex.escape, _ABBREVIATIONS.split()))})\.(?!{_LETTER})
    | (?:{"|".join(_BEFORE_NUMBERS.split())})\.(?=\s?\d)
    | (?<={_LETTER}|\.){_CLITIC} | (?<=\S[ ]){_CLITIC}(?!\S)
    | {_WORD}(?:
        (?:{_HYPHEN}|(?!{_CLITIC})[&'’]|(?<=\d)[.,:/．](?=\d)|\.(?=com\b|org\b|net\b)){_WORD}
      )*+
    | \.{{2,}}+ | \-{{2,}}+
    | \p{{Regional_Indicator}}{{1,2}}  # a flag: the general rule rescans a run of them
    | (?!{_UNSEEN})\X
    )
    """,
    regex.VERBOSE | regex.V1,
)
_STOP = regex.compile(r"[.!?…।؟]|\.\.+")
_FULL_STOP = frozenset("。！？｡")
_MAY_STOP = re.compile("[.!?…।؟。！？｡]")
_CLOSERS = frozenset("\"')]”’»」』）】》")
_COMPANY_FORMS = frozenset({"Inc.", "Ltd.", "Corp.", "Co.", "Jr.", "etc."})
_OPENING_WORDS = frozenset({"The", "He", "She", "It", "They", "We", "This", "But", "In", "A"})
_LAST_STOP = re.compile(r"[.!?…。！？][\"')”’」』）]*$")
_WRAPPING_WIDTHS = range(30, 133)
_LONGEST_PARAGRAPH = 2000
"""In lines."""
Offsets = tuple[int, int]


def cut_line(text: str) -> Iterable[Sequence[Offsets]]:
    """The tokens of each sentence. Text is cut where its composed form would be."""
    if is_composed(text):
        return group_sentences(text, [match.span() for match in TOKEN.finditer(text)])
    places, start = list[int](), 0
    for letter in regex.findall(r"\X", text):
        places += (start + min(at, len(letter)) for at in range(len(compose(letter))))
        start += len(letter)
    places.append(start)
    return ([(places[a], places[b]) for a, b in tokens] for tokens in cut_line(compose(text)))


def unwrap_lines(lines: Iterable[str]) -> Iterator[list[str]]:
    """Runs of lines that no sentence runs out of: one line, unless the text was wrapped."""
    for _, members in groupby(lines, key=str.isspace):
        while paragraph := list(islice(members, _LONGEST_PARAGRAPH)):
            joins = _wraps([line.rstrip() for line in paragraph])
            ends = [at + 1 for at, joined in enumerate([*joins, False]) if not joined]
            yield from (paragraph[start:end] for start, end in pairwise([0, *ends]))


def _wraps(paragraph: Sequence[str]) -> list[bool]:
    """For each line but the last, whether it ends only because the next word did not fit."""
    if len(paragraph) == 1:
        return []
    width = max(map(cell_len, paragraph))
    full = [
        cell_len(line) + 1 + cell_len(word[0] if (word := TOKEN.search(after)) else "")
        > 0.85 * width
        for line, after in pairwise(paragraph)
    ]
    lasts = [line.rstrip("".join(_CLOSERS))[-1:] for line in paragraph]
    stops = [last in _FULL_STOP or _STOP.match(last) is not None for last in lasts]
    is_by_sentence = len(stops) > 2 and all(stops)
    is_prose = (stops[-1] or lasts[-1] in (":", "：")) and not is_by_sentence
    is_wrapped = is_prose and width in _WRAPPING_WIDTHS and 3 * sum(full) >= 2 * len(full)
    return full if is_wrapped else [False] * len(full)


def find_wrapped_ends(text: str) -> set[int]:
    """The ends of full lines that stop in mid-sentence, if the whole text is wrapped.

    ``unwrap_lines`` judges a paragraph at a time, and needs blank lines between paragraphs.
    """
    if len(lines := text.split("\n")) == 1:
        return set()
    widths = [cell_len(line.rstrip()) for line in lines]
    widest = max(widths)
    starts = [0, *accumulate(len(line) + 1 for line in lines)]
    stops = [_LAST_STOP.search(line.rstrip()[-4:]) for line in lines]
    ends = {
        starts[at] + len(lines[at].rstrip())
        for at, (width, following) in enumerate(pairwise(widths))
        if following and width > 0.85 * widest and not stops[at]
    }
    return ends if any(stops) and widest in _WRAPPING_WIDTHS and len(ends) >= 3 else set()


def group_sentences(text: str, found: Sequence[Offsets]) -> Iterator[Sequence[Offsets]]:
    """Group the tokens of one paragraph into sentences."""
    start, stop = 0, ""
    may_break = len(found) > 1 and _MAY_STOP.search(text, found[0][0], found[-2][1])
    for at, ((first, end), (following, last)) in enumerate(pairwise(found if may_break else ()), 1):
        token, after, touches = text[first:end], text[following:last], end == following
        if token in _FULL_STOP or _STOP.fullmatch(token):
            stop = token
        elif token not in _CLOSERS:
            stop = ""
        if touches and (after in _CLOSERS or after in _FULL_STOP or _STOP.fullmatch(after)):
            continue
        ends_in_abbreviation = token in _COMPANY_FORMS or token[1::2] == ".."
        may_open = cell_len(after[0]) == 2 if touches else not after[0].islower()
        if (
            stop in _FULL_STOP
            or (stop and may_open and not (touches and stop[-1] in ".…"))
            or (ends_in_abbreviation and after in _OPENING_WORDS)
        ):
            yield found[start:at]
            start, stop = at, ""
    if found:
        yield found[start:]
