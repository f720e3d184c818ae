"""Times `actions locate` with each trained locator, on the generated features of the large input in inputs.py.

python -m tools.benchmarks.locators [VIDEOS]    # 2,000 by default, which take 1 GB of disk
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import scenessl
from tools.benchmarks.inputs import _write_actions
from tools.measuring import SCENESSL, machine, table, timed

VARIANTS = {
    "actionformer": ("actionformer", {}),
    "scnn": ("scnn", {}),
    "scnn, with the paper's stages": (
        "scnn",
        {
            "scnn.proposal_threshold": 0.7,
            "scnn.classification": True,
            "scnn.background": 0.3,
            "scnn.background_share": None,
        },
    ),
}


def row(folder: Path, name: str, run: Path) -> list[object]:
    recipe, settings = VARIANTS[name]
    trained = scenessl.train_actions(
        folder / "features", folder / "labels.json", run, config=recipe, steps=300, **settings
    )
    command = [*SCENESSL, "actions", "locate", folder / "features", "--model", run, "--output", run / "found"]
    return [name, *timed(command), 100 * trained.summary["check"]["map"]]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        _write_actions(folder, int(sys.argv[1]) if sys.argv[1:] else 2000, np.random.default_rng(0))
        print(machine())
        rows = (row(folder, name, folder / f"run{number}") for number, name in enumerate(VARIANTS))
        table(["Locator", "Seconds", "Peak MB", "Held-out mAP"], rows)
