import json
import os
from types import SimpleNamespace

# The tests run side by side, and threads would only fight over the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")

import numpy as np
import pytest
from hypothesis import settings

import scenessl
from scenessl.cli.main import run
from tests import media
from tools.generated_movienet import write_movienet

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture
def cli(capsys):
    """Runs a command in this process."""

    def call(*words):
        status = run([str(word) for word in words])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err, json=json.loads(out) if "--json" in words else None)

    return call


@pytest.fixture(scope="session")
def movienet(tmp_path_factory):
    root = tmp_path_factory.mktemp("movienet")
    splits = write_movienet(root, (4, 1, 1), scenes=4, lines=48)
    store = tmp_path_factory.mktemp("store")
    outcomes = scenessl.ingest(root, store)
    return SimpleNamespace(root=root, splits=splits, store=store, outcomes=outcomes)


@pytest.fixture(scope="session")
def encoder(movienet, tmp_path_factory):
    """The RUN folder of a tiny encoder."""
    return scenessl.pretrain(movienet.store, tmp_path_factory.mktemp("encoder"), config="smoke", steps=4).run


@pytest.fixture
def video(tmp_path):
    """Three shots, with cuts at frames 30 and 71 of 98."""
    return media.write(tmp_path / "film.mp4", media.film())


@pytest.fixture
def library(tmp_path):
    """Two different films named movie.mp4."""
    for folder, lengths in (("a", (30, 30)), ("b", (20, 20, 20))):
        (tmp_path / "in" / folder).mkdir(parents=True)
        media.write(tmp_path / "in" / folder / "movie.mp4", media.film(lengths))
    return tmp_path / "in"


@pytest.fixture(scope="session")
def planted():
    """Writes features whose scenes have the given numbers of shots, with labels beside them; returns the labels."""

    def write(folder, name, lengths, seed=0, noise=0.6, dim=24):
        random = np.random.default_rng(seed)
        scenes = np.repeat(np.arange(len(lengths)), lengths)
        vectors = random.normal(size=(len(lengths), dim))[scenes] + noise * random.normal(size=(len(scenes), dim))
        edges = np.cumsum([0, *random.integers(40, 60, len(scenes))])
        for part in ("features", "labels"):
            (folder / part).mkdir(parents=True, exist_ok=True)
        frames = np.column_stack([edges[:-1], edges[1:]])
        np.savez(folder / "features" / f"{name}.npz", features=vectors.astype(np.float32), frames=frames, fps=25)
        labels = np.diff(scenes)
        (folder / "labels" / f"{name}.txt").write_text("".join(f"{i:04} {label}\n" for i, label in enumerate(labels)))
        return labels

    return write


@pytest.fixture(scope="session")
def siglip(tmp_path_factory):
    """The folder of a tiny SigLIP with random weights."""
    import tokenizers
    import torch
    import transformers

    folder = tmp_path_factory.mktemp("siglip")
    torch.manual_seed(0)
    tower = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.SiglipConfig(
        text_config=tower | {"vocab_size": 4, "max_position_embeddings": 6},
        vision_config=tower | {"image_size": 32, "patch_size": 8},
    )
    transformers.SiglipModel(config).save_pretrained(folder)
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({"?": 0, "_": 1, "red": 2, "hill": 3}, "?"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    transformers.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="_").save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def untrimmed(tmp_path_factory):
    """Generated features at 4 rows a second, with two of three classes planted in each video."""
    folder, random, database = tmp_path_factory.mktemp("untrimmed"), np.random.default_rng(0), {}
    looks = random.normal(size=(3, 16))
    for number in range(24):
        split = "training" if number < 18 else "validation"
        edges = np.cumsum(random.integers(8, 20, 5))
        vectors, found = 0.4 * random.normal(size=(edges[-1], 16)), []
        for label, (start, end) in zip(random.choice(3, 2, replace=False), edges[:4].reshape(2, 2)):
            vectors[start:end] += looks[label]
            found.append({"label": ["run", "eat", "=jump"][label], "segment": [start / 4, end / 4]})
        database[f"clip{number}"] = {"subset": split, "duration": edges[-1] / 4, "annotations": found}
        (folder / split).mkdir(exist_ok=True)
        np.save(folder / split / f"v_clip{number}.npy", vectors.T.astype(np.float32))
    (folder / "labels.json").write_text(json.dumps({"database": database}))
    return folder


@pytest.fixture
def fresh_registries(monkeypatch):
    """Has only the built-in parts registered during a test, and forgets what it registers."""
    from scenessl.actions.config import LOCATORS
    from scenessl.encoder.streams import CUES, STREAMS
    from scenessl.pretraining.config import OBJECTIVES, SELECTORS
    from scenessl.scenes.config import HEADS

    for registry in (LOCATORS, CUES, STREAMS, OBJECTIVES, SELECTORS, HEADS):
        built_in = {name: registry[name] for name in registry.names() if registry.plugin(name) is None}
        monkeypatch.setattr(registry, "_parts", built_in)
