"""Generated footage in which only the chosen marks tell where the scenes end."""

import numpy as np

from scenessl.core.features import Features, Space
from scenessl.core.signals import SOUND, Series, Signals, Subtitle
from scenessl.core.timeline import Timeline, Transition
from scenessl.encoder.streams import Footage, described

SHOT_SECONDS = 6
RATE = 20
SCENES = (7, 9, 6, 10, 8, 7)


def picture(colour, random):
    return (np.asarray(colour) + random.normal(0, 30, (18, 32, 3))).clip(0, 255).astype(np.uint8)


def _sound(marks, scene_of, ends, random):
    step_scenes = np.repeat(scene_of, SHOT_SECONDS * RATE)
    spectrum = random.normal(-40, 2, (len(step_scenes), 32))
    if "room" in marks:
        spectrum += random.normal(0, 10, (scene_of[-1] + 1, 32))[step_scenes]
    if "music" in marks:  # a loop of four bars, with a beat
        bars = random.normal(0, 3, (4, 32))[np.arange(len(spectrum)) // 10 % 4]
        spectrum += bars + 12 * (np.arange(len(spectrum)) % 10 == 0)[:, None]
    if "songs" in marks:  # each lasts about 20 s, whatever the pictures do
        songs = np.cumsum(random.random(len(spectrum)) < 1 / (20 * RATE))
        spectrum += random.normal(0, 10, (songs[-1] + 1, 32))[songs]
    for cut, is_end in enumerate(ends, 1):
        step = cut * SHOT_SECONDS * RATE
        if "dip" in marks and is_end:
            spectrum[step - 3 : step + 3] = -90
        if "voice" in marks and not is_end:
            spectrum[step - 20 : step + 20, 4:22] += np.tile([25, 25, 10, 0], 10)[:, None]
    return Series(RATE, spectrum.astype(np.float16))


def _subtitles(marks, scene_of, ends, random):
    lines = []
    for shot, scene in enumerate(scene_of):
        start = shot * SHOT_SECONDS
        if "topic" in marks:
            words = [f"{'abcdefghijklmnop'[scene] * 3}{letter}" for letter in random.choice(list("abcdefgh"), 4)]
            lines.append(Subtitle(start + 1, start + 3, " ".join(["And the", *words])))
        if "line" in marks and shot and not ends[shot - 1]:
            lines.append(Subtitle(start - 1, start + 1, "Oh"))
    return lines


def film(marks=(), scenes=SCENES, seed=0, looks=None, black=()):
    """Features and labels. `looks` gives each shot's place, and `black` the shots that are a second of black."""
    random = np.random.default_rng(seed)
    scene_of = np.repeat(np.arange(len(scenes)), scenes)
    count, ends = len(scene_of), np.diff(scene_of) > 0
    vectors, colours = random.normal(size=(count, 48)), random.uniform(40, 215, (count, 3))
    if looks is not None:
        vectors = 0.7 * vectors + random.normal(size=(count, 48))[looks]
        colours = colours[looks]
    if "colour" in marks:
        colours = colours[scene_of]
    pictures = [[picture(colour, random)] * 3 for colour in colours]
    lengths = np.full(count, SHOT_SECONDS)
    for shot in black:
        pictures[shot], vectors[shot], lengths[shot] = [np.zeros((18, 32, 3), np.uint8)] * 3, np.arange(48) - 24, 1

    kind = next((mark for mark in marks if mark in ("dissolve", "fade", "wipe")), "cut")
    marked = Transition(kind, blank="blank" in marks or kind == "fade")
    transitions = [marked if is_end else Transition() for is_end in (False, *ends)]
    edges = np.append(0, lengths.cumsum())
    seconds = np.column_stack([edges[:-1], edges[1:]])
    timeline = Timeline(count, 25 * seconds, seconds.astype(float), transitions=transitions)
    is_heard = {"room", "music", "songs", "dip", "voice", "hiss"} & set(marks)
    series = {SOUND: _sound(marks, scene_of, ends, random)} if is_heard else {}
    footage = Footage(timeline, Signals(series, _subtitles(marks, scene_of, ends, random)), lambda: iter(pictures))
    return described(Features(timeline, vectors.astype(np.float32), Space(48)), footage), ends


def misleading(mark, seed):
    """The place changes every few shots, and only `mark` goes with the scenes."""
    random = np.random.default_rng(seed)
    scenes = random.integers(5, 12, 10)
    return film([mark], scenes, seed, looks=np.cumsum(random.random(scenes.sum()) < 0.2))
