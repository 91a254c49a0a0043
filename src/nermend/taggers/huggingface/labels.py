"""Reading a model's label names as tags, and its scores as a CRF's."""

import re
from collections.abc import Sequence

import numpy as np

from nermend.core import InputError
from nermend.core.errors import quoted
from nermend.formats.schemes import OUTSIDE, Tag, is_bare_type, is_label, parse_tag
from nermend.learning.arrays import Floats
from nermend.taggers.tagset import Labelling, special_labels

_UNNAMED = re.compile(r"LABEL_\d+|\d+")
_GIVE_LABELS = "Give the model's tags in order with --labels, as in --labels O,B-PER,I-PER"


def tags_of(labels: Sequence[str], name: str) -> dict[Tag, list[int]]:
    """Each tag, and the outputs that mean it."""
    if all(map(_UNNAMED.fullmatch, labels)):
        cause = f"{name} has no label names, only {', '.join(labels[:2])} and so on"
        raise InputError(cause, _GIVE_LABELS)
    outputs: dict[Tag, list[int]] = {}
    special = special_labels(labels)
    for output, label in enumerate(labels):
        if output in special:
            continue
        tag = parse_tag(label[:1].upper() + label[1:])
        tag = tag or (Tag("I", label) if is_bare_type(label) else None)
        if tag is None or (tag.label and not is_label(tag.label)):
            raise InputError(f"{name} has the label {quoted(label)}, which is no tag", _GIVE_LABELS)
        outputs.setdefault(tag, []).append(output)
    if OUTSIDE not in outputs:
        raise InputError(f"{name} has no label O for words outside names", _GIVE_LABELS)
    return outputs


def side_reader(labelling: Labelling) -> Floats:
    """(tags, sums): what turns BIOES scores into the sums that ``crf.posterior`` takes."""
    tags = list(labelling.tag_set.tags)
    reader = np.zeros((len(tags), 3, 1 + len(labelling.types)))
    for column, label in enumerate(labelling.types, start=1):
        first, inside, last = (tags.index(Tag(prefix, label)) for prefix in "BIE")
        reader[[first, inside, last], [0, 1, 2], column] = 1
        reader[[inside, tags.index(OUTSIDE), inside], [0, 1, 2], column] = -1
    return reader.reshape(len(tags), -1)


def side_sums(scores: Floats, reader: Floats) -> Floats:
    from nermend.learning.crf import OPENING  # scipy is slow to import

    sums = scores @ reader
    sums[:, 0] -= OPENING
    return sums
