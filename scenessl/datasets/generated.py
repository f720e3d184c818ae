"""Generated films whose shots and scenes are known.

A scene is a hidden factor: a place with its wallpaper and floor, two of the film's cast, and a light. Its shots show
that from a few camera set-ups, wide to close, cut as shot and reverse shot. Each set-up faces a wall of another shade,
and all of a film's scenes share one palette and one cast, so colour alone does not tell scenes apart.
"""

import colorsys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

_TILE = 64
_MOTIFS: list[Callable[[np.ndarray, np.ndarray], np.ndarray]] = [
    lambda x, y: abs(x) < 0.25,  # stripes
    lambda x, y: abs(y) < 0.25,  # boards
    lambda x, y: (x + y) % 1 < 0.5,  # diagonals
    lambda x, y: x * y > 0,  # checks
    lambda x, y: np.hypot(x, y) < 0.3,  # dots
    lambda x, y: abs(np.hypot(x, y) - 0.33) < 0.09,  # rings
    lambda x, y: (abs(x) < 0.11) | (abs(y) < 0.11),  # tiles
    lambda x, y: abs(abs(x) - abs(y)) < 0.13,  # lattice
    lambda x, y: (y + abs(x)) % 1 < 0.45,  # zigzags
    lambda x, y: (x + 0.2 * np.sin(2 * np.pi * y)) % 1 < 0.45,  # waves
    lambda x, y: (2 * abs(x) < y + 0.4) & (y < 0.4),  # triangles
    lambda x, y: abs(x) + abs(y) < 0.47,  # diamonds
]
# Each set-up's zoom, and which of the scene's two people it shows.
_SETUPS = {
    "wide": (1.0, (0, 1)),
    "a": (1.6, (0,)),
    "b": (1.6, (1,)),
    "close a": (2.4, (0,)),
    "close b": (2.4, (1,)),
    "insert": (2.0, ()),
}
_HATS = [(0.09, 0.06), (0.15, 0.05), (0.06, 0.14), (0.1, 0.1)]
_UPPER_HALF = (180, 360)
Colour = tuple[float, float, float]


@dataclass(frozen=True)
class Person:
    coat: Colour
    skin: Colour
    hat: int


@dataclass(frozen=True)
class Shot:
    scene: int
    seconds: float
    wallpaper: int
    floor: int
    wall: Colour
    ink: float
    """The pattern's brightness over the wall's."""
    light: Colour
    zoom: float
    aim: tuple[float, float]
    pan: float
    people: tuple[tuple[Person, float], ...]
    """Who stands where, from -1 on the left to 1 on the right."""


