"""Working out which feature files are new to an index."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from scenessl.commands.inputs import Input, name_uniquely
from scenessl.core.labels import scene_numbers
from scenessl.datasets.labels import SceneLabels
from scenessl.retrieval.index import MANIFEST, Addition, ShotIndex, Video, shot_table, update_index
from scenessl.runtime.files import PathLike, locked, signature
from scenessl.runtime.progress import log, progress
from scenessl.store.features import read_features


def index_films(
    inputs: list[Input], folder: Path, exact: bool, scenes: PathLike | None, remove: Sequence[str]
) -> dict[str, Any]:
    labels = SceneLabels(scenes) if scenes else None
    labelled = set(labels.select(item.name for item in inputs)) if labels and inputs else set()
    if not inputs:
        ShotIndex(folder)  # before the lock would make the folder
    with locked(folder):
        old = ShotIndex(folder) if (folder / MANIFEST).exists() or remove else None
        for name in remove:
            old.rows(name)  # type: ignore[union-attr]
        held = {video.name: video for video in (old.videos if old else []) if video.name not in remove}
        space, first = (old.space, f"the index {folder}") if old else (None, "")
        # A film is replaced only by itself, and another of the same name is given a name of its own. Features from
        # other tools do not say which film they describe, so for them the name decides.
        named = name_uniquely(
            inputs, lambda name: held[name].source if name in held and held[name].source.signature else None
        )
        added = []
        with progress("reading", len(inputs)) as report:
            for done, (given, item) in enumerate(zip(inputs, named), 1):
                features = read_features(item.path)
                space, first = (space, first) if space else (features.space, str(item.path))
                space.check(features.space, first, item.path)
                numbers = (
                    scene_numbers(labels.read(given.name, features.timeline)[0])
                    if labels and given.name in labelled
                    else None
                )
                content = signature(item.path)
                if old and item.name in held and held[item.name].content == content:
                    known = old.shots["scene"][old.rows(item.name)]
                    numbers = known if numbers is None else numbers
                    if (numbers == known).all() and not (exact and old.manifest["compressed"]):
                        continue
                shots = shot_table(features, numbers)
                if item.name in held and (before := held[item.name].source.path) != features.timeline.source.path:
                    log.warning("%s: replaces %s, which the index held as %s", item.path, before, item.name)
                origin = item.origin()
                video = Video(
                    item.name, len(shots), content, features.timeline.source, origin.shard if origin else None
                )
                added.append(Addition(video, shots, partial(read_features, item.path)))
                report(done)
        if space and (added or remove or (old and exact and not old.manifest["exact"])):
            update_index(folder, old, space, added, remove, exact)
        now = ShotIndex(folder)
    return {
        "index": str(folder),
        "videos": len(now.videos),
        "shots": len(now),
        "structure": "compressed" if now.manifest["compressed"] else "exact",
        "added": sum(addition.video.name not in held for addition in added),
        "replaced": sum(addition.video.name in held for addition in added),
        "removed": len(remove),
    }
