"""Fine-tuning a pretrained encoder, on sentences or on single words."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from math import ceil
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nermend.core import Progress, Sentence
from nermend.formats.schemes import Scheme, spelt
from nermend.languages import Language
from nermend.learning.arrays import Floats
from nermend.taggers.augmenting import Augmenter
from nermend.taggers.base import HIDDEN
from nermend.taggers.epochs import Schedule, run_epochs, seeded, token_f1
from nermend.taggers.huggingface.loading import limit_of, read_encoder
from nermend.taggers.huggingface.network import Network
from nermend.taggers.huggingface.pieces import Splitter, Window
from nermend.taggers.huggingface.subwords import Subwords
from nermend.taggers.huggingface.system import Transformer
from nermend.taggers.system import Kind, Lesson, Preset, Recipe, Summary
from nermend.taggers.tagset import Labelling
from nermend.taggers.tensors import best_device


@dataclass(frozen=True, slots=True)
class _Settings:
    schedule: Schedule
    english: str
    longest: int
    """The most pieces in a training window."""
    scheme: Scheme
    tunes_pieces: bool
    """Whether the table of pieces is trained too, which is slow and gains little."""
    scales_rate: bool
    heaviest: int
    """How many occurrences of a lone word one example may stand for."""


_SETTINGS = {
    Preset.BEST: _Settings(
        Schedule(epochs=2, rate=8e-5, batch=768, decay=0.01, fewest_steps=200),
        english="google-bert/bert-base-cased",
        longest=256,
        scheme=Scheme.BIO,
        tunes_pieces=False,
        scales_rate=True,
        heaviest=10,
    ),
    Preset.PAPER: _Settings(
        Schedule(epochs=3, rate=5e-6, batch=192, decay=0.0),
        english="google-bert/bert-large-cased",
        longest=128,
        scheme=Scheme.IO,
        tunes_pieces=True,
        scales_rate=False,
        heaviest=1,
    ),
}
_BASE_WIDTH = 768
_ENCODERS = {
    Language.CHINESE: "google-bert/bert-base-chinese",
    Language.OTHER: "google-bert/bert-base-multilingual-cased",
}


class _Example(NamedTuple):
    window: Window
    targets: Floats
    """(words, tags): how many times each word had each tag."""
    sentence: Sentence | None = None
    """If the window holds all of one."""


def fine_tune(kind: Kind, lesson: Lesson, recipe: Recipe, progress: Progress) -> Transformer:
    settings, by_word = _SETTINGS[Preset(recipe.preset)], kind is Kind.TRANSFORMER_WORD
    source = os.fspath(recipe.encoder or _ENCODERS.get(lesson.language, settings.english))
    labelling = Labelling(lesson.types, Scheme.IO if by_word else settings.scheme)
    tags, device = labelling.tag_set.tags, best_device()
    with seeded(recipe.seed):
        tokenizer, model = read_encoder(source.removeprefix("hf:"), [spelt(tag) for tag in tags])
        model.to(device).get_input_embeddings().requires_grad_(settings.tunes_pieces)
        subwords = Subwords(tokenizer)
        splitter = Splitter(subwords, min(settings.longest, limit_of(tokenizer, model)))
        columns = [[column] for column in range(len(tags))]
        network = Network(model, device, settings.schedule.batch, subwords.padding, columns)
        if by_word:
            examples = _words(lesson, labelling, splitter, settings.heaviest)
        else:
            examples = _sentences(lesson.sentences, labelling, splitter)
        shares = {"hide": recipe.hide, "swap": recipe.swap}
        alter = Augmenter(
            lesson.sentences, **shares, stand_in=lambda _: lambda _: HIDDEN, seed=recipe.seed
        )

        def loss(batch: Sequence[int]) -> Tensor:
            taken = [examples[index] for index in batch]
            if recipe.hide or recipe.swap:
                altered = [alter(each.sentence) for each in taken if each.sentence]
                taken = [each for each in taken if not each.sentence]
                taken += _sentences(altered, labelling, splitter)
            with _mixed_precision(device):
                logits = network.run([each.window for each in taken]).logits
            firsts = [each.window.firsts for each in taken]
            rows = [row for row, each in enumerate(firsts) for _ in each]
            chances = logits[rows, np.concatenate(firsts)].float().log_softmax(dim=-1)
            targets = np.concatenate([each.targets for each in taken], dtype=np.float32)
            total: Tensor = -(chances * torch.from_numpy(targets).to(device)).sum()
            return total / settings.schedule.batch

        def judge() -> float:
            with _mixed_precision(device):
                scores = _scores(network, splitter, [s.tokens for s in lesson.dev], by_word)
            return token_f1(lesson.dev, labelling.tag_set.candidates(scores, 1))

        history = run_epochs(
            model,
            [len(example.window.pieces) for example in examples],
            loss,
            judge if lesson.dev else None,
            _scaled(settings.schedule, model.config.hidden_size)
            if settings.scales_rate
            else settings.schedule,
            epochs=recipe.epochs,
            progress=progress,
        )
    return Transformer(Summary(kind, lesson.language, lesson.types, history), tokenizer, model)


def _scaled(schedule: Schedule, width: int) -> Schedule:
    """The rate is set for a base model. A narrower one needs more, and a wider one less."""
    return replace(schedule, rate=schedule.rate * _BASE_WIDTH / width)


def _sentences(
    sentences: Sequence[Sentence], labelling: Labelling, splitter: Splitter
) -> list[_Example]:
    examples, one_hot = list[_Example](), np.eye(len(labelling.tag_set.tags))
    cut = splitter.windows([sentence.tokens for sentence in sentences])
    for sentence, windows in zip(sentences, cut, strict=True):
        ends = np.cumsum([len(window.firsts) for window in windows])
        targets = np.split(one_hot[labelling.path(sentence)], ends[:-1])
        examples += map(_Example, windows, targets, repeat(sentence if len(windows) == 1 else None))
    return examples


def _words(
    lesson: Lesson, labelling: Labelling, splitter: Splitter, heaviest: int
) -> list[_Example]:
    """Each word weighs as much as all of its occurrences, in fewer examples."""
    counts: dict[str, Floats] = defaultdict(lambda: np.zeros((1, len(labelling.tag_set.tags))))
    for sentence in lesson.sentences:
        for word, tag in zip(sentence.tokens, labelling.path(sentence), strict=True):
            counts[word][0, tag] += 1
    examples = []
    cut = splitter.windows([(word,) for word in counts])
    for targets, (window,) in zip(counts.values(), cut, strict=True):
        copies = ceil(targets.sum() / heaviest)
        examples += [_Example(window, targets / copies)] * copies
    return examples


def _scores(
    network: Network, splitter: Splitter, sentences: Sequence[tuple[str, ...]], by_word: bool
) -> list[Floats]:
    if not by_word:
        return network.scores(splitter.windows(sentences))
    words = list({word: None for tokens in sentences for word in tokens})
    rows = dict(zip(words, network.scores(splitter.windows([(w,) for w in words])), strict=True))
    return [np.concatenate([rows[word] for word in tokens]) for tokens in sentences]


def _mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it. Emulated, it is far slower than float32."""
    if device.type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has_instructions = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
        is_native = device.type == "cpu" and has_instructions()
    return torch.autocast(device.type, torch.bfloat16, enabled=is_native)
