"""Training one of our taggers on a file."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Unpack

from nermend.core import Document, InputError, Progress, sentences_of, silent
from nermend.core.display import counted
from nermend.core.errors import located
from nermend.core.outputs import StrPath
from nermend.core.text import labels_of, sizes_of
from nermend.formats import Reading
from nermend.formats.corpus import Corpus
from nermend.formats.documents import read_corpus
from nermend.formats.mapping import unused_rule_notes
from nermend.languages import Language
from nermend.scoring import Score, score
from nermend.scoring.unlabelled import on_labelled_tokens
from nermend.taggers.system import STORE, Preset, Recipe, System
from nermend.taggers.systems import checked_kind, save_system, sources_of, train_system


@dataclass(frozen=True, slots=True)
class Trained:
    tagger: System
    sizes: dict[str, int]
    """The sentences, tokens and names of the training text."""
    dev: Score | None
    notes: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return {
            **self.sizes,
            "kind": self.tagger.summary.kind,
            "language": self.tagger.language,
            "types": self.tagger.types,
            **self.tagger.details(),
            "dev": self.dev and self.dev.to_dict(),
        }


def train_file(
    kind: str,
    train: StrPath,
    output: StrPath,
    *,
    dev: StrPath | None = None,
    language: Language | str | None = None,
    vectors: StrPath | None = None,
    encoder: StrPath | None = None,
    preset: Preset | str = Preset.BEST,
    epochs: int | None = None,
    hide: float = 0.0,
    swap: float = 0.0,
    monocase: bool = False,
    restricted: bool = True,
    seed: int = 0,
    progress: Progress = silent,
    **reading: Unpack[Reading],
) -> Trained:
    """Train one of our taggers, and store it in the folder ``output``.

    It is scored on ``dev``, and a neural system keeps the epoch that scores best there.
    """
    recipe = Recipe(
        vectors=vectors,
        encoder=encoder,
        preset=preset,
        epochs=epochs,
        hide=hide,
        swap=swap,
        monocase=monocase,
        restricted=restricted,
        seed=seed,
    )
    checked_kind(kind, recipe)
    STORE.check(output, [train, dev, *sources_of(recipe)])
    corpora = [Corpus(path, reading) for path in (train, dev) if path is not None]
    whole, gold = read_corpus(corpora[0]), None if dev is None else read_corpus(corpora[1])
    text = _fully_labelled(whole)
    if (
        gold
        and (theirs := labels_of(gold))
        and labels_of(text).isdisjoint(theirs)
        and labels_of(text)
    ):
        cause = f"none of its types ({', '.join(sorted(theirs)[:8])}) is in the training text"
        raise InputError(cause, "Give --dev text that is labelled alike, or use --map", dev)
    with located(train, whole=True):
        system = train_system(
            kind, text, dev=gold, language=language, recipe=recipe, progress=progress
        )
    with located(dev):
        scored = None if gold is None else _scored(system, gold, progress)
    save_system(system, output)
    notes = [note for corpus in corpora for note in (*corpus.layer_notes("gold"), *corpus.notes)]
    notes += unused_rule_notes(*(corpus.types for corpus in corpora))
    if partial := sum(bool(sentence.unlabelled) for sentence in sentences_of(whole)):
        notes.append(f"{train}: {counted(partial, 'sentence')} with unannotated tokens: left out.")
    return Trained(system, sizes_of(text), scored, tuple(notes))


def _fully_labelled(documents: Iterable[Document]) -> list[Document]:
    kept = (tuple(s for s in document.sentences if not s.unlabelled) for document in documents)
    return [Document(sentences) for sentences in kept if sentences]


def _scored(system: System, gold: Sequence[Document], progress: Progress) -> Score:
    return score(gold, on_labelled_tokens(gold, system.tag(gold, progress=progress)))
