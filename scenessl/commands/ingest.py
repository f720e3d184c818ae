"""`ingest`: from videos or a MovieNet download to a store of keyframes."""

from pathlib import Path

from scenessl.commands.batch import Batch
from scenessl.commands.given_subtitles import GivenSubtitles
from scenessl.commands.inputs import Input, find_inputs
from scenessl.commands.outcomes import Outcome
from scenessl.commands.runner import Method, Work, run
from scenessl.core.decoding import Decoding
from scenessl.datasets.layout import read_splits
from scenessl.runtime.files import PathLike, Paths, as_list, digest, split_of
from scenessl.store.frames import SUFFIX, FrameStore, Shard, is_damaged


def ingest(
    inputs: Paths,
    output: PathLike,
    decoding: Decoding | None = None,
    force: bool = False,
    shard: str | None = None,
    subtitles: PathLike | None = None,
) -> list[Outcome]:
    """Put videos or a MovieNet download into a store of shots and keyframes.

    Args:
        inputs: Videos, folders of them, or the root of a MovieNet download.
        output: The store, which is made or added to.
        force: Make again what is up to date.
        shard: I/N, to take part I of the inputs while other jobs take the rest.
        subtitles: A file of subtitles, or a folder of them. By default one beside the video, or else its own track.
    """
    found = find_inputs(inputs, ["video", "film"])
    given_subtitles = GivenSubtitles(subtitles, found)
    all_splits = [read_splits(Path(path)) for path in as_list(inputs) if Path(path).is_dir()]

    def record_splits(named: list[Input]) -> None:
        """They go in first, so that a store left half made cannot train on test films."""
        store = FrameStore.create(Path(output))
        for splits in filter(None, all_splits):
            store.add_splits(splits)
        # A second copy of a held-out film gets a name of its own, and must be held out too.
        for item in named:
            split = split_of(item.path.stem, store.splits)
            if split not in ("train", split_of(item.name, store.splits)):
                store.add_splits({split: [item.name]})

    def make(work: Work) -> Shard:
        assert work.shard
        return work.shard.moved(work.target, work.settings, given_subtitles[work.item])

    def read(target: Path) -> Shard | None:
        return None if is_damaged(target) else Shard(target)

    method = Method(
        make,
        key=lambda item: digest(given_subtitles.key(item)),
        released_key=lambda item: None if subtitles else "",
        suffix=SUFFIX,
        read=read,
        listens=True,
    )
    batch = Batch(Path(output), decoding or Decoding(), force, shard)
    return run(found, batch, method, record_splits)
