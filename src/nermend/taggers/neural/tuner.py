"""An encoder while it is being fine-tuned: its frozen layers, its tagging head and its loss."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from nermend.core import InputError, Progress, Sentence
from nermend.core.arrays import Floats
from nermend.core.documents import Tokens
from nermend.encoders.loading import limit_of, read_encoder
from nermend.encoders.models import LoadedModel
from nermend.encoders.pytorch import TorchNetwork, best_device
from nermend.encoders.subwords import Subwords, Window, WindowSplitter
from nermend.formats.tags import OUTSIDE, Scheme, Tag, spell_tag
from nermend.learning.crf import OPENING, posterior
from nermend.taggers.huggingface import tokens_of
from nermend.taggers.neural.epochs import Schedule, run_epochs
from nermend.taggers.system import History
from nermend.taggers.tagset import TagEncoding, side_matrix, side_sums, tags_of

_BASE_WIDTH = 768
_MOST_ASKED = 300
"""The sentences on which a tagger shows how its types relate to the new ones."""
_GENTLE = 0.5
"""The share of the rates for a model that already tags."""


@dataclass(frozen=True, slots=True)
class TuningSettings:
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


FEW_LABELS = TuningSettings(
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
    """A copy of an encoder while it is being tuned."""

    def __init__(self, source: str, types: tuple[str, ...], settings: TuningSettings) -> None:
        self.encoding, self._settings = TagEncoding(types, settings.scheme), settings
        self.tokenizer, model, is_trained = read_encoder(source.removeprefix("hf:"))
        self.model = model.to(device := best_device()).eval()
        model.get_input_embeddings().requires_grad_(settings.tunes_pieces)
        subwords, self.frozen = Subwords(self.tokenizer), FrozenLayers(model, settings.frozen)
        self.splitter = WindowSplitter(
            subwords, min(settings.longest, limit_of(self.tokenizer, model))
        )
        columns = [[column] for column in range(len(self.encoding.tag_set.tags))]
        batch, around = settings.schedule.batch, self.frozen.remembering
        self._network = TorchNetwork(batch, columns, model, device, subwords.padding, around)
        *_, (self._slot, old) = (x for x in model.named_children() if type(x[1]) is nn.Linear)
        self._old = old if is_trained else None
        self._head: nn.Module = nn.Linear(old.in_features, len(columns))
        if settings.schedule.head_rate:
            self._head = Head(old.in_features, self.encoding)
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
        types |= {tag.label: tag.label for tag in tags if tag.label in self.encoding.types}
        self._head.inherit(old, {tag: each[0] for tag, each in outputs.items()}, types)
        return bool(types)

    def examples(self, passages: Sequence[Sequence[Sentence]]) -> list[Example]:
        """The sentences of a passage are read together."""
        examples, one_hot = list[Example](), np.eye(len(self.encoding.tag_set.tags))
        cut = self.splitter.windows([tokens_of(each) for each in passages])
        for passage, windows in zip(passages, cut, strict=True):
            ends = np.cumsum([len(window.firsts) for window in windows])[:-1]
            path = [tag for sentence in passage for tag in self.encoding.path(sentence)]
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
        reader = side_matrix(self.encoding) if settings.scheme is Scheme.BIOES else None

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

    def finish(self) -> LoadedModel:
        """The model, which can be tuned no further."""
        if isinstance(self._head, Head):
            setattr(self.model, self._slot, self._head.plain())
        labels = [spell_tag(tag) for tag in self.encoding.tag_set.tags]
        self.model.config.id2label = dict(enumerate(labels))
        self.model.config.label2id = {label: number for number, label in enumerate(labels)}
        self.frozen.forget()
        return LoadedModel.of(self.tokenizer, self.model)

    def _scores(self, network: TorchNetwork, texts: Sequence[Tokens]) -> list[Floats]:
        with _mixed_precision(network.device):
            return network.scores(self.splitter.windows(texts))

    def _schedule(self, share: float) -> Schedule:
        schedule = self._settings.schedule
        scale = _BASE_WIDTH / self.model.config.hidden_size if self._settings.scales_rate else 1.0
        head_rate = schedule.head_rate and schedule.head_rate * share
        return replace(schedule, rate=schedule.rate * scale * share, head_rate=head_rate)


class FrozenLayers:
    """Lower layers that are not tuned, so that each window goes through them only once."""

    def __init__(self, model: Any, share: float) -> None:
        """An encoder whose layers are not one list, since they share weights, is tuned whole."""
        depth = getattr(model.config, "num_hidden_layers", 0)
        lists = (x for x in model.base_model.modules() if isinstance(x, nn.ModuleList))
        layers = list(next((each for each in lists if len(each) == depth), ()))
        self._lower = layers[: int(share * len(layers))]
        self._states: dict[tuple[int, ...], Tensor] = {}
        self._extras: tuple[None, ...] | None = None
        """What follows the states, where a layer gives a tuple."""
        if self._lower:
            model.base_model.requires_grad_(False)
            for layer in layers[len(self._lower) :]:
                layer.requires_grad_(True)

    def forget(self) -> None:
        self._states.clear()

    @contextmanager
    def remembering(self, windows: Sequence[Window]) -> Iterator[None]:
        """For one pass of the model, in evaluation mode, over this batch."""
        keys = [tuple(window.pieces) for window in windows]
        is_known = all(key in self._states for key in keys)
        replaced = self._lower if is_known else self._lower[-1:]
        if is_known:
            states = pad_sequence([self._states[key] for key in keys], batch_first=True).float()
        for layer in replaced:
            own = partial(self._record, keys, layer.forward)
            layer.forward = (lambda *_, **__: self._output(states)) if is_known else own
        try:
            yield
        finally:
            for layer in replaced:
                del layer.forward

    def _record(
        self,
        keys: Sequence[tuple[int, ...]],
        forward: Callable[..., Any],
        *given: Any,
        **named: Any,
    ) -> Any:
        states = forward(*given, **named)
        if isinstance(states, tuple):
            states, self._extras = states[0], (None,) * (len(states) - 1)
        for key, row in zip(keys, states, strict=True):
            self._states[key] = row[: len(key)].to(torch.bfloat16, copy=True)
        return self._output(states)

    def _output(self, states: Tensor) -> Any:
        return states if self._extras is None else (states, *self._extras)


class Head(nn.Module):
    """A tag's score is the sum of its sides' scores, as in ``learning.crf``. Each has a part that
    all types share, so that a rare type learns its boundaries from the others."""

    def __init__(self, width: int, encoding: TagEncoding) -> None:
        super().__init__()
        self._types, tags = encoding.types, encoding.tag_set.tags
        parts = torch.zeros(3, 1 + len(self._types), len(tags))
        for column, tag in enumerate(tags):
            if tag.label:
                rows = [0, 1 + self._types.index(tag.label)]
                parts[:, rows, column] = torch.tensor(_sides_of(tag))[:, None].float()
        self.parts = nn.Buffer(parts.flatten(0, 1))
        self.base = nn.Buffer(OPENING * parts[0, 0])
        self.weights = nn.Parameter(torch.zeros(len(self.parts), width + 1))
        """With the biases last."""

    def forward(self, states: Tensor) -> Tensor:
        with torch.autocast(states.device.type, enabled=False):
            weights = self.parts.T @ self.weights
            return nn.functional.linear(states.float(), weights[:, :-1], weights[:, -1] + self.base)

    @torch.no_grad()
    def inherit(self, old: nn.Linear, outputs: Mapping[Tag, int], types: Mapping[str, str]) -> None:
        """Start each type from the one of a tagger's that ``types`` gives for it."""
        rows = torch.cat([old.weight, old.bias[:, None]], dim=1)
        rows, weights = rows - rows[outputs[OUTSIDE]], self.weights.view(3, -1, rows.shape[1])
        for new, label in types.items():
            own = {tag.prefix: rows[at] for tag, at in outputs.items() if tag.label == label}
            inside = own.get("I", next(iter(own.values())))
            column = 1 + self._types.index(new)
            weights[0, column], weights[1, column] = own.get("B", inside) - inside, inside
            weights[0, column, -1] -= OPENING

    @torch.no_grad()
    def plain(self) -> nn.Linear:
        """The same scores, from a layer that any library can load."""
        weights = self.parts.T @ self.weights
        linear = nn.Linear(weights.shape[1] - 1, len(weights), device="meta")
        state = {"weight": weights[:, :-1].clone(), "bias": weights[:, -1] + self.base}
        linear.load_state_dict(state, assign=True)
        return linear


def _sides_of(tag: Tag) -> tuple[bool, bool, bool]:
    """Whether its word is known to be an entity's first, any of its words, and its last."""
    return tag.prefix in "BS", tag != OUTSIDE, tag.prefix in "ES"


def sequence_loss(scores: Tensor, wanted: Tensor, lengths: Sequence[int], reader: Floats) -> Tensor:
    """Something with the gradient of the CRF's negative log-likelihood. ``wanted`` has the tags."""
    sizes = np.array(lengths)
    sums = side_sums(scores.detach().cpu().numpy(), reader)
    marginals = posterior(sums, sizes.cumsum() - sizes, sizes).marginals.transpose(1, 0, 2)
    slopes = np.pad(marginals, ((0, 0), (0, 0), (1, 0))).reshape(len(sums), -1) @ reader.T
    return (scores * (torch.from_numpy(slopes).to(scores) - wanted)).sum()


def _mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it. Emulated, it is far slower than float32."""
    if device.type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has_instructions = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
        is_native = device.type == "cpu" and has_instructions()
    return torch.autocast(device.type, torch.bfloat16, enabled=is_native)
