"""Split words reach a model as the pieces of running text, whatever its tokenizer."""

import json
from contextlib import contextmanager
from itertools import accumulate

import pytest

from helpers import document, write
from nermend.core import Document, Sentence
from nermend.core.documents import HIDDEN
from nermend.live import load_tagger, train_file
from nermend.taggers.system import STORE
from nermend.taggers.systems import load_system

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
tokenizers = pytest.importorskip("tokenizers")
pre, normalizers = tokenizers.pre_tokenizers, tokenizers.normalizers

ENGLISH = "Maria flew to Zürich on 1996-08-30 , and Quixby 's son left ."
TEXTS = {
    ENGLISH: ENGLISH.split(),
    "王小明在北京。": list("王小明在北京。"),
    "王小明和Maria Lopez在北京。": ["王小明", "和", "Maria", "Lopez", "在", "北京", "。"],
}
CORPUS = [
    *["Maria flew to Paris on a Monday , and Maria Lopez 's son left ."] * 3,
    *"王小明和在北京。ZüQxb-0123456789ch",
]
SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
LLAMA_3 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
BLOOM = r" ?[^(\s|[.,!?…。，、।۔،])]+"
SIZES = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "pad_token_id": 0}


def split_bytes(pattern):
    split = pre.Split(tokenizers.Regex(pattern), "isolated")
    return pre.Sequence([split, pre.ByteLevel(add_prefix_space=False, use_regex=False)])


def trained(pre_tokenizer, *, is_bytes=False, is_wordpiece=False, normalizer=None):
    models, trainers = tokenizers.models, tokenizers.trainers
    model = (models.WordPiece if is_wordpiece else models.BPE)(unk_token="[UNK]")
    backend = tokenizers.Tokenizer(model)
    backend.pre_tokenizer = pre_tokenizer
    if normalizer:
        backend.normalizer = normalizer
    trainer = (trainers.WordPieceTrainer if is_wordpiece else trainers.BpeTrainer)(
        special_tokens=[*SPECIAL[:-1], tokenizers.AddedToken("[MASK]", lstrip=True, special=True)],
        initial_alphabet=pre.ByteLevel.alphabet() if is_bytes else [],
    )
    backend.train_from_iterator(CORPUS, trainer)
    backend.post_processor = tokenizers.processors.TemplateProcessing(
        single="[CLS] $A [SEP]", special_tokens=[("[CLS]", 2), ("[SEP]", 3)]
    )
    names = {f"{token[1:-1].lower()}_token": token for token in SPECIAL}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, **names)


def rebuilt(kind, **options):
    """A class that makes its own pre-tokenizer, from ``add_prefix_space``."""
    model = json.loads(KINDS["modernbert"]().backend_tokenizer.to_str())["model"]
    merges = [tuple(pair) for pair in model["merges"]]
    return getattr(transformers, kind)(vocab=model["vocab"], merges=merges, **options)


