"""Models in folders and on a mock Hub: their weights, their revisions, and never their code."""

import hashlib
import json
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from helpers import document, tiny_encoder, write
from nermend.core import InputError
from nermend.live import load_tagger
from nermend.repair import fit_tagger, load, save

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
huggingface_hub = pytest.importorskip("huggingface_hub")

NAME = "someone/tagger"
TEXT = [document("Mr [PER Jordan] left .", "Boats reached [LOC Skarne] .")]


class Hub(BaseHTTPRequestHandler):
    """One model, whose revisions are folders. It notes any other request as a stray."""

    def do_GET(self):
        path, revisions = unquote(urlsplit(self.path).path), self.server.revisions
        commits = {hashlib.sha1(name.encode()).hexdigest(): name for name in revisions}
        known = {name: commit for commit, name in commits.items()} | {c: c for c in commits}
        api, files = f"/api/models/{NAME}", f"/{NAME}/resolve/"
        if path.startswith(files):
            revision, _, file = path.removeprefix(files).rpartition("/")
        elif path == api or path.startswith(f"{api}/revision/"):
            revision, file = path.partition("/revision/")[2] or "main", None
        elif path.startswith(f"{api}/tree/"):
            return self.answer(200, b"[]")
        else:
            self.server.strays.append(path)
            return self.answer(404)
        if not (commit := known.get(revision)):
            return self.answer(404, **{"X-Error-Code": "RevisionNotFound"})
        if file is None:
            return self.answer(200, json.dumps({"id": NAME, "sha": commit}).encode())
        found, headers = revisions[commits[commit]] / file, {"X-Repo-Commit": commit}
        if not found.is_file():
            return self.answer(404, **headers, **{"X-Error-Code": "EntryNotFound"})
        data = found.read_bytes()
        return self.answer(200, data, ETag=hashlib.sha256(data).hexdigest(), **headers)

    do_HEAD = do_POST = do_GET

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Its revisions, to fill in. Nothing may ask for a conversion, in any thread."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.revisions, server.strays, conversions = {}, [], []
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address, constants = f"http://127.0.0.1:{server.server_port}", huggingface_hub.constants
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(huggingface_hub.hf_api.api, "endpoint", address)
    monkeypatch.setattr("transformers.utils.hub._hf_api", None, raising=False)  # it keeps one
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("DISABLE_SAFETENSORS_CONVERSION", raising=False)
    monkeypatch.setattr(
        "transformers.modeling_utils.auto_conversion", lambda *a, **_: conversions.append(a)
    )
    yield server.revisions
    server.shutdown()
    server.server_close()
    assert conversions == []
    assert [path for path in server.strays if NAME in path] == []


def tagger_in(folder, label="PER", weights="safetensors"):
    """A model that gives every word this label."""
    model = transformers.AutoModelForTokenClassification.from_pretrained(
        tiny_encoder(folder), id2label={0: "O", 1: f"B-{label}"}
    )
    model.classifier.bias.data = torch.tensor([0.0, 9.0])
    state = {key: value.clone() for key, value in model.state_dict().items()}
    model.save_pretrained(folder / "saved", max_shard_size="20KB" if "shards" in weights else "1GB")
    (folder / "model.safetensors").unlink()
    for file in (folder / "saved").iterdir():
        if file.name == "config.json" or "safetensors" in weights:
            shutil.copy(file, folder)
    shutil.rmtree(folder / "saved")
    if weights == "pickle":
        torch.save(state, folder / "pytorch_model.bin")
    if weights == "pickle shards":
        files = {key: f"part-{number % 2}.bin" for number, key in enumerate(state)}
        for file in set(files.values()):
            torch.save({key: state[key] for key in state if files[key] == file}, folder / file)
        index = {"metadata": {}, "weight_map": files}
        write(folder / "pytorch_model.bin.index.json", json.dumps(index))
    return folder


def labels(tagger):
    return [span.label for span in tagger.tag([document("Mr Jordan")])[0].sentences[0].spans]


def tune(cli, encoder):
    train = write(Path("train.conll"), TEXT)
    return cli("train", "transformer", train, "--encoder", encoder, "--epochs", 1, "-o", "tuned")


