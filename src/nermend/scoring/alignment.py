"""Lining the rows of a prediction up with the text that it tags."""

from collections.abc import Iterator
from dataclasses import replace
from enum import StrEnum
from itertools import zip_longest
from typing import NamedTuple
from unicodedata import normalize

from nermend.core import InputError
from nermend.core.display import excerpt
from nermend.core.errors import quoted
from nermend.formats.blocks import Block, TokenFile
from nermend.formats.columns import MARKER

_SAME_TEXT = "Both files must have the same tokens and sentence breaks"


class Align(StrEnum):
    TOKENS = "tokens"
    POSITION = "position"


class _Row(NamedTuple):
    block: Block
    position: int

    @property
    def line(self) -> int:
        return self.block.line_of(self.position)

    @property
    def token(self) -> str:
        return self.block.tokens[self.position]

    def shown(self) -> str:
        return quoted(excerpt(self.block.tokens, self.position, self.position + 1), limit=200)


def aligned(prediction: TokenFile, text: TokenFile, align: Align) -> TokenFile:
    """The prediction with the tokens of ``text``, and its documents if it marks any.

    Raises an error that shows where the two files part, if they do.
    """
    if prediction.width == 1:
        return _with_tokens(prediction, text)
    same_shape = _shape(prediction) == _shape(text)
    if not same_shape or align is Align.TOKENS:
        _compare_tokens(prediction, text, align, same_shape)
    marked = any(block.after_marker for block in text.blocks[1:])
    blocks = (
        replace(
            block,
            columns=(words.tokens, *block.columns[1:]),
            after_marker=words.after_marker if marked else block.after_marker,
        )
        for block, words in zip(prediction.blocks, text.blocks, strict=True)
    )
    return replace(prediction, blocks=tuple(blocks))


def _shape(file: TokenFile) -> list[int]:
    return [len(block.tokens) for block in file.blocks]


def _rows(file: TokenFile) -> Iterator[_Row]:
    for block in file.blocks:
        yield from (_Row(block, position) for position in range(len(block.tokens)))


def _compare_tokens(prediction: TokenFile, text: TokenFile, align: Align, same_shape: bool) -> None:
    if [b.tokens for b in prediction.blocks] == [b.tokens for b in text.blocks]:
        return
    for got, want in zip_longest(_rows(prediction), _rows(text)):
        _check_place(got, want, prediction, text)
        if align is Align.TOKENS and normalize("NFC", got.token) != normalize("NFC", want.token):
            by_place = "If the tagger only rewrote words, pair them by place with --align position"
            raise InputError(
                f"the token is {quoted(got.token)}, but {text.path}:{want.line} has "
                f"{quoted(want.token)}, in {want.shown()}",
                by_place if same_shape else _SAME_TEXT,
                prediction.path,
                got.line,
            )


def _check_place(
    got: _Row | None, want: _Row | None, prediction: TokenFile, text: TokenFile
) -> None:
    """Refuse two rows unless both exist, and both or neither open a sentence."""
    last = prediction.blocks[-1]
    line = got.line if got else last.line_of(len(last.tokens) - 1)
    if want is None:
        cause = f"the file goes on after {text.path} has ended"
    elif got is None:
        cause = f"the file ends here, but {text.path}:{want.line} goes on: {want.shown()}"
    elif got.position == 0 < want.position:
        cause = f"a sentence starts here, but {text.path}:{want.line} is in one: {want.shown()}"
    elif want.position == 0 < got.position:
        cause = f"the sentence goes on here, but {text.path}:{want.line} starts {want.shown()}"
    else:
        return
    raise InputError(cause, _SAME_TEXT, prediction.path, line)


def _with_tokens(tags: TokenFile, text: TokenFile) -> TokenFile:
    """Give a file of tags its tokens. It may or may not have a tag for each document marker."""
    tag_count, token_count = sum(_shape(tags)), sum(_shape(text))
    ways = [False, True] if text.marker_lines and not tags.marker_lines else [False]
    if tag_count > token_count:
        ways.reverse()
    errors = []
    for markers_are_tagged in ways:
        try:
            return _zipped(tags, text, markers_are_tagged)
        except InputError as error:
            errors.append(error)
    raise max(errors, key=lambda error: error.line or 0)


def _zipped(tags: TokenFile, text: TokenFile, markers_are_tagged: bool) -> TokenFile:
    units = list(text.blocks)
    if markers_are_tagged:
        units += [Block(line, ((MARKER,),), False) for line in text.marker_lines]
        units.sort(key=lambda block: block.line)
    rows = _rows(tags)
    blocks, last_was_marker = [], False
    for unit in units:
        is_marker = unit.tokens == (MARKER,)
        # A marker needs no blank line beside it, and a file may have no blank lines at all.
        needs_no_break = is_marker or last_was_marker or len(tags.blocks) == 1
        taken = []
        for position in range(len(unit.tokens)):
            row = next(rows, None)
            if not (row and position == 0 and needs_no_break):
                _check_place(row, _Row(unit, position), tags, text)
            if row:
                taken.append(row)
        if not is_marker:
            marked = unit.after_marker or (taken[0].position == 0 and taken[0].block.after_marker)
            column = tuple(row.token for row in taken)
            blocks.append(Block(taken[0].line, (unit.tokens, column), marked))
        last_was_marker = is_marker
    if extra := next(rows, None):
        _check_place(extra, None, tags, text)
    return replace(tags, blocks=tuple(blocks))
