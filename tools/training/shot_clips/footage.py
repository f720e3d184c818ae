"""Takes of real film, and a camera that films them again."""

from pathlib import Path

import av
import cv2
import numpy as np
import yaml

from scenessl.video.thumbnails import HEIGHT, WIDTH
from tools.training.shot_clips.drawing import CANVAS, Dice, Pose, as_clip, eased, shrunk, views, warped

_FILM_RATE = 24
_LIVE_ACTION_WEIGHT = 2.5  # there is far less of it than of the animated film


class Footage:
    """Every take that `takes.yaml` lists. The decoded frames are kept in `cache`."""

    def __init__(self, films: Path, cache: Path) -> None:
        self.takes: list[np.ndarray] = []
        weights = []
        for name, listed in yaml.safe_load(Path(__file__).with_name("takes.yaml").read_text()).items():
            frames = _decoded(films / f"{name}.mp4", cache / f"{name}.npy")
            if len(frames) != listed["frames"]:
                raise SystemExit(
                    f"{name} has {len(frames)} frames, but takes.yaml is of a copy with {listed['frames']}"
                )
            for span in listed["takes"].split():
                start, end = map(int, span.split("-"))
                self.takes.append(frames[start:end])
                # Long takes have more to show, and lively ones are the likeliest to be mistaken for transitions.
                weight = (end - start) ** 0.55 * _liveliest_steps(frames[start:end]) ** 0.5
                weights.append(weight * (_LIVE_ACTION_WEIGHT if "steel" in name else 1))
        self._shares = np.array(weights) / sum(weights)

    def choose(self, dice: Dice) -> int:
        return int(dice.choice(len(self.takes), p=self._shares))

    def still(self, dice: Dice) -> np.ndarray:
        take = self.takes[self.choose(dice)]
        return take[dice.integers(len(take))]

    def play(self, dice: Dice, number: int, moments: np.ndarray) -> list[np.ndarray]:
        """A take that is too short runs back and forth."""
        take = self.takes[number % len(self.takes)]
        last = len(take) - 1
        frames = np.rint(moments * _FILM_RATE).astype(int)
        frames += dice.whole(0, last - frames.max())
        if dice.chance(0.3):
            take = take[::-1]
        return [take[last - abs(frame % (2 * last) - last)] for frame in frames]


def _liveliest_steps(take: np.ndarray) -> float:
    """The change from frame to frame, in grey levels, that a tenth of a take exceeds."""
    steps = np.abs(np.diff(take[:, ::8, ::8, 1].astype(np.float32), axis=0)).mean(axis=(1, 2))
    return float(np.quantile(steps, 0.9)) + 1


def _decoded(film: Path, kept: Path) -> np.ndarray:
    if not kept.exists():
        with av.open(film) as container:
            frames = container.decode(video=0)
            np.save(kept, [frame.reformat(*CANVAS, "rgb24", interpolation="AREA").to_ndarray() for frame in frames])
    return np.asarray(np.load(kept, mmap_mode="r"))


def film(dice: Dice, pictures: list[np.ndarray], moments: np.ndarray, liveliness: float) -> np.ndarray:
    """Through a camera that is still, or pans, zooms, shakes or whips round, the more so the livelier it is."""
    size = (2 * WIDTH, 2 * HEIGHT)
    placings = views(_camera(dice, moments, liveliness), len(moments), CANVAS, size)
    speeds = np.abs(np.diff(placings[:, :, 2], axis=0, prepend=placings[:1, :, 2]))
    # A jump in time is not a movement while the shutter is open.
    speeds = np.minimum(speeds, np.roll(speeds, -1, axis=0))
    smears = 1 + 2 * (speeds * dice.pick({0: 1, 0.15: 1, 0.3: 1})).clip(0, 12).astype(int)
    if all(picture is pictures[0] for picture in pictures) and (placings == placings[0]).all():
        return np.repeat(as_clip([shrunk(warped(pictures[0], placings[0], size, cv2.BORDER_REFLECT))]), len(moments), 0)
    frames = []
    for picture, view, smear in zip(pictures, placings, smears.tolist()):
        seen = warped(picture, view, size, cv2.BORDER_REFLECT)
        frames.append(cv2.resize(cv2.blur(seen, smear) if max(smear) > 1 else seen, (WIDTH, HEIGHT)))
    return as_clip(frames)


def _camera(dice: Dice, moments: np.ndarray, liveliness: float) -> Pose:
    zoom = np.full(len(moments), 1.0 if dice.chance(0.4) else dice.scale(1, 1.5 + min(liveliness, 1)))
    x, y = dice.uniform(-1, 1, (2, 1)) * (zoom - 1)
    angle = np.zeros(len(moments))
    if dice.chance(0.55 if liveliness <= 1 else 0.15):
        return Pose(x, y, zoom)
    if dice.chance(0.5):
        speed, heading = liveliness * dice.scale(0.03, 2), dice.pick({0: 3, np.pi: 3, dice.uniform(0, 6.3): 4})
        travel = speed * (moments - moments.mean())
        x, y = x + travel * np.cos(heading), y + travel * np.sin(heading)
    if dice.chance(0.3):
        zoom *= np.exp(0.4 + 0.6 * dice.wander(moments, liveliness * dice.scale(0.02, 0.4)))
    if dice.chance(0.5):
        hertz = dice.scale(0.3, 5)
        amount = liveliness * dice.scale(0.01, 0.2) / hertz**0.6
        x, y = x + amount * dice.wander(moments, hertz), y + 1.5 * amount * dice.wander(moments, hertz)
        angle += amount * dice.random() * dice.wander(moments, hertz)
    if liveliness >= 1 and dice.chance(0.25):
        sweep = eased((moments - dice.choice(moments)) / dice.scale(0.2, 2.5) + 0.5)
        move = dice.pick({"whip": 3, "tilt": 1.5, "crash zoom": 1.5})
        if move == "whip":
            x = dice.sign() * dice.uniform(0.4, 3) * (sweep - 0.5) + x - x.mean()
            zoom = np.maximum(zoom, dice.uniform(1, 2.5))
        elif move == "tilt":
            y = dice.sign() * dice.uniform(0.4, 3) * (sweep - 0.5) + y - y.mean()
            zoom = np.maximum(zoom, dice.uniform(1, 2.5))
        else:
            zoom *= dice.uniform(1.3, 2.2) ** (sweep if dice.chance(0.5) else 1 - sweep)
    return Pose(x, y, zoom, angle)
