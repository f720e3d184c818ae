"""Getting models, with a hub on loopback that counts what it is asked."""

import hashlib
import json
import logging
import shutil
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import timm
import torch
from safetensors.torch import load_file, save_file

import scenessl
from scenessl.core.errors import UnavailableError
from scenessl.encoder import hub as fetching
from scenessl.encoder.captions import Captioner
from scenessl.encoder.siglip import Words
from scenessl.runtime import progress

COMMIT = "c0" * 20
TIMM, SIGLIP, CAPTIONER = "timm/test_resnet.r160_in1k", "tiny/siglip", "tiny/captioner"
SHOTS = torch.zeros(1, 3, 32, 32, 3, dtype=torch.uint8)
# What each use of a model gives, to show that it is the same whichever way the model came.
USES = {
    "timm": lambda: scenessl.load_encoder("test_resnet.r160_in1k@32x32")(SHOTS).tolist(),
    "timm by repository": lambda: scenessl.load_encoder(f"hf-hub:{TIMM}@32x32")(SHOTS).tolist(),
    "pictures": lambda: scenessl.load_encoder(SIGLIP)(SHOTS).tolist(),
    "words": lambda: Words(SIGLIP).texts(["red hill"]).tolist(),
    "captions": lambda: Captioner(CAPTIONER, "fp32").describe([np.zeros((32, 32, 3), np.uint8)]),
}


def write_captioner(folder):
    import tokenizers
    import transformers

    special = ["<fake_token_around_image>", "<image>", "<end_of_utterance>", "<global-img>"]
    vocabulary = {word: number for number, word in enumerate(["?", "red", *special])}
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "?"))
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="?")
    pictures = transformers.Idefics3ImageProcessor(size={"longest_edge": 16}, max_image_size={"longest_edge": 16})
    transformers.Idefics3Processor(pictures, tokenizer, image_seq_len=1, chat_template="<image>").save_pretrained(
        folder
    )
    tower = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.Idefics3Config(
        vision_config=tower | {"image_size": 16, "patch_size": 8},
        text_config=tower | {"model_type": "llama", "vocab_size": len(vocabulary)},
        image_token_id=vocabulary["<image>"],
        pad_token_id=0,
    )
    # In several files, as large models are.
    transformers.Idefics3ForConditionalGeneration(config).save_pretrained(folder, max_shard_size="6KB")