@pytest.mark.parametrize(
    "weights", ["safetensors", "safetensors shards", "pickle", "pickle shards"]
)
def test_weights_load_alike_from_a_folder_and_the_hub(weights, hub, cli, tmp_path, monkeypatch):
    hub["main"] = folder = tagger_in(tmp_path / "model", weights=weights)
    assert any(folder.glob("*.index.json")) == ("shards" in weights)
    for source in (folder, NAME):
        assert labels(load_tagger(f"hf:{source}")) == ["PER", "PER"]
        assert tune(cli, source).status == 0
        assert Path("tuned/model.safetensors").exists()
    hub.clear()
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    assert labels(load_tagger(f"hf:{NAME}")) == ["PER", "PER"]


class MakesFolder:
    def __reduce__(self):
        return os.mkdir, ("ran",)


@pytest.mark.parametrize(
    ("state", "message"),
    [({"weight": MakesFolder()}, "more than tensors"), (None, "found no model.safetensors")],
)
def test_weights_are_refused_alike(state, message, hub, cli, tmp_path, capsys, monkeypatch):
    hub["main"] = folder = tagger_in(tmp_path / "model", weights="none")
    if state:
        torch.save(state, folder / "pytorch_model.bin")
    monkeypatch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")
    text = write(tmp_path / "in", "Mr Jordan")
    capsys.readouterr()
    for source in (folder, NAME):
        cli("tag", f"hf:{source}", text, "-o", "out").assert_refused(message)
        tune(cli, source).assert_refused(message)
    assert not Path("ran").exists()


def test_a_model_cannot_choose_code_to_run(hub, cli, tmp_path, capsys):
    hub["main"] = folder = tagger_in(tmp_path / "model")
    config, text = json.loads((folder / "config.json").read_text()), write(Path("in"), "Mr Jordan")
    write(folder / "config.json", json.dumps(config | {"attn_implementation": "someone/kernel"}))
    assert labels(load_tagger(f"hf:{folder}")) == ["PER", "PER"]
    custom = {"model_type": "mine", "auto_map": {"AutoConfig": "mine.Config"}}
    write(folder / "config.json", json.dumps(custom))
    write(folder / "mine.py", "open('ran', 'w')")
    capsys.readouterr()
    for source in (folder, NAME):
        cli("tag", f"hf:{source}", text, "-o", "out").assert_refused("no code of its own")
        tune(cli, source).assert_refused("no code of its own")
    assert not Path("ran").exists()


def test_a_revision_is_pinned(hub, cli, tmp_path):
    hub["main"] = tagger_in(tmp_path / "new", "LOC")
    hub["v1"] = hub["refs/pr/2"] = tagger_in(tmp_path / "old", "PER")
    (tmp_path / "new/tokenizer.json").unlink()
    for revision in ("v1", "refs/pr/2", hashlib.sha1(b"v1").hexdigest()):
        assert labels(load_tagger(f"hf:{NAME}@{revision}")) == ["PER", "PER"]
    assert set(labels(load_tagger(f"masked:hf:{NAME}@v1"))) == {"PER"}
    assert tune(cli, f"{NAME}@v1").status == 0
    with pytest.raises(InputError, match="no tokenizer"):
        load_tagger(f"hf:{NAME}")


def test_a_repairer_keeps_the_revision(hub, news, tmp_path):
    hub["main"], hub["v1"] = tagger_in(tmp_path / "new", "LOC"), tagger_in(tmp_path / "old", "PER")
    save(fit_tagger(f"hf:{NAME}@v1", news.gold[:3]).repairer, tmp_path / "repairer")
    assert f"hf:{NAME}@v1" in (tmp_path / "repairer/repairer.json").read_text()
    assert labels(load(tmp_path / "repairer").tagger) == ["PER", "PER"]


def test_revisions_that_cannot_be_are_refused(hub, cli, tmp_path, capsys):
    hub["main"] = tagger_in(tmp_path / "model")
    text = write(tmp_path / "in", "Mr Jordan")
    capsys.readouterr()
    for source, message in {
        f"{NAME}@v9": "v9 is not a valid",
        f"{NAME}@": "no revision follows",
        "model@v1": "model is a folder",
    }.items():
        cli("tag", f"hf:{source}", text, "-o", "out").assert_refused(message)
    shutil.copytree("model", "model@v1")
    assert labels(load_tagger("hf:model@v1")) == ["PER", "PER"]
