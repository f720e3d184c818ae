"""Timelines for editing programs: excerpts of one video or several, laid end to end with their sound and titles."""

from collections.abc import Callable, Sequence

from scenessl.exporting.timelines.edit import Excerpt
from scenessl.exporting.timelines.edl import write_edl
from scenessl.exporting.timelines.fcpxml import write_fcpxml
from scenessl.exporting.timelines.otio import write_otio
from scenessl.exporting.timelines.premiere import write_premiere

__all__ = ["TIMELINE_WRITERS", "Excerpt"]

TIMELINE_WRITERS: dict[str, Callable[[str, Sequence[Excerpt]], str]] = {
    ".otio": write_otio,
    ".edl": write_edl,
    ".fcpxml": write_fcpxml,
    ".xml": write_premiere,
}
"""By file extension. Each takes the timeline's name and its excerpts, and returns the file's text."""
