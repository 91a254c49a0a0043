"""A copy of an encoder while it is being tuned."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import repeat
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from nermend.core import InputError, Progress, Sentence
from nermend.core.text import Tokens
from nermend.formats.schemes import Scheme, spelt
from nermend.learning.arrays import Floats
from nermend.taggers.epochs import Schedule, run_epochs
from nermend.taggers.huggingface.frozen import FrozenLayers
from nermend.taggers.huggingface.head import Head, sequence_loss
from nermend.taggers.huggingface.labels import side_reader, tags_of
from nermend.taggers.huggingface.loading import limit_of, read_encoder
from nermend.taggers.huggingface.models import Model
from nermend.taggers.huggingface.passages import tokens_of
from nermend.taggers.huggingface.pieces import Splitter, Window
from nermend.taggers.huggingface.pytorch import TorchNetwork
from nermend.taggers.huggingface.subwords import Subwords
from nermend.taggers.system import History
from nermend.taggers.tagset import Labelling
from nermend.taggers.tensors import best_device

_BASE_WIDTH = 768
_MOST_ASKED = 300
"""The sentences on which a tagger shows how its types relate to the new ones."""
_GENTLE = 0.5
"""The share of the rates for a model that already tags."""


@dataclass(frozen=True, slots=True)
class Settings:
    schedule: Schedule
    scheme: Scheme
    """BIOES is trained as a CRF, and any other word by word."""
    longest: int = 256
    """The most pieces in a training window."""
    tunes_pieces: bool = False
    """Whether the table of pieces is trained too, which is slow and gains little."""
    scales_rate: bool = True
    """The rate is set for a base model. A narrower one needs more, and a wider one less."""
    frozen: float = 0.0
    """The share of the layers that stay as they are."""


FEW_LABELS = Settings(
    Schedule(epochs=4, rate=2e-4, batch=256, decay=0.01, fewest_steps=70, head_rate=2e-3),
    Scheme.BIO,
    frozen=2 / 3,
)


class Example(NamedTuple):
    window: Window
    targets: Floats
    """(words, tags): how many times each word had each tag."""
    lengths: Sequence[int] = ()
    """Of the sentences, or their parts, that those words make."""
    sentence: Sentence | None = None
    """If the window holds all of one, and no other."""


class Tuner:
    def __init__(self, source: str, types: tuple[str, ...], settings: Settings) -> None:
        self.labelling, self._settings = Labelling(types, settings.scheme), settings
        self.tokenizer, model, is_trained = read_encoder(source.removeprefix("hf:"))
        self.model = model.to(device := best_device()).eval()
        model.get_input_embeddings().requires_grad_(settings.tunes_pieces)
        subwords, self.frozen = Subwords(self.tokenizer), FrozenLayers(model, settings.frozen)
        self.splitter = Splitter(subwords, min(settings.longest, limit_of(self.tokenizer, model)))
        columns = [[column] for column in range(len(self.labelling.tag_set.tags))]
        batch, around = settings.schedule.batch, self.frozen.remembering
        self._network = TorchNetwork(batch, columns, model, device, subwords.padding, around)
        *_, (self._slot, old) = (x for x in model.named_children() if type(x[1]) is nn.Linear)
        self._old = old if is_trained else None
        self._head: nn.Module = nn.Linear(old.in_features, len(columns))
        if settings.schedule.head_rate:
            self._head = Head(old.in_features, self.labelling)
        setattr(model, self._slot, self._head.to(device))

    def inherit(self, sample: Sequence[Sentence]) -> bool:
        """If the encoder came as a tagger, start each type from its namesake there, or from the one
        that its words most often get in ``sample``. Gives whether any was."""
        labels, outputs, old = self.model.config.id2label, None, self._old
        with suppress(InputError):  # it classifies something else
            outputs = tags_of([str(labels[n]) for n in range(len(labels))], "")
        if not (outputs and old and old.bias is not None and isinstance(self._head, Head)):
            return False
        tags, met = list(outputs), defaultdict[str, Counter[str]](Counter)
        asked = [sentence for sentence in sample if sentence.spans][:_MOST_ASKED]
        setattr(self.model, self._slot, old)
        network = replace(self._network, columns=list(outputs.values()))
        scores = self._scores(network, [sentence.tokens for sentence in asked])
        setattr(self.model, self._slot, self._head)
        for sentence, found in zip(asked, scores, strict=True):
            for span, best in zip(sentence.cover(), found.argmax(axis=1), strict=True):
                if span and tags[best].label:
                    met[span.label][tags[best].label] += 1
        types = {new: olds.most_common(1)[0][0] for new, olds in met.items()}
        types |= {tag.label: tag.label for tag in tags if tag.label in self.labelling.types}
        self._head.inherit(old, {tag: each[0] for tag, each in outputs.items()}, types)
        return bool(types)

    def examples(self, passages: Sequence[Sequence[Sentence]]) -> list[Example]:
        """The sentences of a passage are read together."""
        examples, one_hot = list[Example](), np.eye(len(self.labelling.tag_set.tags))
        cut = self.splitter.windows([tokens_of(each) for each in passages])
        for passage, windows in zip(passages, cut, strict=True):
            ends = np.cumsum([len(window.firsts) for window in windows])[:-1]
            path = [tag for sentence in passage for tag in self.labelling.path(sentence)]
            owners = np.arange(len(passage)).repeat([len(each.tokens) for each in passage])
            lengths = (np.unique_counts(each).counts.tolist() for each in np.split(owners, ends))
            whole = passage[0] if len(windows) == len(passage) == 1 else None
            examples += map(Example, windows, np.split(one_hot[path], ends), lengths, repeat(whole))
        return examples

    def train(
        self,
        examples: Sequence[Example],
        progress: Progress,
        *,
        gently: bool,
        epochs: int | None = None,
        prepare: Callable[[list[Example]], list[Example]] = list,
        judge: Callable[[], float] | None = None,
    ) -> History:
        """``prepare`` sees each batch first, and may alter it."""
        settings, model, device = self._settings, self.model, self._network.device
        reader = side_reader(self.labelling) if settings.scheme is Scheme.BIOES else None

        def loss(batch: Sequence[int]) -> Tensor:
            taken = prepare([examples[index] for index in batch])
            model.base_model.train(not settings.frozen)
            with _mixed_precision(device):
                logits = self._network.run([each.window for each in taken]).logits
            firsts = [each.window.firsts for each in taken]
            rows = [row for row, each in enumerate(firsts) for _ in each]
            scores = logits[rows, np.concatenate(firsts)].float()
            wanted = torch.from_numpy(np.concatenate([x.targets for x in taken])).to(scores)
            if reader is None:
                total: Tensor = -(scores.log_softmax(dim=-1) * wanted).sum()
            else:
                total = sequence_loss(scores, wanted, [n for x in taken for n in x.lengths], reader)
            return total / settings.schedule.batch

        lengths = [len(each.window.pieces) for each in examples]
        schedule = self._schedule(_GENTLE if gently else 1.0)
        return run_epochs(
            model, lengths, loss, judge, schedule, epochs=epochs, progress=progress, head=self._head
        )

    def scores(self, texts: Sequence[Tokens]) -> list[Floats]:
        """Each text's (words, tags) logits."""
        return self._scores(self._network, texts)

    def checkpoint(self) -> Callable[[], None]:
        """What puts the weights back as they are now."""
        state = {k: x.detach().clone() for k, x in self.model.named_parameters() if x.requires_grad}

        def restore() -> None:
            self.model.load_state_dict(state, strict=False)

        return restore

    def finished(self) -> Model:
        """The model, which can be tuned no further."""
        if isinstance(self._head, Head):
            setattr(self.model, self._slot, self._head.plain())
        labels = [spelt(tag) for tag in self.labelling.tag_set.tags]
        self.model.config.id2label = dict(enumerate(labels))
        self.model.config.label2id = {label: number for number, label in enumerate(labels)}
        self.frozen.forget()
        return Model.of(self.tokenizer, self.model)

    def _scores(self, network: TorchNetwork, texts: Sequence[Tokens]) -> list[Floats]:
        with _mixed_precision(network.device):
            return network.scores(self.splitter.windows(texts))

    def _schedule(self, share: float) -> Schedule:
        schedule = self._settings.schedule
        scale = _BASE_WIDTH / self.model.config.hidden_size if self._settings.scales_rate else 1.0
        head_rate = schedule.head_rate and schedule.head_rate * share
        return replace(schedule, rate=schedule.rate * scale * share, head_rate=head_rate)


def _mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it. Emulated, it is far slower than float32."""
    if device.type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has_instructions = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
        is_native = device.type == "cpu" and has_instructions()
    return torch.autocast(device.type, torch.bfloat16, enabled=is_native)
