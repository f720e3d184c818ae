"""The peers and limits that commands.py sets commands beside: `python probe.py FUNCTION ARGUMENT...`.

Each runs in a process of its own, and imports only what it needs, since imports are timed too.
"""

import json
import math
import sys
from collections.abc import Iterator
from pathlib import Path

PICTURES_AT_ONCE, PICTURE_SIDE = 8, 224


def _files(*paths: str) -> Iterator[Path]:
    for root in map(Path, paths):
        yield from (path for path in sorted([root, *root.rglob("*")]) if path.is_file())


def read(*paths: str) -> None:
    import numpy as np

    readers = {
        ".npy": np.load,
        ".npz": lambda path: dict(np.load(path)),
        ".json": lambda path: json.loads(path.read_bytes()),
        ".txt": lambda path: path.read_text().split(),
    }
    for path in _files(*paths):
        readers.get(path.suffix, Path.read_bytes)(path)


def read_with_torch(*paths: str) -> None:
    import torch  # noqa: F401

    read(*paths)


def network(name: str, features: str = "", pictures_in_a_row: str = "1") -> None:
    """Forward passes alone, in our precision, over as many pictures as went into the features, or else one."""
    import numpy as np
    import timm
    import torch

    from scenessl.encoder.devices import compute_dtype
    from scenessl.runtime.machine import keep_freed_memory

    keep_freed_memory()
    dtype = compute_dtype(torch.device("cpu"))
    model = timm.create_model(name, num_classes=0, img_size=PICTURE_SIDE).eval().to(dtype)
    count = int(len(np.load(features)["features"]) * float(pictures_in_a_row)) if features else 1
    with torch.no_grad():
        for done in range(0, count, PICTURES_AT_ONCE):
            batch = min(PICTURES_AT_ONCE, count - done)
            model(torch.zeros(batch, 3, PICTURE_SIDE, PICTURE_SIDE, dtype=dtype))


def load_with_timm(name: str) -> None:
    import timm

    timm.create_model(name, pretrained=True, num_classes=0, img_size=PICTURE_SIDE)


def text_with_transformers(name: str) -> None:
    from transformers import AutoTokenizer, SiglipTextModel

    tokens = AutoTokenizer.from_pretrained(name)(["a rabbit"], padding="max_length", return_tensors="pt")
    SiglipTextModel.from_pretrained(name)(**tokens)


def decode(video: str) -> None:
    import av

    with av.open(video) as source:
        source.streams.video[0].thread_type = "AUTO"
        for _ in source.decode(video=0):
            pass


def encode(video: str) -> None:
    import av

    with av.open(video) as source, av.open("encoded.mp4", "w") as target:
        picture = source.streams.video[0]
        picture.thread_type = "AUTO"
        size = {"width": picture.codec_context.width, "height": picture.codec_context.height}
        stream = target.add_stream("libx264", picture.guessed_rate, {"preset": "veryfast", "crf": "18"}, **size)
        for frame in source.decode(picture):
            frame.pict_type = av.video.frame.PictureType.NONE
            target.mux(stream.encode(frame))
        target.mux(stream.encode())


def decode_pictures(folder: str) -> None:
    import cv2
    import torch  # noqa: F401

    for path in Path(folder).rglob("*.jpg"):
        cv2.resize(cv2.imread(str(path)), (PICTURE_SIDE, PICTURE_SIDE))


def faiss_search(folder: str) -> None:
    import faiss
    import numpy as np

    vectors = np.concatenate([np.load(path)["features"] for path in _files(folder)])
    faiss.knn(vectors[:1], vectors, 10, faiss.METRIC_INNER_PRODUCT)


def faiss_index(folder: str) -> None:
    """The structure that `index` builds, from as many samples, with FAISS's defaults and the library in memory."""
    import faiss
    import numpy as np

    vectors = np.concatenate([np.load(path)["features"] for path in _files(folder)])
    faiss.normalize_L2(vectors)
    count, dim = vectors.shape
    if count > 100_000:
        lists = round(1.5 * math.sqrt(count))
        index = faiss.index_factory(dim, f"IVF{lists},SQ8", faiss.METRIC_INNER_PRODUCT)
        index.train(vectors[:: count // (40 * lists)])
    else:
        index = faiss.IndexFlatIP(dim)
    index.add(vectors)
    faiss.write_index(index, "by-hand.faiss")


def copy(folder: str) -> None:
    import os

    with Path("copied").open("wb") as file:
        for path in _files(folder):
            file.write(path.read_bytes())
        os.fsync(file.fileno())


def scan_text(folder: str, *words: str) -> None:
    phrase = " ".join(words)
    for path in _files(folder):
        path.read_text().casefold().count(phrase)


def cosines(folder: str) -> None:
    """Of every pair of each film's shots."""
    import numpy as np

    for path in _files(folder):
        vectors = np.load(path)["features"]
        for first in range(0, len(vectors), 256):
            vectors[first : first + 256] @ vectors.T


def scikit_learn(labels: str) -> None:
    import numpy as np
    from sklearn.metrics import average_precision_score, f1_score, roc_auc_score

    truth = np.loadtxt(labels, int)[:, 1]
    scores = np.random.default_rng(0).random(len(truth))
    average_precision_score(truth, scores)
    roc_auc_score(truth, scores)
    f1_score(truth, scores > 0.5)


def plain_loop(rows: str, steps: str) -> None:
    """What calls.py has `fit` do."""
    import numpy as np
    import torch

    vectors = torch.from_numpy(np.load(rows))
    layer = torch.nn.Linear(vectors.shape[1], vectors.shape[1])
    optimizer = torch.optim.SGD(layer.parameters(), 0.001, momentum=0.9)
    for _ in range(int(steps)):
        batch = vectors[torch.randint(len(vectors), (128,))]
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(layer(batch), batch).backward()
        optimizer.step()


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
