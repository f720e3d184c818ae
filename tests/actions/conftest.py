import json

import numpy as np
import pytest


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
