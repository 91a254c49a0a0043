"""Auditing a gold, alone or with the help of taggers' output."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

from nermend.audit.decisions import places
from nermend.audit.edits import in_gold_types
from nermend.audit.suspects import COLUMNS, Suspect, suspects_of
from nermend.core import Document, Progress, sentences_of, silent
from nermend.core.errors import located
from nermend.core.outputs import StrPath
from nermend.core.text import labels_of, regrouped, sizes_of
from nermend.formats import Reading, Scheme
from nermend.formats.corpus import Corpus
from nermend.formats.documents import read_gold
from nermend.formats.tables import check_table, write_table
from nermend.languages import Language
from nermend.repair import fit
from nermend.repair.fitting import check_options
from nermend.scoring import Align, read_pair, score
from nermend.scoring.pairs import gold_pair
from nermend.scoring.several import read_pairs
from nermend.scoring.sides import require_different, require_one_standard_input
from nermend.taggers.system import Recipe
from nermend.taggers.systems import sources_of

_TOO_LITTLE = (
    "The gold is too small to learn from, so only strings that it labels in two ways are found. "
    "Give a tagger's output too."
)


@dataclass(frozen=True, slots=True)
class Audit:
    suspects: tuple[Suspect, ...]
    """The most suspect first. No two overlap."""
    names: int
    """How many the gold has."""
    notes: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return {"names": self.names, "suspects": [each.to_dict() for each in self.suspects]}


def audit(
    gold: Sequence[Document],
    predictions: Sequence[Sequence[Document]] = (),
    *,
    train: Sequence[Document] | None = None,
    encoder: StrPath | None = None,
    language: Language | str | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Audit:
    """Rank the labels that are probably wrong. No tagger or encoder may have learnt the gold."""
    fitted = fit(
        gold,
        *to_repair(gold, predictions),
        train=train,
        encoder=encoder,
        language=language,
        seed=seed,
        progress=progress,
    )
    found, where = suspects_of(gold, predictions, fitted), places(gold)
    suspects = tuple(replace(each, place=where[each.index]) for each in found)
    notes = () if predictions or fitted.beliefs else (_TOO_LITTLE,)
    return Audit(suspects, sizes_of(gold)["names"], notes)


def audit_files(
    gold: StrPath,
    predictions: Sequence[StrPath] = (),
    *,
    output: StrPath | None = None,
    train: StrPath | None = None,
    encoder: StrPath | None = None,
    language: Language | str | None = None,
    align: Align | str = Align.TOKENS,
    scheme: Scheme | str | None = None,
    seed: int = 0,
    progress: Progress = silent,
    **reading: Unpack[Reading],
) -> Audit:
    """``output`` names a table of the suspects."""
    check_options(encoder, None)
    check_table(output, [gold, train, *predictions, *sources_of(Recipe(encoder=encoder))])
    require_one_standard_input(gold, train, *predictions)
    require_different(gold, predictions, reading)
    training = None if train is None else read_gold(train, reading)
    how: dict[str, Any] = {"align": align, "scheme": scheme, **reading}
    if predictions:
        types = labels_of(training or ())
        pairs = list(read_pairs(gold, predictions, train_types=types, **how).values())
    elif is_both := bool(reading.get("pred_column")):
        pairs = [read_pair(gold, **how)]
    else:
        pairs = [gold_pair(Corpus(gold, reading))]
    with located(gold):
        outputs = [pair.predicted for pair in pairs if predictions or is_both]
        result = audit(
            pairs[0].gold,
            outputs,
            train=training,
            encoder=encoder,
            language=language,
            seed=seed,
            progress=progress,
        )
    if output is not None:
        write_table(Path(output), COLUMNS, (each.to_dict() for each in result.suspects))
    notes = dict.fromkeys(note for pair in pairs for note in pair.notes)
    return replace(result, notes=(*notes, *result.notes))


def to_repair(
    gold: Sequence[Document], predictions: Sequence[Sequence[Document]]
) -> Sequence[Sequence[Document]]:
    """The best tagger leads, since repair reads its scores most closely. With none, repair starts
    from no entities."""

    def f1(predicted: Sequence[Document]) -> float:
        return score(gold, regrouped(in_gold_types(gold, predicted), gold)).overall.f1

    if not predictions:
        return [regrouped((each.untagged() for each in sentences_of(gold)), gold)]
    return sorted(predictions, key=f1, reverse=True)
