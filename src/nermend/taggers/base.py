"""What every tagger offers: documents or strings in, and entities and N-best lists out."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from threading import RLock
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, overload

from nermend.core import Document, InputError, Progress, Sentence, Span, sentences_of, silent
from nermend.core.documents import MAX_CANDIDATES, Candidate, Tokens, probabilities, regroup
from nermend.core.errors import naming_arguments
from nermend.core.progress import Advance
from nermend.languages import Language, language_of
from nermend.taggers.entities import Entities, entities_in, tokenize
from nermend.taggers.predictions import list_texts, warn_of_unreadable

if TYPE_CHECKING:  # numpy is slow to import
    from nermend.core.arrays import Floats

ListSize = int | Literal["auto"]
Gauges = dict[str, list["Floats"]]
"""Named measurements from inside a model: for each sentence, a number for each token."""

_CANDIDATES = 10
"""An entity's score is its share of so many candidates."""


class Prediction(NamedTuple):
    """A tagger's entities for one sentence, and its N-best list if it has one."""

    spans: tuple[Span, ...]
    candidates: tuple[Candidate, ...] = ()

    @classmethod
    def best_of(cls, candidates: tuple[Candidate, ...]) -> "Prediction":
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
    """Whether a sentence's entities are known to depend on the other sentences."""
    hidden = "[MASK]"
    """The token that it should be given in place of a hidden word."""
    inner: "Tagger | None" = None
    """The tagger whose output it alters, if it only wraps one."""

    @overload
    def __call__(self, texts: str) -> Entities: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, texts: Iterable[str]) -> list[Entities]: ...
    def __call__(self, texts: str | Iterable[str]) -> Entities | list[Entities]:
        """The entities of a string, or a list of them for each string. Threads take turns."""
        given = [texts] if isinstance(texts, str) else list_texts(texts)
        with self.lock, naming_arguments():
            found = self._tag_strings(given)
        return found[0] if isinstance(texts, str) else found

    @property
    def lock(self) -> "Lock":
        """Other people's models and functions may not bear two threads at once."""
        lock: Lock = vars(self).setdefault("_lock", Lock())
        return lock

    @abstractmethod
    def answers(self, sentences: Sequence[Tokens], n: int, advance: Advance) -> list[Prediction]:
        """A prediction for each sentence, with at most ``n`` candidates. No sentence is empty."""

    def guesses(self, sentences: Sequence[Tokens], n: int, advance: Advance) -> list[Prediction]:
        """Quick predictions for made-up sentences, none of which should bear on another."""
        return self.answers(sentences, n, advance)

    def gauges(self, sentences: Sequence[Tokens], advance: Advance) -> Gauges:
        """How much weight it puts on each word and on that word's context."""
        if self.inner:
            return self.inner.gauges(sentences, advance)
        raise InputError(
            "this tagger has no gates or attention to look at",
            "Leave out --inside, or name a gated or transformer tagger",
        )

    def notes(self, documents: Sequence[Document]) -> list[str]:
        """What a person should know about how this text suits the tagger."""
        return self.inner.notes(documents) if self.inner else []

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
            replace(sentence, nested=(), **found.get(key, Prediction(()))._asdict())
            for key, sentence in zip(keys, sentences, strict=True)
        )
        return regroup(tagged, documents)

    def tag_apart(self, documents: Sequence[Document], nbest: int) -> tuple[Document, ...]:
        """As ``tag``, for documents that should not bear on each other."""
        return self.tag(documents, nbest=nbest)

    def find_in_strings(self, texts: Sequence[str]) -> list[Entities]:
        """What it finds before the texts are cut into tokens: nothing, unless it reads strings."""
        return self.inner.find_in_strings(texts) if self.inner else [Entities() for _ in texts]

    def _tag_strings(self, texts: Sequence[str]) -> list[Entities]:
        """Each text is a document of its own."""
        known = self.find_in_strings(texts)
        warn_of_unreadable(texts, known, 4)
        documents = [Document(tuple(tokenize(*each))) for each in zip(texts, known, strict=True)]
        tagged = self.tag_apart(documents, _CANDIDATES)
        found = [entities_in(document.sentences, probabilities) for document in tagged]
        for old, new in zip(known, found, strict=True):
            new.answer = old.answer
        return found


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


def language_notes(subject: str, is_for_chinese: bool, documents: Sequence[Document]) -> list[str]:
    """A note if only one of a tagger and its text is Chinese."""
    if is_for_chinese == (language_of(documents) is Language.CHINESE):
        return []
    return [f"{subject}, and the text is {'not ' * is_for_chinese}mostly Chinese."]


class Lock:
    """Re-entrant. A copy is a new lock."""

    def __init__(self) -> None:
        self._lock = RLock()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def __reduce__(self) -> tuple[Any, ...]:
        return Lock, ()
