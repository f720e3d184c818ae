"""An epoch of the default head beside one of SCRL's BiLSTM in fp32, on generated features of MovieNet's size.

    python -m tools.benchmarks.heads [--films 190] [--dim 2048]

The BiLSTM's epoch is worked out from the rate of its first 40 steps.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np

from scenessl.scenes.config import HEADS
from tools.measuring import SCENESSL, machine, table, timed

SHOTS = 1579


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--films", type=int, default=190)
    parser.add_argument("--dim", type=int, default=2048)
    arguments = parser.parse_args()
    print(machine())
    random, rows = np.random.default_rng(0), []
    with tempfile.TemporaryDirectory() as scratch:
        work, names = Path(scratch), [f"film{film}" for film in range(arguments.films + 2)]
        (work / "labels").mkdir()
        for name in names:
            labels = random.random(SHOTS - 1) < 0.08
            looks, noise = random.standard_normal((2, SHOTS, arguments.dim), np.float32)
            np.save(work / f"{name}.npy", looks[np.append(0, labels.cumsum())] + 4 * noise)
            np.savetxt(work / f"labels/{name}.txt", np.column_stack([range(SHOTS - 1), labels]), "%d")
        (work / "split.json").write_text(json.dumps({"train": names[2:], "val": names[:2]}))
        runs = {
            "relational": [],
            "bilstm": ["--config", "scrl", "--precision", "fp32", "--steps", 40, "--validate_every", 40],
        }
        for head, options in runs.items():
            seconds, megabytes = timed(
                [*SCENESSL, "finetune", "--features", work, "--labels", work, "--output", work / head, *options]
            )
            speeds = [
                json.loads(line)["samples_per_second"] for line in (work / head / "log.jsonl").read_text().splitlines()
            ]
            epoch = arguments.films * SHOTS / len(HEADS[head].trained) / float(np.median(speeds))
            rows.append((head, epoch, seconds, round(megabytes)))
    table(["Head", "Epoch, s", "Whole command, s", "Peak MB"], rows)


if __name__ == "__main__":
    main()