@pytest.fixture(scope="module")
def repositories(tmp_path_factory, siglip):
    root = tmp_path_factory.mktemp("repositories")
    torch.manual_seed(0)
    timm.models._hub.save_for_hf(timm.create_model("test_resnet"), root / TIMM, safe_serialization=True)
    shutil.copytree(siglip, root / SIGLIP)
    (root / SIGLIP / "pytorch_model.bin").write_text("the same weights again, which nobody should download")
    write_captioner(root / CAPTIONER)
    return root


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        parts = self.path.strip("/").split("/")
        is_listing = parts[:2] == ["api", "models"]
        path = self.server.root.joinpath(*(parts[2:4] if is_listing else parts[:2] + parts[4:]))
        if not path.exists():
            self.answer(404, b"", {"X-Error-Code": "RepoNotFound"})
        elif is_listing:
            files = [{"rfilename": file.name} for file in sorted(path.iterdir())]
            self.answer(200, json.dumps({"id": path.name, "sha": COMMIT, "siblings": files}).encode(), {})
        else:
            body = path.read_bytes()
            tag = hashlib.sha256(body).hexdigest()
            self.answer(200, body, {"X-Repo-Commit": COMMIT, "ETag": tag, "X-HF-Warning": f"{tag}; please log in"})

    do_HEAD = do_GET

    def answer(self, status, body, headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def use_port(monkeypatch, tmp_path):
    """Does what HF_ENDPOINT and HF_HOME would, had they been set before the import."""
    constants = huggingface_hub.constants
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def use(port):
        endpoint = f"http://127.0.0.1:{port}"
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", endpoint + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(huggingface_hub.hf_api.api, "endpoint", endpoint)

    return use


@pytest.fixture
def hub(repositories, use_port):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.root, server.requests = repositories, []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        use_port(server.server_port)
        yield server
        server.shutdown()


@pytest.fixture(params=["refuses", "never answers"])
def lose_hub(request, use_port, monkeypatch):
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        if request.param == "never answers":
            listener.listen()

        def lose():
            monkeypatch.setattr(fetching, "_SECONDS_TO_ANSWER", 0.05)
            use_port(listener.getsockname()[1])

        yield lose


def cached(tmp_path, pattern):
    return sorted(tmp_path.glob(f"cache/*/snapshots/*/{pattern}"))


@pytest.mark.parametrize("use", USES)
def test_a_model_is_downloaded_in_silence_and_the_hub_is_never_asked_again(hub, capfd, caplog, use):
    capfd.readouterr()
    first = USES[use]()
    assert any(".safetensors" in request for request in hub.requests)
    assert not any(".bin" in request for request in hub.requests)
    hub.requests.clear()
    assert USES[use]() == first
    assert hub.requests == []
    assert capfd.readouterr() == ("", "")
    assert [record for record in caplog.records if record.levelno >= logging.WARNING] == []


def test_a_timeout_of_years_does_not_stop_a_download(hub, monkeypatch, tmp_path):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_ETAG_TIMEOUT", 10**9)
    USES["timm"]()
    assert cached(tmp_path, "model.safetensors")
    assert huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT == 10**9


def test_the_weights_are_the_published_ones(hub, repositories):
    published = load_file(repositories / TIMM / "model.safetensors")
    for name in ("test_resnet.r160_in1k", f"hf-hub:{TIMM}"):
        loaded = scenessl.load_encoder(f"{name}@32x32").backbone.state_dict()
        assert all(torch.equal(weight, published[key]) for key, weight in loaded.items())


def test_a_download_shows_our_own_progress(hub, caplog, monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", -1)
    with caplog.at_level(logging.INFO, "scenessl"):
        USES["timm"]()
    assert caplog.messages == [f"downloading {TIMM}, which is needed only once", "downloading model.safetensors: 100%"]


@pytest.mark.parametrize("use", USES)
def test_with_nothing_cached_and_no_hub_the_error_says_so(lose_hub, use):
    lose_hub()
    with pytest.raises(UnavailableError, match="hub cannot be reached"):
        USES[use]()


@pytest.mark.parametrize(
    ("use", "lost"), [("words", "tokenizer.json"), ("pictures", "model.safetensors"), ("captions", "model-00002-*")]
)
def test_a_half_cached_model_is_completed_or_refused(tmp_path, hub, lose_hub, use, lost):
    whole = USES[use]()
    (file,) = cached(tmp_path, lost)
    file.unlink()
    assert USES[use]() == whole
    file.unlink()
    lose_hub()
    with pytest.raises(UnavailableError, match="has not been fully downloaded"):
        USES[use]()


@pytest.mark.parametrize("use", ["timm", "pictures"])
def test_a_damaged_download_is_mended_as_the_error_says(tmp_path, hub, use):
    whole = USES[use]()
    (weights,) = cached(tmp_path, "model.safetensors")
    weights.write_bytes(weights.read_bytes()[:100])
    with pytest.raises(UnavailableError, match="delete") as raised:
        USES[use]()
    named = Path(str(raised.value).rpartition("delete ")[2])
    assert named.parent == tmp_path / "cache"
    shutil.rmtree(named)
    assert USES[use]() == whole


def test_a_missing_model_stops_a_batch_at_its_first_input(tmp_path, hub, library, cli, monkeypatch):
    words = ["segment", library, "--output", tmp_path / "out", "--encoder", "test_resnet.r160_in1k@32x32"]
    assert "downloading" not in cli(*words, "--quiet").err
    shutil.rmtree(tmp_path / "cache")
    hub.root, hub.requests = tmp_path / "nothing", []
    done = cli(*words, "--json")
    assert done.json == {"error": f"{TIMM}: is neither a folder nor a model on the Hugging Face hub", "exit_status": 1}
    assert len(hub.requests) == 1


@pytest.mark.parametrize(
    "name", ["./siglip", "/siglip", "models/siglip", "my models/siglip", "a/b/siglip", "local-dir:absent", "empty"]
)
def test_a_mistyped_folder_is_named_in_the_error(tmp_path, monkeypatch, hub, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    for load in (scenessl.load_encoder, Words, Captioner):
        with pytest.raises(scenessl.InputError) as raised:
            load(name)
        assert str(raised.value).startswith(f"{name}: ")


def test_a_folder_that_lacks_its_tokenizer_or_some_weights_is_refused(tmp_path, siglip):
    folder = shutil.copytree(siglip, tmp_path / "siglip")
    weights = load_file(folder / "model.safetensors")
    del weights["text_model.head.weight"]
    save_file(weights, folder / "model.safetensors")
    with pytest.raises(UnavailableError, match=r"no weights for text_model\.head\.weight"):
        Words(str(folder))
    (folder / "tokenizer.json").unlink()
    with pytest.raises(UnavailableError, match=r"has no tokenizer\.json"):
        Words(str(folder))
