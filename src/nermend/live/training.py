"""Training one of our taggers on a file."""

from dataclasses import dataclass
from typing import Any, Unpack

from nermend.core import InputError, Progress, silent
from nermend.core.errors import located
from nermend.core.outputs import StrPath
from nermend.core.text import labels_of, sizes_of
from nermend.formats import Reading, read
from nermend.languages import Language
from nermend.scoring import Score, score
from nermend.taggers.system import STORE, Preset, Recipe, System
from nermend.taggers.systems import checked_kind, save_system, sources_of, train_system


@dataclass(frozen=True, slots=True)
class Trained:
    tagger: System
    sizes: dict[str, int]
    """The sentences, tokens and names of the training text."""
    dev: Score | None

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
    text = read(train, **reading)
    gold = None if dev is None else read(dev, **reading)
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
        scored = None if gold is None else score(gold, system.tag(gold, progress=progress))
    save_system(system, output)
    return Trained(system, sizes_of(text), scored)
