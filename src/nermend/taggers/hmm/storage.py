"""An HMM's folder."""

import msgspec

from nermend.core.outputs import StrPath
from nermend.languages import Language
from nermend.learning.store import Arrays, Store
from nermend.taggers.hmm.events import Numbering
from nermend.taggers.hmm.margins import Band
from nermend.taggers.hmm.model import Model
from nermend.taggers.hmm.states import Layout
from nermend.taggers.hmm.tagger import Hmm
from nermend.taggers.hmm.units import Cut, Reader

STORE = Store("hmm", version=1)


class Summary(msgspec.Struct):
    language: Language
    types: tuple[str, ...]
    monocase: bool
    cut: Cut
    positions: int
    margins: tuple[Band, ...]


class Words(msgspec.Struct):
    words: list[str]
    shapes: list[str]
    listed: dict[str, str]


def save_hmm(hmm: Hmm, folder: StrPath) -> None:
    """Store an HMM in a new or empty folder, or over another HMM."""
    STORE.save(folder, *packed(hmm))


def load_hmm(folder: StrPath) -> Hmm:
    with STORE.open(folder) as (plain, text, arrays):
        return unpacked(
            msgspec.convert(plain, Summary), msgspec.json.decode(text, type=Words), arrays
        )


def packed(hmm: Hmm) -> tuple[Summary, Words, Arrays]:
    reader, model = hmm.reader, hmm.model
    arrays = {"starts": model.starts}
    for level, (keys, counts) in model.counts.items():
        arrays |= {f"{level}.keys": keys, f"{level}.counts": counts}
    positions = model.layout.positions
    return (
        Summary(hmm.language, hmm.types, reader.monocase, reader.cut, positions, hmm.margins),
        Words(model.numbering.words, model.numbering.shapes, reader.listed),
        arrays,
    )


def unpacked(summary: Summary, words: Words, arrays: Arrays) -> Hmm:
    levels = (name.removesuffix(".keys") for name in arrays if name.endswith(".keys"))
    counts = {level: (arrays[f"{level}.keys"], arrays[f"{level}.counts"]) for level in levels}
    layout = Layout(summary.types, summary.positions)
    model = Model(layout, Numbering(words.words, words.shapes), counts, arrays["starts"])
    fits = all(level.keys.shape == level.counts.shape for level in model.levels.values())
    if not fits or len(model.starts) != len(layout.tags) or not summary.margins:
        raise ValueError("its counts do not fit its types")
    reader = Reader(summary.cut, summary.monocase, words.listed)
    return Hmm(reader, model, summary.margins, summary.language)
