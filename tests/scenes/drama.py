"""A generated drama in which every kind of evidence is partly right, so that each one's loss shows in the AP."""

import numpy as np

from scenessl.core.features import Features, Space
from scenessl.core.signals import SOUND, Series, Signals, Subtitle
from scenessl.core.timeline import Timeline, Transition
from scenessl.encoder.streams import Footage, described
from tests.scenes.films import RATE, picture

SCENES = 16
DIM = 32
SETUPS = 3


def _looks(scene_of, dim, noise, random):
    """Scenes cut between a few setups in a place, and some stay in the place of the scene before."""
    place_of = np.cumsum(random.random(SCENES) < 0.8)[scene_of]
    setup_of = SETUPS * scene_of + random.integers(SETUPS, size=len(scene_of))
    places, setups = random.normal(size=(SCENES + 1, dim)), random.normal(size=(SCENES * SETUPS, dim))
    return places[place_of] + setups[setup_of] + random.normal(0, noise, (len(scene_of), dim))


def _sound(edges, opens_scene, pauses, random):
    """The room changes with most scenes, and music comes and goes whatever they do."""
    steps = np.rint(edges * RATE).astype(int)
    room_of = np.cumsum(opens_scene & (random.random(len(opens_scene)) < 0.7)).repeat(np.diff(steps))
    tune_of = np.cumsum(random.random(steps[-1]) < 1 / (60 * RATE))
    spectrum = random.normal(-40, 3, (steps[-1], 32))
    for source_of in (room_of, tune_of):
        spectrum += random.normal(0, 5, (source_of[-1] + 1, 32))[source_of]
    for step in steps[:-1][random.random(len(opens_scene)) < np.where(opens_scene, pauses, 0.05)]:
        spectrum[max(step - 4, 0) : step + 4] -= 25
    return Series(RATE, spectrum.astype(np.float16))


def _subtitles(edges, scene_of, opens_scene, random):
    lines = []
    for start, scene, opens in zip(edges, scene_of, opens_scene):
        topics = [scene, *random.integers(SCENES, size=3)]
        text = " ".join(f"{'abcdefghijklmnop'[topic] * 3}{random.choice(list('abcd'))}" for topic in topics)
        begins_early = random.random() < (0.05 if opens else 0.35)
        lines.append(Subtitle(start - 0.5 if begins_early else start, start + 0.9, text))
    return lines


def drama(seed, pauses=0.3):
    """Features and labels. `pauses` is the share of the scenes that open with a pause in the sound."""
    random = np.random.default_rng(seed)
    scene_of = np.arange(SCENES).repeat(random.integers(3, 16, SCENES))
    count, opens_scene = len(scene_of), np.diff(scene_of, prepend=0) > 0
    closes_scene = np.roll(opens_scene, -1)
    lengths = 1 + random.lognormal(0.8 + 0.4 * (opens_scene | closes_scene), 0.6).round(1)
    vectors = 2 + _looks(scene_of, DIM, 2.3, random)
    palettes = (128 + 25 * _looks(scene_of, 12, 1.4, random)).reshape(count, 4, 3)
    pictures = [[np.vstack([picture(colour, random) for colour in palette])] * 3 for palette in palettes]

    is_black = ~opens_scene & ~closes_scene & (random.random(count) < 0.04)
    for shot in np.flatnonzero(is_black):
        pictures[shot], vectors[shot], lengths[shot] = [np.zeros((18, 32, 3), np.uint8)] * 3, np.arange(DIM) % 4, 1
    dissolves = random.random(count) < np.where(opens_scene, 0.25, 0.02)
    transitions = [Transition("dissolve" if is_dissolve else "cut") for is_dissolve in dissolves]

    edges = np.append(0, lengths.cumsum())
    timeline = Timeline(count, seconds=np.column_stack([edges[:-1], edges[1:]]), transitions=transitions)
    sound = _sound(edges, opens_scene, pauses, random)
    signals = Signals({SOUND: sound}, _subtitles(edges, scene_of, opens_scene, random))
    footage = Footage(timeline, signals, lambda: iter(pictures))
    return described(Features(timeline, vectors.astype(np.float32), Space(DIM)), footage), opens_scene[1:]
