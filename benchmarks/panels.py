"""Agarwal et al.'s systems and their output, each made once and kept in a work folder."""

import sys
import time
from argparse import Namespace
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from nermend.core import Document, sentences_of
from nermend.core.display import percent
from nermend.core.documents import regroup
from nermend.formats import read
from nermend.formats.columns.writing import as_columns
from nermend.live import load_tagger
from nermend.scoring import score
from nermend.taggers.system import Kind, Recipe
from nermend.taggers.systems import holds_system, save_system, train_system

MASKED = "masked"
SYSTEMS = *(kind.value for kind in Kind if kind is not Kind.HMM), MASKED

Text = tuple[Document, ...]


def thinned(text: Text, step: int) -> Text:
    return (Document(tuple(sentences_of(text))[::step]),)


@dataclass(frozen=True, eq=False)
class Panel:
    """A test set, and the systems that are trained for it."""

    name: str
    train: Text
    dev: Text | None
    test: Text
    folder: Path
    options: Namespace

    def model(self, kind: str) -> Path:
        folder, options = self.folder / kind, self.options
        if not holds_system(folder):
            print(f"Training {folder}", file=sys.stderr)
            recipe, start = Recipe(preset=options.preset), time.process_time()
            if kind.startswith(Kind.TRANSFORMER):
                recipe = replace(recipe, encoder=options.encoder, epochs=options.tuning_epochs)
            elif kind != Kind.LOOKUP:
                recipe = replace(recipe, vectors=options.vectors)
            save_system(train_system(kind, self.train, dev=self.dev, recipe=recipe), folder)
            Path(f"{folder}.seconds").write_text(str(time.process_time() - start))
        return folder

    def seconds(self, kind: str) -> str:
        if kind == MASKED:
            return ""
        return f"{float(Path(f'{self.model(kind)}.seconds').read_text()):.0f}"

    def texts(self, *kinds: str) -> list[Text]:
        """The gold and these systems' outputs, on the sentences that all of them tagged."""
        step = self.options.masked_step if MASKED in kinds else 1
        outputs = (
            self._output(k) if k == MASKED else thinned(self._output(k), step) for k in kinds
        )
        return [thinned(self.test, step), *outputs]

    def f1(self, kind: str, *, typed: bool = True) -> str:
        return percent(score(*self.texts(kind), level="token", typed=typed).overall.f1)

    @cache  # noqa: B019 (panels last as long as the run)
    def _output(self, kind: str) -> Text:
        file = self.folder / f"{kind}.{self.name}.conll"
        text = thinned(self.test, self.options.masked_step) if kind == MASKED else self.test
        if not file.exists():
            name = f"masked:{self.model('transformer')}" if kind == MASKED else self.model(kind)
            print(f"Tagging {file}", file=sys.stderr)
            file.write_text(as_columns(load_tagger(name).tag(text)), "utf-8")
        return regroup(sentences_of(read(file)), text)
