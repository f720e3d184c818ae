"""`reproduce`: a paper's whole recipe, from the download to a score."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from scenessl.commands.embed import embed
from scenessl.commands.evaluate import evaluate
from scenessl.commands.finetune import finetune
from scenessl.commands.ingest import ingest
from scenessl.commands.pretrain import pretrain
from scenessl.commands.segment import segment
from scenessl.core.errors import InputError, expect, require
from scenessl.encoder.config import DEFAULT_ENCODER
from scenessl.pretraining.config import PretrainConfig
from scenessl.runtime.files import PathLike, json_text, split_of
from scenessl.runtime.ledger import Ledger
from scenessl.runtime.machine import launch
from scenessl.runtime.progress import log
from scenessl.runtime.recipes import resolve
from scenessl.scenes.config import HEADS, FinetuneConfig
from scenessl.store.frames import FrameStore
from scenessl.training.config import TrainingConfig
from scenessl.training.plan import share_batch
from scenessl.training.run import is_first_process


@dataclass(frozen=True)
class _Recipe:
    pretraining: str
    finetuning: str | None
    adds_dinov2: bool = False


_RECIPES = {
    "scrl": _Recipe("scrl", "scrl"),
    "shotcol": _Recipe("shotcol", "shotcol"),
    "best": _Recipe("scene", None, adds_dinov2=True),
}


def reproduce(
    recipe: Literal["scrl", "shotcol", "best"],
    movienet: PathLike,
    output: PathLike,
    labels: PathLike | None = None,
    pretraining: PathLike | None = None,
    finetuning: PathLike | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """Take a MovieNet download to test scores by one recipe. Run again, it goes on at the stage where it stopped.

    Args:
        recipe: SCRL's, ShotCoL's, or our best guess: the relational head on our encoder's and DINOv2's features.
        movienet: The download's root.
        output: The folder for every stage's output. Recipes that share it share their store.
        labels: scene318's root, if it is not under the download's.
        pretraining: A YAML file to use in place of the recipe's own for pretraining.
        finetuning: The same, for the head.
        force: Start again from pretraining, in place of this recipe's encoder, head and scores. The store is kept.
    """
    expect(recipe in _RECIPES, f"{recipe} is not a recipe; they are {', '.join(_RECIPES)}")
    folder, labels = Path(output), labels or movienet
    stages = _RECIPES[recipe] if force else _stages(recipe, folder)
    pretraining, finetuning = pretraining or stages.pretraining, finetuning or stages.finetuning
    encoder_config = resolve(PretrainConfig, "pretrain", pretraining, {})
    head_config = resolve(FinetuneConfig, "finetune", finetuning, {})
    _check_stages(labels, {"pretraining": encoder_config, "the head": head_config}, stages.adds_dinov2)

    from scenessl.training.processes import together

    store, scenes = folder / "store", folder / f"scenes-{recipe}"
    with together():
        ingest(movienet, store)
    # A restart that is interrupted goes on without `force`, and must still replace what the earlier encoder led to.
    restarting = folder / f".restarting-{recipe}"
    with together():
        if is_first_process():
            _keep_scored_films_out(FrameStore(store), labels, has_begun=any(folder.glob("encoder-*")))
            if force:
                restarting.touch()
    replaces = force or restarting.exists()

    pretrained = pretrain(store, folder / f"encoder-{stages.pretraining}", config=pretraining, force=force)
    encoders = {folder / f"features-{stages.pretraining}": str(pretrained.run)}
    if stages.adds_dinov2:
        encoders[folder / "features-dinov2"] = DEFAULT_ENCODER
    reads_streams = HEADS[head_config.head.name].reads_streams
    with together():
        for features, encoder in encoders.items():
            embed(store, features, encoder, force=replaces, picture_only=not reads_streams)

    head = finetune(list(encoders), labels, folder / f"head-{recipe}", finetuning, force=replaces)
    with together():
        segment(list(encoders), scenes, head=head.run, force=replaces)

    scores = evaluate("scenes", scenes, labels, split="test")
    if is_first_process():
        Ledger(folder).write(folder / f"scores-{recipe}.json", json_text(scores))
        restarting.unlink(missing_ok=True)
    return scores


def _keep_scored_films_out(store: FrameStore, labels: PathLike, has_begun: bool) -> None:
    """The download may lack its own list of splits, and pretraining would then take in the films that are scored."""
    from scenessl.datasets.labels import SceneLabels

    scene_labels = SceneLabels(labels)
    names = [path.stem for path in store.paths()]
    require("test" in map(scene_labels.split_of, names), f"{labels}: none of its test films is in the download")
    trained_on = [name for name in names if split_of(name, store.splits) == "train"]
    exposed = {
        split: [name for name in trained_on if scene_labels.split_of(name) == split] for split in ("val", "test")
    }
    if has_begun and exposed["test"]:  # a RUN keeps its training films
        log.warning("%s: its test films were pretrained on, which flatters the scores", store.folder)
    elif not has_begun and any(exposed.values()):
        store.add_splits(exposed)


def _stages(recipe: str, folder: Path) -> _Recipe:
    """Release 0.2.0's `best` pretrained by SCRL's recipe, and one that it began goes on so."""
    from scenessl.training.resuming import began_in_0_2_0

    if recipe != "best" or (folder / "encoder-scene").exists():
        return _RECIPES[recipe]
    # A checkpoint shows its release only until it is next saved, so the finding is noted.
    ledger, finding = Ledger(folder), "best-on-scrl"
    has_scrl_scores = (folder / "scores-scrl.json").exists()
    if (folder / "head-best").exists() or (began_in_0_2_0(folder / "encoder-scrl") and not has_scrl_scores):
        ledger.note(finding)
    if finding not in ledger:
        return _RECIPES[recipe]
    log.info("%s: goes on with encoder-scrl, as release 0.2.0 began; another output would get today's recipe", folder)
    return _Recipe("scrl", None, adds_dinov2=True)


def _check_stages(labels: PathLike, configs: dict[str, TrainingConfig], adds_dinov2: bool) -> None:
    """Finds now whatever would stop a later stage after days of pretraining."""
    from scenessl.datasets.labels import SceneLabels

    require("test" in SceneLabels(labels).splits, f"{labels}: has no test split to score")

    from scenessl.encoder.network import load_encoder
    from scenessl.training.tracking import tracker_names

    _, processes = launch()
    for stage, config in configs.items():
        try:
            share_batch(config, processes)
            tracker_names(config)
        except InputError as error:
            raise type(error)(f"{stage}: {error}") from None
    if adds_dinov2:
        load_encoder(DEFAULT_ENCODER)
