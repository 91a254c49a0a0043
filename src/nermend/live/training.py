"""Training one of our taggers on a file."""

from dataclasses import asdict, dataclass
from typing import Any

from nermend.core import Progress, silent
from nermend.core.errors import located
from nermend.core.outputs import StrPath
from nermend.core.text import sizes_of
from nermend.formats import read
from nermend.languages import Language
from nermend.scoring import Score, score
from nermend.taggers.hmm import Hmm, save_hmm, train_hmm
from nermend.taggers.hmm.storage import STORE
from nermend.taggers.systems import check_kind


@dataclass(frozen=True, slots=True)
class Trained:
    tagger: Hmm
    sizes: dict[str, int]
    """The sentences, tokens and names of the training text."""
    dev: Score | None

    def to_dict(self) -> dict[str, Any]:
        return {
            **self.sizes,
            "language": self.tagger.language,
            "types": self.tagger.types,
            "margins": [asdict(band) for band in self.tagger.margins],
            "dev": self.dev and self.dev.to_dict(),
        }


def train_file(
    kind: str,
    train: StrPath,
    output: StrPath,
    *,
    dev: StrPath | None = None,
    language: Language | str | None = None,
    monocase: bool = False,
    restricted: bool = True,
    encoding: str = "utf-8",
    progress: Progress = silent,
) -> Trained:
    """Train one of our taggers, and store it in the folder ``output``. ``dev`` is only scored."""
    check_kind(kind)
    STORE.check(output, [train, dev])
    text = read(train, encoding=encoding)
    gold = None if dev is None else read(dev, encoding=encoding)
    with located(train, whole=True):
        hmm = train_hmm(
            text, language=language, monocase=monocase, restricted=restricted, progress=progress
        )
    with located(dev):
        scored = None if gold is None else score(gold, hmm.tag(gold, progress=progress))
    save_hmm(hmm, output)
    return Trained(hmm, sizes_of(text), scored)
