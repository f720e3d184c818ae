"""Scores T3AL on a video that has a label for every frame, with and without each of its parts, and times adaptation.

python tools/check_t3al.py VIDEO LABELS    # such as GTEA's S1_Cheese_C1.mp4 and S1_Cheese_C1.txt
"""

import sys
import tempfile
from pathlib import Path

import torch
from measuring import machine, rate, table
from torch.optim.optimizer import register_optimizer_step_post_hook

import scenessl
from scenessl.actions.t3al import T3al
from scenessl.core.spans import runs
from scenessl.datasets.frame_labels import read_frame_labels
from scenessl.encoder.config import DEFAULT_TEXT_ENCODER
from scenessl.encoder.siglip import Words

VARIANTS = {
    "T3AL": {},
    "without adaptation": {"steps": 0},
    "without captions": {"captioner": None},
    "without either": {"steps": 0, "captioner": None},
}


def main(video: Path, labelled: Path, folder: Path) -> None:
    (embedded,) = scenessl.embed(video, folder, DEFAULT_TEXT_ENCODER, stride=0.25)
    features, labels = scenessl.read_features(embedded.output), read_frame_labels(labelled)
    fps, classes = float(features.timeline.source.rate), sorted(set(labels) - {"background"})
    rows = [f"{video.stem},{start / fps},{end / fps},{labels[start]}\n" for start, end in runs(labels)]
    (truth := folder / "truth.csv").write_text("".join(row for row in rows if "background" not in row))

    def trial(name: str, share: float) -> list[object]:
        scenessl.locate_actions(embedded.output, folder / "found", classes=classes, class_share=share, **VARIANTS[name])
        scores = scenessl.evaluate("detections", folder / "found", truth, thresholds=[0.1, 0.3, 0.5])
        found = scenessl.read_actions(folder / "found" / f"{video.stem}.json").segments
        return [name, share, len(set(found.labels)), len(found), *(100 * own for own in scores["map_at"].values())]

    print(machine())
    trials = (trial(name, share) for share in (0.05, 0.0) for name in VARIANTS)
    table(["", "class_share", "classes", "segments", "mAP at 0.1", "0.3", "0.5"], trials)

    words = Words(DEFAULT_TEXT_ENCODER)
    t3al = T3al(words, classes, scenessl.T3alConfig())
    cached = 1 / rate(lambda: t3al.adapted(features.vectors, 0.25, 0), 1)
    with register_optimizer_step_post_hook(lambda *_: words.hidden(classes[:1])):
        rerun = 1 / rate(lambda: t3al.adapted(features.vectors, 0.25, 0), 1, 1)
    header = ["Threads", "60 steps, s", "With one prompt through the text tower each step, s", "Times faster"]
    table(header, [[torch.get_num_threads(), cached, rerun, rerun / cached]])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(sys.argv[2]), Path(scratch))
