"""`reproduce`: a paper's whole recipe, from the download to a score."""

from pathlib import Path
from typing import Any, Literal

from scenessl.api.videos import embed, ingest, segment
from scenessl.commands.evaluate import evaluate
from scenessl.commands.finetune import finetune
from scenessl.commands.pretrain import pretrain
from scenessl.core.errors import require
from scenessl.encoder.config import DEFAULT_ENCODER
from scenessl.runtime.files import PathLike, json_text
from scenessl.runtime.ledger import Ledger


def reproduce(
    recipe: Literal["scrl", "shotcol", "best"],
    movienet: PathLike,
    output: PathLike,
    labels: PathLike | None = None,
    pretraining: PathLike | None = None,
    finetuning: PathLike | None = None,
) -> dict[str, Any]:
    """Take a MovieNet download to test scores by one recipe. Run again, it goes on at the stage where it stopped.

    Args:
        recipe: SCRL's, ShotCoL's, or our best guess: the relational head on SCRL's and DINOv2's features together.
        movienet: The download's root.
        output: The folder for every stage's output. Recipes that share it share their store and encoders.
        labels: scene318's root, if it is not under the download's.
        pretraining: A YAML file to use in place of the recipe's own for pretraining.
        finetuning: The same, for the head.
    """
    from scenessl.datasets.labels import SceneLabels

    folder, labels, paper = Path(output), labels or movienet, "scrl" if recipe == "best" else recipe
    require("test" in SceneLabels(labels).splits, f"{labels}: has no test split to score")

    from scenessl.training.processes import together

    with together():
        ingest(movienet, folder / "store")
    encoder = pretrain(folder / "store", folder / f"encoder-{paper}", config=pretraining or paper).run
    features = [folder / f"features-{name}" for name in ([paper, "dinov2"] if recipe == "best" else [paper])]
    with together():
        for own, maker in zip(features, (str(encoder), DEFAULT_ENCODER)):
            embed(folder / "store", own, maker)
    head = finetune(features, labels, folder / f"head-{recipe}", finetuning or (None if recipe == "best" else paper))
    with together():
        segment(features, folder / f"scenes-{recipe}", head=head.run)
    scores = evaluate("scenes", folder / f"scenes-{recipe}", labels, split="test")
    Ledger(folder).write(folder / f"scores-{recipe}.json", json_text(scores))
    return scores
