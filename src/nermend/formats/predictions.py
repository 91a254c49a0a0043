"""Opening a prediction beside its gold."""

from nermend.core.errors import located
from nermend.core.outputs import StrPath
from nermend.formats.corpus import Corpus
from nermend.formats.files import File
from nermend.formats.registry import TABLE
from nermend.formats.rows.reading import read_rows
from nermend.formats.rows.sample import sample_of
from nermend.formats.schemes import Scheme
from nermend.formats.source import Reading, Role, of_prediction


def prediction_of(gold: Corpus, path: StrPath, scheme: Scheme | str | None) -> Corpus:
    file = File(path)
    role = Role.PREDICTION_NAMED_TWICE if gold.role is Role.GOLD_NAMED_TWICE else Role.PREDICTION
    return Corpus(
        file,
        _reading(gold, file),
        role,
        scheme=scheme,
        strict=gold.strict,
        words=gold,
        gold_types=gold.entity_types,
    )


def _reading(gold: Corpus, predicted: File) -> Reading:
    """The columns that were chosen for the gold describe a prediction that is laid out like it."""
    own = of_prediction(gold.reading)
    token, tag = gold.reading.get("token_column"), gold.reading.get("tag_column")
    if not (token or tag):
        return own
    alike = own | Reading(token_column=token, tag_column=tag)
    sides = gold, Corpus(predicted, alike, Role.PREDICTION)
    (ours, entry), (theirs, other) = (side.opened(side.files()[0]) for side in sides)
    if other.format.read is not read_rows:
        is_key = other is TABLE or (not str(token).isdecimal() and f'"{token}"' in theirs.head)
        return own | Reading(token_column=token) if token and is_key else own
    with located(theirs.path, whole=True):
        given = sample_of(theirs)
    with located(ours.path, whole=True):
        if entry.format.read is read_rows and sample_of(ours)[1:3] == (given.width, given.headings):
            return alike
    has_heading = token and str(token).casefold() in map(str.casefold, given.headings)
    return own | Reading(token_column=token) if has_heading else own