def write_script(seed: int, scenes: int, shots: tuple[int, int] = (7, 14)) -> list[Shot]:
    """A film of `scenes` scenes, each with from `shots[0]` to `shots[1]` shots."""
    random = np.random.default_rng(seed)
    uniform = random.uniform
    palette = uniform()
    cast = [
        Person(_hsv(uniform(), uniform(0.4, 0.9), uniform(0.4, 0.9)), _hsv(0.07, 0.4, uniform(0.45, 1)), person % 4)
        for person in range(5)
    ]
    wallpapers = np.concatenate([random.permutation(len(_MOTIFS)) for _ in range(scenes // len(_MOTIFS) + 1)])
    script = []
    for scene in range(scenes):
        hue = palette + uniform(-0.05, 0.05)
        floor = int(random.integers(len(_MOTIFS)))
        ink = float(random.choice([0.55, 1.6]))
        pair = [cast[person] for person in random.choice(len(cast), 2, replace=False)]
        light = uniform(0.93, 1.07, 3)
        walls = {name: _hsv(hue + uniform(-0.06, 0.06), uniform(0.25, 0.6), uniform(0.4, 0.75)) for name in _SETUPS}
        setup = "wide" if uniform() < 0.6 else "insert"
        for _ in range(random.integers(shots[0], shots[1] + 1)):
            zoom, shown = _SETUPS[setup]
            people = tuple((pair[who], (2 * who - 1) * uniform(0.15, 0.6)) for who in shown)
            shot = Shot(
                scene=scene,
                light=tuple(light * uniform(0.8, 1.2)),
                aim=(uniform(0, 10), uniform(-0.08, 0.08)),
                seconds=uniform(1.0, 2.0) * (1.4 if setup == "wide" else 1),
                zoom=zoom * uniform(0.85, 1.15),
                pan=uniform(-0.03, 0.03),
                wallpaper=int(wallpapers[scene]),
                floor=floor,
                wall=walls[setup],
                ink=ink,
                people=people,
            )
            script.append(shot)
            reverse = {"a": "b", "b": "a"}.get(setup[-1], "a")
            others = [name for name in ("wide", "insert") if name != setup]
            setup = str(random.choice([reverse, f"close {reverse}"] if uniform() < 0.75 else others))
    return script


def _hsv(hue: float, saturation: float, value: float) -> Colour:
    return colorsys.hsv_to_rgb(hue % 1, saturation, value)


@cache
def _tile(motif: int, size: int) -> np.ndarray:
    x, y = np.meshgrid(*[(np.arange(4 * _TILE) + 0.5) / (4 * _TILE) - 0.5] * 2)
    return cv2.resize(_MOTIFS[motif](x, y).astype(np.uint8) * 255, (size, size), interpolation=cv2.INTER_AREA)


def _surface(
    motif: int, colour: np.ndarray, ink: float, period: float, at: tuple[float, float], size: tuple[int, int]
) -> np.ndarray:
    tile = _tile(motif, round(period))
    scale = len(tile) / period
    placing = np.array([[scale, 0, at[0] * scale], [0, scale, at[1] * scale]])
    pattern = cv2.warpAffine(
        tile, placing, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderMode=cv2.BORDER_WRAP
    )
    shades = np.linspace(colour, colour * ink, 256).clip(0, 255).astype(np.uint8)
    return cv2.LUT(cv2.merge([pattern] * 3), shades[None])


def draw(shot: Shot, time: float, lines: int) -> np.ndarray:
    """The 16:9 picture at `time` seconds into a shot."""
    width, unit = lines * 16 // 9, lines * shot.zoom
    light = 255 * np.array(shot.light)
    at = ((shot.aim[0] + shot.pan * time) * unit, shot.aim[1] * unit)
    wall = light * shot.wall
    image = _surface(shot.wallpaper, wall, shot.ink, unit / 5, at, (width, lines))
    horizon = round(lines / 2 + unit * 0.3 - at[1])
    if horizon < lines:
        image[horizon:] = _surface(shot.floor, wall * 0.55, 0.7, unit / 7, at, (width, lines - horizon))

    def oval(
        colour: np.ndarray, x: float, y: float, across: float, down: float, arc: tuple[int, int] = (0, 360)
    ) -> None:
        centre, axes = (round(16 * x), round(16 * y)), (round(16 * across * unit), round(16 * down * unit))
        cv2.ellipse(image, centre, axes, 0, *arc, (light * colour).clip(0, 255).tolist(), -1, cv2.LINE_AA, 4)

    for person, side in shot.people:
        x = width / 2 * (1 + side) - shot.pan * time * unit
        y = lines * 0.42 - at[1] / 2 + 0.006 * unit * np.sin(4 * time + 9 * side)
        coat, dark = np.array(person.coat), np.full(3, 0.1)
        oval(coat, x, y + 0.42 * unit, 0.14, 0.33, _UPPER_HALF)
        oval(np.array(person.skin), x, y, 0.085, 0.1)
        hat_width, hat_height = _HATS[person.hat]
        oval(coat * 0.6, x, y - 0.05 * unit, hat_width, hat_height, _UPPER_HALF)
        for eye in (-0.03, 0.03):
            oval(dark, x + (eye - 0.02 * np.sign(side)) * unit, y - 0.01 * unit, 0.01, 0.012)
        oval(dark, x - 0.02 * np.sign(side) * unit, y + 0.05 * unit, 0.025, 0.005 + 0.008 * abs(np.sin(9 * time)))
    return image


def frame_counts(script: list[Shot], fps: int) -> np.ndarray:
    return np.array([round(shot.seconds * fps) for shot in script])


def frames(script: list[Shot], fps: int, lines: int) -> Iterator[np.ndarray]:
    for shot, count in zip(script, frame_counts(script, fps)):
        yield from (draw(shot, frame / fps, lines) for frame in range(count))


def film(seed: int, scenes: int = 6, lines: int = 48) -> tuple[np.ndarray, np.ndarray]:
    """A film's keyframes as `[shot, frame, h, w, 3]`, and a 1 for each of its cuts that ends a scene."""
    script = write_script(seed, scenes)
    return np.array([keyframes(shot, lines) for shot in script]), np.diff([shot.scene for shot in script])


def keyframes(shot: Shot, lines: int) -> list[np.ndarray]:
    return [draw(shot, shot.seconds * quarter / 4, lines) for quarter in (1, 2, 3)]
