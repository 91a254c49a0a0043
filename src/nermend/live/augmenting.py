"""Writing training text with an altered copy, for people who train elsewhere."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Unpack

from nermend.core import Document, InputError
from nermend.core.outputs import StrPath
from nermend.core.text import Tokens, sizes_of
from nermend.formats import Reading, Scheme
from nermend.formats.converting import Converted
from nermend.formats.corpus import Corpus
from nermend.formats.losses import contents
from nermend.formats.mapping import unused_rule_notes
from nermend.formats.records import Content, Record
from nermend.formats.spool import Spool
from nermend.formats.writing import Output
from nermend.taggers import Tagger
from nermend.taggers.augmenting import Augmenter, check_shares
from nermend.taggers.base import stand_in

HIDE, SWAP = 0.3, 0.4
"""Only the copy is altered, so the whole file has half of each share."""


def augment_file(
    source: StrPath,
    output: StrPath,
    *,
    hide: float = HIDE,
    swap: float = SWAP,
    seed: int = 0,
    to: str | None = None,
    scheme: Scheme | str | None = None,
    drop: Iterable[Content | str] = (),
    **reading: Unpack[Reading],
) -> Converted:
    """Write the tokens and names, and then a copy with some names swapped and some hidden."""
    check_shares(hide, swap)
    corpus = Corpus(source, reading)
    chosen = Scheme(scheme.lower()) if scheme else corpus.scheme()
    target = Output(output, corpus, to, chosen, contents(drop), may_edit=False)
    if target.is_folder:
        raise InputError("--augment writes one file", "Give OUT an ending, such as .conll", output)
    target.check([])
    sentences = (sentence for record in corpus.records() for sentence in record.sentences)
    alter = Augmenter(
        sentences,
        hide=hide,
        swap=swap,
        stand_in=_blank,
        seed=seed,
    )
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


def _blank(tokens: Tokens) -> Callable[[str], str]:
    blank = stand_in(Tagger.hidden, tokens)
    return lambda _: blank
