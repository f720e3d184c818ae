"""The limits that tools/benchmarks/commands.py sets commands beside. Each runs in a process of its own."""

import json
import sys
from pathlib import Path


def read(*paths: str) -> None:
    import numpy as np

    readers = {
        ".npy": np.load,
        ".npz": lambda path: dict(np.load(path)),
        ".json": lambda path: json.loads(path.read_bytes()),
        ".txt": lambda path: path.read_text().split(),
    }
    for path in (own for root in map(Path, paths) for own in [root, *root.rglob("*")] if own.is_file()):
        readers.get(path.suffix, Path.read_bytes)(path)


def read_with_torch(*paths: str) -> None:
    import torch  # noqa: F401

    read(*paths)


def network(name: str, features: str, pictures: str) -> None:
    """Forward passes alone, in bf16, over as many pictures as went into the features."""
    import numpy as np
    import timm
    import torch

    from scenessl.runtime.machine import keep_freed_memory

    keep_freed_memory()
    model = timm.create_model(name, num_classes=0, img_size=224).eval().bfloat16()
    with torch.no_grad():
        for _ in range(len(np.load(features)["features"]) * int(pictures) // 8):
            model(torch.zeros(8, 3, 224, 224, dtype=torch.bfloat16))


def encode(video: str) -> None:
    import av

    with av.open(video) as source, av.open("encoded.mp4", "w") as target:
        (picture := source.streams.video[0]).thread_type = "AUTO"
        size = {"width": picture.codec_context.width, "height": picture.codec_context.height}
        stream = target.add_stream("libx264", picture.guessed_rate, {"preset": "veryfast", "crf": "18"}, **size)
        for frame in source.decode(picture):
            frame.pict_type = av.video.frame.PictureType.NONE
            target.mux(stream.encode(frame))
        target.mux(stream.encode())


def flat(folder: str) -> None:
    import faiss
    import numpy as np

    vectors = np.concatenate([np.load(path)["features"] for path in Path(folder).glob("*.npz")])
    faiss.knn(vectors[:1], vectors, 10, faiss.METRIC_INNER_PRODUCT)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
