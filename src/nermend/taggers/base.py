"""What every tagger offers: documents in, and the same documents with candidates out."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, NamedTuple, overload

from nermend.core import (
    Candidate,
    Document,
    InputError,
    Progress,
    Sentence,
    Span,
    sentences_of,
    silent,
)
from nermend.core.display import is_unspaced
from nermend.core.text import MAX_CANDIDATES, Tokens, regrouped
from nermend.taggers.arguments import naming_arguments
from nermend.taggers.entities import Entities
from nermend.taggers.locks import Lock
from nermend.taggers.strings import list_texts, tag_strings

if TYPE_CHECKING:  # numpy is slow to import
    from nermend.learning.arrays import Floats
    from nermend.taggers.text import TextTagger

ListSize = int | Literal["auto"]
Advance = Callable[[int], None]
"""Called with the number of sentences that are done."""
Gauges = dict[str, list["Floats"]]
"""Named readings from inside a model: for each sentence, a number for each token."""

HIDDEN = "\0hidden"
"""The token that stands for a hidden word, to taggers that can treat one specially."""
_HIDDEN_CHARACTER = "□"
_CHUNK = 20_000
REACH = 128
"""How many tokens an altered copy of a sentence keeps on each side of the change."""


class Answer(NamedTuple):
    """A tagger's names for one sentence, and its N-best list if it has one."""

    spans: tuple[Span, ...]
    candidates: tuple[Candidate, ...] = ()

    @classmethod
    def best_of(cls, candidates: tuple[Candidate, ...]) -> "Answer":
        return cls(candidates[0].spans, candidates)


class SentenceError(InputError):
    """A fault at one of the sentences that a tagger was given."""

    def __init__(self, cause: str, remedy: str, index: int) -> None:
        super().__init__(cause, remedy)
        self.index = index


class Tagger(ABC):
    reads_alone = True
    """Whether it reads each sentence alone, so that a repeated one need be tagged only once."""
    batch_tokens = 50_000
    """A file is tagged this much at a time, in whole documents."""
    reads_documents = False
    """Whether a sentence's names are known to depend on the other sentences."""
    hidden = "[MASK]"
    """The token that it should be given in place of a hidden word."""

    @overload
    def __call__(self, texts: str) -> Entities: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, texts: Iterable[str]) -> list[Entities]: ...
    def __call__(self, texts: str | Iterable[str]) -> Entities | list[Entities]:
        """The entities of a string, or a list of them for each string. Threads take turns."""
        given = [texts] if isinstance(texts, str) else list_texts(texts)
        with self.lock, naming_arguments():
            found = tag_strings(self, given)
        return found[0] if isinstance(texts, str) else found

    @property
    def lock(self) -> Lock:
        """Other people's models and functions may not bear two threads at once."""
        lock: Lock = vars(self).setdefault("_lock", Lock())
        return lock

    @property
    def text_tagger(self) -> "TextTagger | None":
        """The function of strings that it is, or that it wraps."""
        return None

    @abstractmethod
    def answers(self, sentences: Sequence[Tokens], n: int, advance: Advance) -> list[Answer]:
        """An answer for each sentence, with at most ``n`` candidates. No sentence is empty."""

    def guesses(self, sentences: Sequence[Tokens], n: int, advance: Advance) -> list[Answer]:
        """Quick answers for made-up sentences, none of which should bear on another."""
        return self.answers(sentences, n, advance)

    def gauges(self, sentences: Sequence[Tokens], advance: Advance) -> Gauges:
        """How much weight it puts on each word and on that word's context."""
        raise InputError(
            "this tagger has no gates or attention to look at",
            "Leave out --inside, or name a gated or transformer tagger",
        )

    def notes(self, documents: Sequence[Document]) -> list[str]:
        """What a person should know about how this text suits the tagger."""
        return []

    def tag(
        self, documents: Sequence[Document], *, nbest: ListSize = 1, progress: Progress = silent
    ) -> tuple[Document, ...]:
        """Tag the tokens of ``documents``, with up to ``nbest`` candidates for each sentence."""
        nbest = check_nbest(nbest)
        sentences = list(sentences_of(documents))
        keys = [s.tokens if self.reads_alone else at for at, s in enumerate(sentences)]
        asked: dict[Tokens | int, Sentence] = {}
        for key, sentence in zip(keys, sentences, strict=True):
            if sentence.tokens:
                asked.setdefault(key, sentence)
        texts = [sentence.tokens for sentence in asked.values()]
        try:
            answers = self.answers(texts, nbest, lambda done: progress("Tagging", done, len(texts)))
        except SentenceError as error:
            line = list(asked.values())[error.index].line
            raise InputError(error.cause, error.remedy, line=line) from error
        found = dict(zip(asked, answers, strict=True))
        tagged = (
            replace(sentence, nested=(), **found.get(key, Answer(()))._asdict())
            for key, sentence in zip(keys, sentences, strict=True)
        )
        return regrouped(tagged, documents)

    def tag_apart(self, documents: Sequence[Document], nbest: int) -> tuple[Document, ...]:
        """As ``tag``, for documents that should not bear on each other."""
        return self.tag(documents, nbest=nbest)


def guessed(
    tagger: Tagger, lines: Mapping[Tokens, int | None], n: int, step: str, progress: Progress
) -> Iterator[tuple[Tokens, Answer]]:
    """Its answers to altered sentences, each given with the line of its original."""
    texts = list(lines)
    for start in range(0, len(texts), _CHUNK):
        chunk = texts[start : start + _CHUNK]

        def advance(done: int, before: int = start) -> None:
            progress(step, before + done, len(texts))

        try:
            with tagger.lock:
                answers = tagger.guesses(chunk, n, advance)
        except SentenceError as error:
            cause = f"{error.cause}, which is an altered copy of this sentence"
            raise InputError(cause, error.remedy, line=lines[chunk[error.index]]) from error
        yield from zip(chunk, answers, strict=True)


def check_nbest(nbest: ListSize) -> int:
    """For a tagger that must be told how long its lists are."""
    if not isinstance(nbest, int):
        raise InputError("only an HMM can choose the length of its lists", "Give --nbest a number")
    check_list_size(nbest)
    return nbest


def check_list_size(nbest: ListSize) -> None:
    if nbest != "auto" and nbest not in range(1, MAX_CANDIDATES + 1):
        raise InputError(
            f"a list of {nbest} candidates is out of range",
            f"Give --nbest a number from 1 to {MAX_CANDIDATES}",
        )


def stand_in(hidden: str, tokens: Tokens) -> str:
    """A tagger's ``hidden`` token, or in text that is cut by character, one character."""
    is_by_character = all(len(token) == 1 for token in tokens) and is_unspaced("".join(tokens))
    return _HIDDEN_CHARACTER if is_by_character and hidden != HIDDEN else hidden


def altered(
    tokens: Tokens, start: int, end: int, new: Tokens, reach: int = REACH
) -> tuple[Tokens, int]:
    """The sentence with ``new`` in place of ``tokens[start:end]``, and where that now starts."""
    before = tokens[max(0, start - reach) : start]
    return (*before, *new, *tokens[end : end + reach]), len(before)


def by_length(lengths: Sequence[int], budget: int) -> Iterator[list[int]]:
    """Batches of indices, longest first, each within ``budget`` if padded to its first length."""
    order = sorted(range(len(lengths)), key=lambda index: -lengths[index])
    start = 0
    while start < len(order):
        size = max(1, budget // max(1, lengths[order[start]]))
        yield order[start : start + size]
        start += size
