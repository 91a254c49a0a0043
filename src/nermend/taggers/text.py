"""Any function from strings to entities, or to an LLM's answers, as a tagger."""

from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

from nermend.core import Document, InputError, Progress, Sentence, sentences_of, silent
from nermend.core.display import counted
from nermend.core.errors import quoted
from nermend.core.text import Tokens, regrouped
from nermend.formats.answer_log import AnswerLog
from nermend.formats.prose import TOKEN
from nermend.formats.records import Record
from nermend.taggers.answer_logs import log_answers, require_readable
from nermend.taggers.base import Advance, Answer, ListSize, SentenceError, Tagger, check_nbest
from nermend.taggers.calls import Calls
from nermend.taggers.entities import Entities
from nermend.taggers.offsets import (
    by_text,
    misfits,
    retokenize,
    with_entities,
    with_excerpts,
)
from nermend.taggers.predictions import read_prediction


class TextTagger(Tagger):
    """A function from a list of strings to, for each, a list of entities or an LLM's answer."""

    def __init__(
        self,
        function: Callable[[list[str]], Any],
        name: str = "the function",
        source: Path | None = None,
    ) -> None:
        self.name, self.calls = name, Calls(function, name, source, name.removeprefix("text:"))
        self.types: Collection[str] = ()
        """Those that it is expected to give, which helps to read an LLM's answers."""

    @property
    def text_tagger(self) -> "TextTagger":
        return self

    def find(self, texts: Sequence[str], progress: Progress = silent) -> list[Entities]:
        """Each text's entities, just as the function marks them."""
        answers = zip(texts, self.calls.answers(texts, progress), strict=True)
        return [read_prediction(text, answer, self.types) for text, answer in answers]

    def answers(self, sentences: Sequence[Tokens], n: int, advance: Advance) -> list[Answer]:
        groups = list(by_text(map(Sentence, sentences)))
        found = zip(groups, self.find([text for text, _ in groups]), strict=True)
        return [Answer(with_entities(group, each)[0].spans) for (_, group), each in found]

    def tag(
        self, documents: Sequence[Document], *, nbest: ListSize = 1, progress: Progress = silent
    ) -> tuple[Document, ...]:
        check_nbest(nbest)
        found = self._find_in(sentences_of(documents), progress)
        return regrouped((s for each in found for s in with_entities(*each)), documents)

    def prepare(
        self, records: Iterable[Record], *, asks: bool = True, progress: Progress = silent
    ) -> list[Record]:
        """Records whose texts it will read whole.

        If it ``asks`` about them now, tokens that are ours are cut where its entities need that.
        """
        records = list(map(with_excerpts, records))
        if not asks:
            return records
        sentences = tuple(each for record in records for each in record.sentences)
        self._find_in(sentences, progress)
        require_readable(self.log([Document(sentences)]), self.name)
        for at, record in enumerate(records):
            if record.sentences and record.passage and not record.has_tokens:
                ((_, found),) = self._find_in(record.sentences)
                records[at] = retokenize(record, found)
        return records

    def log(self, tagged: Sequence[Document]) -> AnswerLog:
        """What was wrong with the LLM's answers, if those gave this output."""
        found = self._find_in(sentences_of(tagged))
        texts = ((group[0].line or at, group, each) for at, (group, each) in enumerate(found, 1))
        return log_answers(texts, self.name, self.types)

    def notes(self, documents: Sequence[Document]) -> list[str]:
        found = self._find_in(sentences_of(documents))
        moved = [entity.text for each in found for entity in misfits(*each)]
        return [*self.log(documents).notes(Path(self.name))] + [
            f"{counted(len(moved), 'name')} of {self.name} did not fit the file's tokens or "
            f"sentences, first {quoted(first)}: each takes in the whole of the tokens it touches."
            for first in moved[:1]
        ]

    def _find_in(
        self, sentences: Iterable[Sentence], progress: Progress = silent
    ) -> list[tuple[list[Sentence], Entities]]:
        groups = list(by_text(sentences))
        asked = [(text, group) for text, group in groups if TOKEN.search(text)]
        try:
            found = iter(self.find([text for text, _ in asked], progress))
        except SentenceError as error:
            line = asked[error.index][1][0].line
            raise InputError(error.cause, error.remedy, line=line) from error
        return [
            (group, next(found) if TOKEN.search(text) else Entities()) for text, group in groups
        ]
