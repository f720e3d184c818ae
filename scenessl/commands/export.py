"""`export`: from results to other formats."""

from collections.abc import Sequence
from pathlib import Path

from scenessl.commands.batch import Batch
from scenessl.commands.exports import Exporter, Format, editing
from scenessl.commands.inputs import Input, find_inputs
from scenessl.commands.naming import name_exports
from scenessl.commands.outcomes import Outcome, counts_of, is_corrected
from scenessl.commands.scheduling import Steps, work_through
from scenessl.core.errors import require
from scenessl.core.segments import Result
from scenessl.core.spans import Actions
from scenessl.exporting.listing import Level
from scenessl.runtime.files import PathLike, Paths
from scenessl.runtime.progress import log
from scenessl.store.results import checksum_of, read_either, write_result


def export(
    inputs: Paths,
    output: PathLike,
    formats: Sequence[Format],
    media: PathLike | None = None,
    shard: str | None = None,
    level: Level = "scenes",
) -> list[Outcome]:
    """Write results, perhaps corrected by hand, in other formats.

    Args:
        inputs: Result files, or folders of them.
        output: The folder to write to.
        formats: The formats to write.
        media: A folder in which to look for videos that have moved.
        shard: I/N, to take part I of the inputs while other jobs take the rest.
        level: What to export of a result that has scenes.
    """
    found, batch = find_inputs(inputs, ["result"]), Batch(Path(output), shard=shard)
    exporter = Exporter(batch.output, formats, media, level)

    def copy_result(result: Result | Actions, target: Path, near: Path) -> None:
        with editing(target):
            held = read_either(target) if target.exists() else None
            if held and (checksum_of(held), held.extras) == (checksum_of(result), result.extras):
                return
            require(not held or type(held) is type(result), f"{target}: holds another kind of result")
            require(not is_corrected(held), f"{target}: holds other corrections; name another output")
            video = exporter.find(result, near)
            write_result(target, result.moved(video) if video else result)

    def process(item: Input) -> Steps[Outcome]:
        result, target = read_either(item.path), batch.output / f"{item.name}.json"
        is_in_place = target.exists() and target.samefile(item.path)
        if target.exists() and not is_in_place:
            held = read_either(target).source
            is_same = (held.signature or held.path) in (result.source.signature, result.source.path)
            require(is_same, f"{target}: describes another video of the same name; name another output")
        if "json" in formats and not is_in_place:
            copy_result(result, target, item.path.parent)
        spare = scratch / f"{item.name}.shard"
        warnings = yield from exporter.export(item.name, result, None, spare, item.path.parent, None)
        spare.unlink(missing_ok=True)
        for warning in warnings:
            log.warning("%s: %s", item.path, warning)
        message = "; ".join([", ".join(formats), *warnings])
        return Outcome(item.name, item.path, "done", batch.output, message, counts_of(result))

    with batch.held() as scratch:
        named = name_exports(found, batch.output, exporter.ledger)
        return work_through(batch.share(named), process, batch.decoding)
