"""Training one of our taggers on a file, and augmenting a training file."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Unpack

from nermend.core import Document, InputError, Progress, sentences_of, silent
from nermend.core.display import counted
from nermend.core.documents import Tokens, labels_of, sizes_of
from nermend.core.errors import locate_errors
from nermend.core.outputs import StrPath
from nermend.formats import Reading, Scheme
from nermend.formats.converting import Converted
from nermend.formats.corpus import Corpus, unused_rule_notes
from nermend.formats.documents import read_corpus
from nermend.formats.records import Content, Record
from nermend.formats.writing import Output, Spool, parse_contents
from nermend.inputs.alignment import on_labelled_tokens
from nermend.languages import Language
from nermend.scoring import Score, score
from nermend.taggers import Tagger
from nermend.taggers.perturbations import Augmenter, check_shares, mask_token
from nermend.taggers.system import STORE, Preset, Recipe, System
from nermend.taggers.systems import check_kind, save_system, sources_of, train_system

_HIDE, _SWAP = 0.3, 0.4
"""Only the copy is altered, so the whole file has half of each share."""


@dataclass(frozen=True, slots=True)
class Trained:
    tagger: System
    sizes: dict[str, int]
    """The sentences, tokens and entities of the training text."""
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
    check_kind(kind, recipe)
    STORE.check(output, [train, dev, *sources_of(recipe)])
    corpora = [Corpus(path, reading) for path in (train, dev) if path is not None]
    whole, gold = read_corpus(corpora[0]), None if dev is None else read_corpus(corpora[1])
    text = _keep_fully_labelled(whole)
    ours, theirs = labels_of(text), labels_of(gold or ())
    if ours and theirs and ours.isdisjoint(theirs):
        cause = f"none of its types ({', '.join(sorted(theirs)[:8])}) is in the training text"
        raise InputError(cause, "Give --dev text that is labelled alike, or use --map", dev)
    with locate_errors(train, whole=True):
        system = train_system(
            kind, text, dev=gold, language=language, recipe=recipe, progress=progress
        )
    with locate_errors(dev):
        scored = None if gold is None else _score_on_dev(system, gold, progress)
    save_system(system, output)
    notes = [note for corpus in corpora for note in (*corpus.layer_notes("gold"), *corpus.notes)]
    notes += unused_rule_notes(*(corpus.types for corpus in corpora))
    if partial := sum(bool(sentence.unlabelled) for sentence in sentences_of(whole)):
        notes.append(f"{train}: {counted(partial, 'sentence')} with unannotated tokens: left out.")
    return Trained(system, sizes_of(text), scored, tuple(notes))


def augment_file(
    source: StrPath,
    output: StrPath,
    *,
    hide: float = _HIDE,
    swap: float = _SWAP,
    seed: int = 0,
    to: str | None = None,
    scheme: Scheme | str | None = None,
    drop: Iterable[Content | str] = (),
    **reading: Unpack[Reading],
) -> Converted:
    """Write the tokens and entities, and then a copy with some entities swapped and some hidden."""
    check_shares(hide, swap)
    corpus = Corpus(source, reading)
    chosen = Scheme(scheme.lower()) if scheme else corpus.scheme()
    target = Output(output, corpus, to, chosen, parse_contents(drop), may_edit=False)
    if target.is_folder:
        raise InputError("--augment writes one file", "Give OUT an ending, such as .conll", output)
    target.check([])
    sentences = (sentence for record in corpus.records() for sentence in record.sentences)
    alter = Augmenter(sentences, hide=hide, swap=swap, mask_for=_make_mask, seed=seed)
    sizes = Counter[str]()

    def records() -> Iterator[Record]:
        for is_copy in (False, True):
            for record in corpus.records():
                written = tuple(map(alter, record.sentences)) if is_copy else record.sentences
                sizes.update(sizes_of([Document(written)]))
                yield Record(written, markers=record.markers)

    with Spool(target.path) as spool:
        target.write(records(), spool)
    notes = *corpus.layer_notes("gold"), *unused_rule_notes(corpus.types), *target.notes
    return Converted(dict(sizes), (*corpus.notes, *notes))


def _make_mask(tokens: Tokens) -> Callable[[str], str]:
    blank = mask_token(Tagger.hidden, tokens)
    return lambda _: blank


def _keep_fully_labelled(documents: Iterable[Document]) -> list[Document]:
    kept = (tuple(s for s in document.sentences if not s.unlabelled) for document in documents)
    return [Document(sentences) for sentences in kept if sentences]


def _score_on_dev(system: System, gold: Sequence[Document], progress: Progress) -> Score:
    return score(gold, on_labelled_tokens(gold, system.tag(gold, progress=progress)))
