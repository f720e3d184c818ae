"""`actions train`: from features and labels to a locator."""

from dataclasses import astuple
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scenessl.actions.config import LOCATORS, ActionsConfig
from scenessl.commands.outcomes import Trained
from scenessl.core.rows import Rows
from scenessl.runtime.files import PathLike, Paths, digest
from scenessl.training.config import Precision

if TYPE_CHECKING:
    from scenessl.actions.corpus import Corpus
    from scenessl.commands.inputs import Input


def _feature_files(
    inputs: list["Input"], output: PathLike | None, encoder: PathLike | None, rows: Rows, precision: Precision
) -> dict[str, list[Path]]:
    """Each input's feature files, by its name. Videos are embedded first."""
    files = {item.name: [item.path, *item.others] for item in inputs}
    videos = [item.path for item in inputs if item.kind == "video"]
    if videos:
        from accelerate.utils import gather_object

        from scenessl.commands.embed import embed
        from scenessl.training.processes import together

        shared = f"checkpoints/features-{digest(str(encoder), astuple(rows))[:8]}"
        folder = Path(output) / "features" if output else Path(shared)
        with together():  # each process embeds a share
            outcomes = embed(videos, folder, encoder, precision, stride=rows.step(), window=rows.window)
            embedded = {outcome.input: outcome.output for outcome in gather_object(outcomes)}
        files |= {item.name: [embedded[item.path]] for item in inputs if item.kind == "video"}
    return files


def train_actions(
    features: Paths,
    labels: PathLike,
    output: PathLike | None = None,
    clicks: PathLike | None = None,
    split: str | None = None,
    encoder: PathLike | None = None,
    rows: Rows | None = None,
    config: ActionsConfig | PathLike | None = None,
    force: bool = False,
    **settings: Any,
) -> Trained:
    """Train a model to locate actions: ActionFormer, BackTAL, Segment-CNN or your own.

    Args:
        features: Feature files or videos, or folders of them.
        labels: THUMOS14's folders, ActivityNet-style JSON, or a CSV of video-id, t-start, t-end and label.
        output: The RUN folder. By default one under checkpoints/.
        clicks: For BackTAL: a file of clicks, `simulated` or `none`. By default simulated, if the labels have times.
        split: The split to train on. By default `train`, or `val` where there is none, as in THUMOS14.
        encoder: For videos, a timm name or a RUN folder. By default DINOv2-small.
        config: A YAML file, or the name of a shipped recipe.
        force: Start the RUN again from its first step, in place of whatever it holds.
    """
    from scenessl.actions.trained import train_on
    from scenessl.commands.action_corpus import click_source, read_corpus
    from scenessl.commands.inputs import by_name, find_sequences
    from scenessl.datasets.detections import Detections
    from scenessl.training.resuming import find_run

    rows, inputs = rows or Rows(), find_sequences(features)
    by_name(inputs)
    videos = Detections([labels]).for_training([item.name for item in inputs], split)
    inputs = [item for item in inputs if item.name in videos]

    def prepare(config: ActionsConfig) -> "Corpus":
        source = click_source(clicks, config.method, videos.values(), labels)
        files = _feature_files(inputs, output, encoder, rows, config.precision)
        return read_corpus([(files[name], videos[name]) for name in files], labels, source, rows, config)

    run, corpus = find_run(ActionsConfig, "actions", config, settings, output, prepare, force)
    summary = train_on(corpus, run.config, run).summary
    summary |= {"validation": [inputs[number].name for number in summary["validation"]]}
    if LOCATORS[run.config.method].learns_from_clicks:
        source = click_source(clicks, run.config.method, videos.values(), labels)
        summary |= {"clicks": corpus.click_count(), "clicks_from": Path(source).name}
    run.summarise(summary)
    return Trained(run.folder, summary)
