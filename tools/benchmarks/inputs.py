"""The inputs of commands.py. The videos are cut from one real film, or repeat it. All else is generated."""

import json
import pickle
from pathlib import Path

import av
import numpy as np

from tools.generated_movienet import write_movienet

DIM = 384
SIZES = {
    "small": {"film": 60, "clip": 6, "shots": 150, "films": 10, "rows": 1000, "videos": 20},
    "medium": {"film": 600, "clip": 60, "shots": 15_000, "films": 200, "rows": 100_000, "videos": 500},
    # Ten times a ten-minute film, a one-minute clip, a feature film's shots, a library of 100, and so on.
    "large": {"film": 6000, "clip": 600, "shots": 15_000, "films": 1000, "rows": 100_000, "videos": 2000},
}


def _write_video(film: Path, path: Path, seconds: float) -> None:
    with av.open(film) as source, av.open(path, "w") as target:
        picture = source.streams.video[0]
        stream = target.add_stream_from_template(picture)
        for turn in range(max(round(seconds / (picture.duration * picture.time_base)), 1)):
            source.seek(0)
            for packet in filter(lambda packet: packet.size, source.demux(picture)):
                packet.pts, packet.dts = packet.pts + turn * picture.duration, packet.dts + turn * picture.duration
                if packet.dts * picture.time_base < seconds:
                    packet.stream = stream
                    target.mux(packet)


def _write_film(folder: Path, name: str, shots: int, random: np.random.Generator) -> None:
    labels = random.random(shots - 1) < 0.08
    looks, noise = random.standard_normal((2, shots, DIM), np.float32)
    edges = np.append(0, random.integers(20, 200, shots).cumsum())
    for part in ("features", "labels"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    arrays = {"features": looks[np.append(0, labels.cumsum())] + noise, "frames": np.c_[edges[:-1], edges[1:]]}
    np.savez(folder / "features" / f"{name}.npz", **arrays, fps=24)
    (folder / "labels" / f"{name}.txt").write_text("".join(f"{shot} {own:d}\n" for shot, own in enumerate(labels)))
    (folder / f"{name}.cuts.txt").write_text("\n".join(map(str, edges[1:-1] + random.integers(-3, 4, shots - 1))))


def _write_actions(folder: Path, videos: int, random: np.random.Generator) -> None:
    """Each video has 200 s at 0.64 s a row, 15 actions and 50 detections, about as in THUMOS14."""
    looks, database, results = random.standard_normal((20, DIM), np.float32), {}, {}
    for part in ("features", "truth", "predicted"):
        (folder / part).mkdir(parents=True)
    for video in range(videos):
        label, rows = video % 20, random.standard_normal((312, DIM), np.float32)
        ranges = np.sort(random.choice(312, 30, replace=False)).reshape(15, 2)
        for start, end in ranges:
            rows[start:end] += looks[label]
        np.savez(folder / "features" / f"{video}.npz", features=rows, fps=1 / 0.64)
        found = np.sort(ranges[random.integers(15, size=50)] + random.normal(size=(50, 2))) * 0.64
        database[video] = {"annotations": [{"label": f"c{label}", "segment": own} for own in (ranges * 0.64).tolist()]}
        results[video] = [{"label": f"c{label}", "segment": own, "score": random.random()} for own in found.tolist()]
        for part in ("truth", "predicted") * (video % 4 == 0):  # 10,000 frames, about as in 50Salads
            names = np.repeat(random.integers(19, size=25), 400)
            (folder / part / f"{video}.txt").write_text("".join(f"step_{name}\n" for name in names.tolist()))
    (folder / "labels.json").write_text(json.dumps({"database": database}))
    (folder / "found.json").write_text(json.dumps({"results": results}))


def write_inputs(film: Path, folder: Path, size: dict[str, int]) -> None:
    random = np.random.default_rng(0)
    for name in ("film", "clip"):
        _write_video(film, folder / f"{name}.mp4", size[name])
    _write_film(folder / "one", "film", size["shots"], random)
    for number in range(size["films"]):
        _write_film(folder / "library", str(number), 1500, random)
    for number in range(size["films"] // 10 + 1):
        _write_film(folder / "labelled", str(number), 1500, random)
    steps = random.standard_normal((2, size["rows"], DIM), np.float32)
    np.save(folder / "rows.npy", 0.1 * steps[0].cumsum(axis=0) + steps[1])
    np.savetxt(folder / "rows.txt", np.load(folder / "rows.npy")[:, :64], "%.6f")
    _write_actions(folder / "actions", size["videos"], random)
    write_movienet(folder / "movienet", [4, 1, 1] if size["films"] < 100 else [40, 10, 10], lines=48, quirks=False)
    films = {f"tt{film}": dict(enumerate(steps[1, :1500].copy())) for film in range(size["films"] // 10)}
    (folder / "train.pkl").write_bytes(pickle.dumps(films))
    (folder / "head.yaml").write_text("steps: 60\n")