def without_splitting():
    tokenizer = trained(pre.Metaspace())
    tokenizer.backend_tokenizer.pre_tokenizer = None
    steps = [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
    tokenizer.backend_tokenizer.normalizer = normalizers.Sequence(steps)
    return tokenizer


KINDS = {
    "modernbert": lambda: trained(pre.ByteLevel(add_prefix_space=False), is_bytes=True),
    "llama-3": lambda: trained(split_bytes(LLAMA_3), is_bytes=True),
    "bloom": lambda: trained(split_bytes(BLOOM), is_bytes=True),
    "qwen": lambda: rebuilt("Qwen2Tokenizer"),
    "roberta": lambda: rebuilt("RobertaTokenizer", add_prefix_space=True),
    "llama-2": without_splitting,
    "metaspace-first": lambda: trained(pre.Metaspace(prepend_scheme="first")),
    "metaspace-never": lambda: trained(pre.Metaspace(prepend_scheme="never")),
    "wordpiece": lambda: trained(
        pre.BertPreTokenizer(),
        is_wordpiece=True,
        normalizer=normalizers.BertNormalizer(lowercase=False),
    ),
    "bytes": transformers.ByT5Tokenizer,
}
ARCHITECTURES = {"modernbert": "ModernBert", "llama-3": "Llama", "bloom": "Bloom"}


def saved(kind, folder):
    tokenizer = KINDS[kind]()
    tokenizer.save_pretrained(folder)
    config = getattr(transformers, f"{ARCHITECTURES.get(kind, 'Bert')}Config")(
        vocab_size=len(tokenizer), intermediate_size=8, id2label={0: "O", 1: "I-X"}, **SIZES
    )
    torch.manual_seed(0)
    transformers.AutoModelForTokenClassification.from_config(config).save_pretrained(folder)
    return transformers.AutoTokenizer.from_pretrained(folder)


@contextmanager
def inputs(tokenizer):
    """Every row of pieces that a model looks up meanwhile, without its padding."""
    rows = []

    def note(module, arguments):
        if isinstance(module, torch.nn.Embedding) and module.num_embeddings == len(tokenizer):
            padding = tokenizer.pad_token_id
            rows.extend([id_ for id_ in row if id_ != padding] for row in arguments[0].tolist())

    with torch.nn.modules.module.register_module_forward_pre_hook(note):
        yield rows


def tag(tagger, words):
    return tagger.tag([Document((Sentence(words),))])


def opened(name):
    """A tagger that has already tried its built-in sentences."""
    tagger = load_tagger(name, exact=True)
    tag(tagger, ["a"])
    return tagger


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_reads_running_text(kind, tmp_path):
    tokenizer, tagger = saved(kind, tmp_path), opened(f"hf:{tmp_path}")
    for text, words in TEXTS.items():
        with inputs(tokenizer) as rows:
            tag(tagger, words)
        assert rows == [tokenizer(text)["input_ids"]]


def test_a_tokenizer_with_no_unknown_piece_is_not_said_to_lack_words(tmp_path):
    tokenizer = saved("llama-3", tmp_path)
    tokenizer.unk_token = None
    tokenizer.save_pretrained(tmp_path)
    assert load_tagger(f"hf:{tmp_path}").notes([document("a a son")]) == []


@pytest.mark.parametrize("kind", ["modernbert", "llama-3", "bloom", "qwen", "metaspace-never"])
def test_a_word_is_labelled_at_its_first_character_and_not_at_the_space_before(kind, tmp_path):
    tokenizer, words = saved(kind, tmp_path), TEXTS[ENGLISH]
    encoded, starts = tokenizer(ENGLISH), accumulate((len(w) + 1 for w in words[:-1]), initial=0)
    assert {"Ġ", "▁"} & set(encoded.tokens())
    ((window,),) = load_tagger(f"hf:{tmp_path}").splitter.windows([words])
    assert window.firsts == list(map(encoded.char_to_token, starts))


@pytest.mark.parametrize("kind", ["modernbert", "llama-3", "bloom", "wordpiece"])
def test_masking_leaves_the_rest_as_running_text(kind, tmp_path):
    tokenizer, tagger = saved(kind, tmp_path), opened(f"masked:hf:{tmp_path}")
    for words, gap in ((TEXTS[ENGLISH], " "), (list("王小明在北京。"), "")):
        with inputs(tokenizer) as rows:
            tag(tagger, words)
        texts = [gap.join([*words[:at], "[MASK]", *words[at + 1 :]]) for at in range(len(words))]
        assert sorted(rows) == sorted(tokenizer(texts)["input_ids"])


def test_a_hidden_word_keeps_a_space_that_is_never_part_of_a_word(tmp_path):
    tokenizer = saved("bytes", tmp_path)
    ((window,),) = load_tagger(f"hf:{tmp_path}").splitter.windows([("to", HIDDEN, "on")])
    assert tokenizer.convert_ids_to_tokens(window.pieces) == [*"to ", "<unk>", *" on", "</s>"]
    assert window.firsts == [0, 3, 5]


@pytest.mark.parametrize("kind", [*ARCHITECTURES, "qwen", "llama-2"])
def test_training_reads_running_text_and_so_does_the_stored_tagger(kind, tmp_path):
    tokenizer = saved(kind, tmp_path / "encoder")
    text = [document("[PER Maria] flew to Paris .", "王 小 明 在 [LOC 北 京] 。")]
    wanted = sorted(tokenizer(["Maria flew to Paris .", "王小明在北京。"])["input_ids"])
    train, folder = write(tmp_path / "train.conll", text), tmp_path / "tagger"
    with inputs(tokenizer) as rows:
        train_file("transformer", train, folder, encoder=tmp_path / "encoder", epochs=1)
    assert set(map(tuple, rows)) == set(map(tuple, wanted))
    tagger = opened(folder)
    with inputs(tokenizer) as rows:
        tagger.tag(text)
    assert sorted(rows) == wanted


def test_a_stored_tagger_that_was_tuned_on_lone_words_is_still_given_them(tmp_path):
    tokenizer = saved("modernbert", tmp_path / "encoder")
    train = write(tmp_path / "train.conll", [document("[PER Maria] flew to Paris")])
    train_file("transformer", train, tmp_path / "new", encoder=tmp_path / "encoder", epochs=1)
    system = load_system(tmp_path / "new")
    model = {name: data for name, data in system.files().items() if "tagger" not in name}
    STORE.save(tmp_path / "old", STORE.files(system.summary, None, {}, model))
    tagger, words = opened(tmp_path / "old"), ["Maria", "flew", "to", "Paris"]
    with inputs(tokenizer) as rows:
        tag(tagger, words)
    assert rows == [tokenizer(words, is_split_into_words=True)["input_ids"]]


def test_no_piece_lies_across_two_words():
    from nermend.encoders.subwords import Subwords

    tokenizer = transformers.AutoTokenizer.from_pretrained("FacebookAI/xlm-roberta-base")
    assert tokenizer.tokenize("王小明在北京。") == ["▁王", "小", "明", "在北京", "。"]
    (words,) = Subwords(tokenizer).split([("王", "小明", "在", "北京", "。")])
    pieces = [tokenizer.convert_ids_to_tokens(word.pieces) for word in words]
    assert pieces == [["▁王"], ["小", "明"], ["在"], ["北京"], ["。"]]


def test_a_tokenizer_that_is_only_a_sentencepiece_model_is_read(tmp_path):
    import sentencepiece  # the hf extra must bring it

    with (tmp_path / "spiece.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(CORPUS),
            model_writer=file,
            hard_vocab_limit=False,
            character_coverage=1.0,
            minloglevel=2,
        )
    config = transformers.T5Config(
        vocab_size=300, d_model=8, d_ff=8, num_layers=1, id2label={0: "O", 1: "I-X"}
    )
    transformers.T5ForTokenClassification(config).save_pretrained(tmp_path)
    ((window,),) = load_tagger(f"hf:{tmp_path}").splitter.windows([("Maria", "flew", "to")])
    own = sentencepiece.SentencePieceProcessor(str(tmp_path / "spiece.model"))
    assert window.pieces[:-1] == own.encode("Maria flew to")
