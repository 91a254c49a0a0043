"""Opening a prediction beside its gold."""

from nermend.core.errors import located
from nermend.core.outputs import StrPath
from nermend.formats.corpus import Corpus
from nermend.formats.files import File
from nermend.formats.rows.reading import find_shape, read_rows
from nermend.formats.rows.sample import sample_of
from nermend.formats.rows.tag_columns import require_no_rival
from nermend.formats.schemes import Scheme
from nermend.formats.source import Reading, Role, of_prediction


def prediction_of(gold: Corpus, path: StrPath, scheme: Scheme | str | None) -> Corpus:
    file = File(path)
    own = _reading(gold, file)
    return Corpus(file, own, Role.PREDICTION, scheme=scheme, strict=gold.strict, words=gold)


def _reading(gold: Corpus, predicted: File) -> Reading:
    """The columns that were chosen for the gold hold for a prediction that is laid out like it."""
    own = of_prediction(gold.reading)
    token, tag = gold.reading.get("token_column"), gold.reading.get("tag_column")
    if not (token or tag):
        return own
    alike = own | Reading(token_column=token, tag_column=own.get("tag_column") or tag)
    sides = gold, Corpus(predicted, alike, Role.PREDICTION)
    (ours, entry), (theirs, other) = (side.opened(side.files()[0]) for side in sides)
    if not (entry.format.read is other.format.read is read_rows):
        is_key = not str(token).isdecimal() and f'"{token}"' in theirs.head
        return own | Reading(token_column=token) if token and is_key else own
    with located(ours.path, whole=True):
        wanted, shape = sample_of(ours), find_shape(ours)
    with located(theirs.path, whole=True):
        given = sample_of(theirs)
        if (given.width, given.headings) != (wanted.width, wanted.headings):
            has_heading = token and str(token).casefold() in map(str.casefold, given.headings)
            return own | Reading(token_column=token) if has_heading else own
        if tag and not own.get("tag_column"):
            require_no_rival(given, shape.tags)
    return alike
