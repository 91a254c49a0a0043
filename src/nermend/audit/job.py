"""Auditing a gold with the help of some taggers' output."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

from nermend.audit.decisions import places
from nermend.audit.suspects import COLUMNS, Suspect, suspects_of
from nermend.core import Document, InputError, Progress, Sentence, Span, silent
from nermend.core.errors import located
from nermend.core.outputs import StrPath
from nermend.core.text import labels_of, paired, regrouped, sizes_of
from nermend.formats import Reading, Scheme
from nermend.formats.documents import read_gold
from nermend.formats.tables import check_table, write_table
from nermend.languages import Language
from nermend.repair import fit
from nermend.scoring import Align
from nermend.scoring.several import read_pairs
from nermend.scoring.sides import require_different, require_one_standard_input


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
    predictions: Sequence[Sequence[Document]],
    *,
    train: Sequence[Document] | None = None,
    language: Language | str | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Audit:
    """Rank the labels that are probably wrong. No tagger may have been trained on the gold."""
    if not predictions:
        raise InputError("there is no prediction to set against the gold", "Give one or more")
    outputs = predictions if len(predictions) == 1 else [_vote(gold, predictions), *predictions]
    fitted = fit(gold, *outputs, train=train, language=language, seed=seed, progress=progress)
    found, where = suspects_of(gold, predictions, fitted), places(gold)
    suspects = tuple(replace(each, place=where[each.index]) for each in found)
    return Audit(suspects, sizes_of(gold)["names"])


def audit_files(
    gold: StrPath,
    predictions: Sequence[StrPath],
    *,
    output: StrPath | None = None,
    train: StrPath | None = None,
    language: Language | str | None = None,
    align: Align | str = Align.TOKENS,
    scheme: Scheme | str | None = None,
    seed: int = 0,
    progress: Progress = silent,
    **reading: Unpack[Reading],
) -> Audit:
    """``output`` names a table of the suspects."""
    check_table(output, [gold, train, *predictions])
    require_one_standard_input(gold, train, *predictions)
    require_different(gold, predictions, reading)
    training = None if train is None else read_gold(train, reading)
    types = labels_of(training or ())
    found = read_pairs(gold, predictions, align=align, scheme=scheme, train_types=types, **reading)
    pairs = list(found.values())
    with located(gold):
        outputs = [pair.predicted for pair in pairs]
        result = audit(
            pairs[0].gold, outputs, train=training, language=language, seed=seed, progress=progress
        )
    if output is not None:
        write_table(Path(output), COLUMNS, (each.to_dict() for each in result.suspects))
    return replace(result, notes=tuple(dict.fromkeys(n for pair in pairs for n in pair.notes)))


def _vote(
    gold: Sequence[Document], predictions: Sequence[Sequence[Document]]
) -> Sequence[Document]:
    """The names that more than half of them have, which cannot overlap."""
    voted = []
    for row in zip(*(paired(gold, each) for each in predictions), strict=True):
        votes = Counter[Span](span for _, guess in row for span in guess.spans)
        spans = sorted(span for span, count in votes.items() if 2 * count > len(predictions))
        voted.append(Sentence(row[0][0].tokens, tuple(spans)))
    return regrouped(voted, gold)
