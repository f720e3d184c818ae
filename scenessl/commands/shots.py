"""`shots`: from videos to their shots."""

from collections.abc import Sequence
from pathlib import Path

from scenessl.commands.batch import Batch
from scenessl.commands.exports import Format
from scenessl.commands.inputs import find_inputs
from scenessl.commands.outcomes import Outcome
from scenessl.commands.runner import Method, Work, run
from scenessl.core.decoding import Decoding
from scenessl.core.errors import require
from scenessl.core.segments import Result
from scenessl.core.spans import Actions
from scenessl.runtime.files import PathLike, Paths


def shots(
    inputs: Paths,
    output: PathLike,
    formats: Sequence[Format] = (),
    decoding: Decoding | None = None,
    force: bool = False,
    shard: str | None = None,
) -> list[Outcome]:
    """Find the shots of videos.

    Args:
        inputs: Videos, or folders of them.
        output: The folder for a NAME.json for each video.
        formats: Other formats to write the shots in.
        force: Make again what would be kept. A corrected result is first copied to a .bak file.
        shard: I/N, to take part I of the inputs while other jobs take the rest.
    """

    def make(work: Work) -> Result:
        assert work.timeline
        return Result(work.timeline)

    def check(target: Path, held: Result | Actions, is_kept: bool) -> None:
        require(isinstance(held, Result), f"{target}: holds actions, not shots and scenes")
        loses_scenes = isinstance(held, Result) and held.scenes and not is_kept
        require(not loses_scenes, f"{target}: holds scenes of other shots; name another output, or give --force")

    batch = Batch(Path(output), decoding or Decoding(), force, shard, formats)
    method = Method(make, check=check, keyframes="html" in formats, exports_shots=True)
    return run(find_inputs(inputs, ["video"]), batch, method)
