"""Repairing a prediction file."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from nermend.core import Progress, silent
from nermend.core.errors import located
from nermend.core.outputs import StrPath, check_files, write_files
from nermend.formats import Scheme
from nermend.formats.opening import require_known_format
from nermend.formats.rewrite import edited_file
from nermend.formats.tables import table_bytes
from nermend.formats.tagging import read_tagging
from nermend.repair.changes import COLUMNS
from nermend.repair.repairer import Repaired
from nermend.repair.storage import load
from nermend.scoring import Align
from nermend.scoring.pairs import ill_formed_notes, read_prediction


def repair_file(
    repairer: StrPath,
    predicted: StrPath,
    output: StrPath,
    *,
    changes: StrPath | None = None,
    text: StrPath | None = None,
    encoding: str = "utf-8",
    align: Align | str = Align.TOKENS,
    scheme: Scheme | str | None = None,
    min_confidence: float = 0.0,
    keep: Iterable[str] = (),
    per_document: bool = False,
    progress: Progress = silent,
) -> Repaired:
    """Write ``predicted`` again with repaired tags and nothing else changed.

    ``repairer`` is a saved repairer's folder. ``text`` gives the tokens of a file that holds only
    tags. ``changes`` names a file in which to list the changes.
    """
    check_files([output, changes], [repairer, predicted, text])
    require_known_format(output)
    loaded = load(repairer)
    file = read_prediction(predicted, text, encoding=encoding, align=align)
    source = read_tagging(file, scheme=scheme, usual=loaded.scheme)
    with located(predicted):
        result = loaded.apply(
            source.documents,
            min_confidence=min_confidence,
            keep=keep,
            per_document=per_document,
            progress=progress,
        )
    contents = {Path(output): edited_file(Path(output), source, result.documents, encoding)}
    if changes is not None:
        rows = [change.to_dict() for change in result.changes]
        contents[Path(changes)] = table_bytes(Path(changes), COLUMNS, rows)
    write_files(contents)
    return replace(result, notes=(*ill_formed_notes(source, "predicted"), *result.notes))
