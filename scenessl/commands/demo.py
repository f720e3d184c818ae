"""The whole chain on a few generated films."""

from pathlib import Path
from typing import Any

from scenessl.commands.embed import embed
from scenessl.commands.evaluate import evaluate
from scenessl.commands.finetune import finetune
from scenessl.commands.index import index
from scenessl.commands.ingest import ingest
from scenessl.commands.pretrain import pretrain
from scenessl.commands.search import search
from scenessl.commands.segment import segment
from scenessl.core.errors import expect
from scenessl.runtime.files import PathLike, json_text, locked
from scenessl.runtime.ledger import Ledger
from scenessl.runtime.progress import log, progress
from scenessl.store.frames import FrameStore

_FILMS = [f"generated_{number}" for number in range(9)]
_SPLITS = {"train": _FILMS[:6], "val": _FILMS[6:7], "test": _FILMS[7:]}
_FPS, _LINES, _SCENES = 8, 144, 9


def _generate(folder: Path, count: int) -> None:
    import numpy as np

    from scenessl.datasets import generated
    from scenessl.video.encode import write_video

    with locked(folder), progress("drawing films", count) as report:
        ledger = Ledger(folder)
        for seed in range(count):
            name = f"generated_{seed}"
            script = generated.write_script(seed, _SCENES, shots=(5, 10))
            starts = np.cumsum([0, *generated.frame_counts(script, _FPS)])
            opening = np.flatnonzero(np.diff([shot.scene for shot in script], prepend=-1))
            ledger.write(folder / f"{name}.cuts.txt", "".join(f"{start}\n" for start in starts[1:-1]))
            scene_starts = "".join(f"{start / _FPS}\n" for start in starts[opening])
            ledger.write(folder / f"{name}.scenes.csv", "start\n" + scene_starts)
            video = folder / f"{name}.mp4"
            if not video.exists():
                write_video(video, generated.frames(script, _FPS, _LINES), _FPS)
            report(seed + 1)


def demo(
    output: PathLike = "demo", steps: int | None = None, only_films: int | None = None, force: bool = False
) -> dict[str, Any]:
    """Generate a few short films and run the whole chain on them, with no download.

    Args:
        output: The folder for the films and for everything that is made from them.
        steps: Pretraining steps, for a quicker or a better encoder.
        only_films: Draw this many films and their labels into the output folder, to practise on, and do nothing else.
        force: Train again, in place of what the folder holds, as with other steps. The films and the store are kept.
    """
    folder = Path(output)
    if only_films is not None:
        expect(only_films > 0 and steps is None, "only_films must be at least 1, and trains nothing, so takes no steps")
        _generate(folder, only_films)
        return {"data": "generated films, with their true shots and scenes", "films": only_films, "folder": str(folder)}
    films, store, features = folder / "films", folder / "store", folder / "features"
    scenes, library = folder / "scenes", folder / "index"
    log.info("1/6 generating films with known shots and scenes")
    _generate(films, len(_FILMS))
    Ledger(films).write(films / "split.json", json_text(_SPLITS))
    log.info("2/6 finding shots and keyframes")
    ingest(films, store)
    if not (folder / "encoder").exists():  # a RUN that has begun keeps its training films
        FrameStore(store).add_splits(_SPLITS)
    log.info("3/6 pretraining an encoder from scratch, without labels")
    settings: dict[str, Any] = {} if steps is None else {"steps": steps}
    encoder = pretrain(store, folder / "encoder", films, "demo", force, **settings)
    embed(store, features, encoder.run, force=force)
    log.info("4/6 training a boundary head")
    head = finetune(features, films, folder / "head", force=force)
    log.info("5/6 finding scenes")
    segment(store, scenes, head=head.run, formats=["html", "csv", "vtt"], force=force)
    log.info("6/6 indexing and searching")
    index(features, output=library, scenes=scenes, force=force)
    film = _SPLITS["test"][0]
    hits = search(library, shot=f"{film}:3", top=3)
    scores = evaluate("scenes", scenes, films, split="test")
    return {
        "data": "generated films; these figures say nothing of real ones",
        "shot_f1": evaluate("shots", scenes, films)["f1"],
        "same_scene_precision_at_start": encoder.summary["start"].get("same_scene_precision"),
        "same_scene_precision_pretrained": encoder.summary["end"].get("same_scene_precision"),
        "scene_ap_on_test_films": scores["ap"],
        "scene_ap_by_chance": scores["chance"],
        f"shots_like_{film}:3": [f"{hit.video}:{hit.shot}" for hit in hits],
        "outputs": str(folder),
        "report": str(scenes / f"{film}.html"),
    }
