"""How often a frame that was no keyframe, rescaled and saved as a JPEG, finds its own shot.

    python -m tools.studies.image_search FILM... [--encoder E] [--queries 100]

The frames are drawn evenly over the shots, from anywhere in them, fades included.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import scenessl
from scenessl.runtime.images import encode_jpeg, resize
from scenessl.video.keyframes import wanted_frames
from scenessl.video.stills import still
from tools.measuring import table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("films", type=Path, nargs="+")
    parser.add_argument("--encoder")
    parser.add_argument("--queries", type=int, default=100, help="for each film")
    arguments = parser.parse_args()
    random, rows = np.random.default_rng(0), []
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        embedded = scenessl.embed(arguments.films, work / "features", arguments.encoder)
        scenessl.index(work / "features", output=work / "index")
        for film in embedded:
            timeline = scenessl.read_features(film.output).timeline
            shots = np.resize(random.permutation(len(timeline)), arguments.queries)
            for number, shot in enumerate(shots):
                # A keyframe lies within two frames of where it was wanted, or a little more in a very long shot.
                frames = np.arange(*timeline.frames[shot])
                away = np.abs(frames[:, None] - wanted_frames(*timeline.frames[shot])).min(axis=1)
                frame = random.choice(frames[away >= min(3, away.max())])
                image = still(film.input, float((frame + 0.5) / timeline.source.rate), 360)
                size = (np.array(image.shape[1::-1]) * random.uniform(0.5, 2)).astype(int)
                (work / f"{number}.jpg").write_bytes(encode_jpeg(resize(image, *size), 75))
            hits = scenessl.search(
                work / "index", image=[work / f"{number}.jpg" for number in range(len(shots))], top=3
            )
            right = np.reshape(
                [(hit.video, hit.shot) == (film.name, shot) for hit, shot in zip(hits, shots.repeat(3))], (-1, 3)
            )
            rows.append((film.name, len(shots), float(right[:, 0].mean()), float(right.any(axis=1).mean())))
    table(["Film", "Queries", "First", "In the top 3"], rows)


if __name__ == "__main__":
    main()
