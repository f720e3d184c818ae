"""What one shot may show. Nothing that happens here is a transition."""

from itertools import pairwise

import cv2
import numpy as np

from scenessl.video.thumbnails import HEIGHT, WIDTH
from tools.training.shot_clips.degrading import fireworks, graded
from tools.training.shot_clips.drawing import (
    CANVAS,
    Dice,
    Pose,
    X,
    as_clip,
    box,
    eased,
    empty_layer,
    flat,
    overlay,
    per_frame,
    resized,
    scatter_shapes,
    shrunk,
    write,
)
from tools.training.shot_clips.footage import Footage, film

SHORTEST_JUMP = 0.45
"""The seconds that a jump cut leaves out, at least. No picture is held for so long."""

_PAGE = (8 * WIDTH, 8 * HEIGHT)


class Scenes:
    """The shots of one clip, which share a style. Each public method draws one kind at the given moments."""

    def __init__(self, dice: Dice, footage: Footage, liveliness: float) -> None:
        self._dice, self._footage, self._liveliness = dice, footage, liveliness
        self._take = footage.choose(dice)
        self._keeps_to_one_place = dice.chance(0.45)
        self._style = dice.whole(0, 2**30)

    def _styled(self) -> Dice:
        """Dice that fall the same way for every shot of the clip."""
        return Dice(self._style)

    def real(self, moments: np.ndarray) -> np.ndarray:
        dice = self._dice
        # Neighbouring takes are alike in colour, as the shots of one scene are.
        self._take = self._take + 1 if self._keeps_to_one_place else self._footage.choose(dice)
        speed = dice.pick({1: 7, 2: 1.5, 3: 0.5}) if self._liveliness >= 1 else 1
        clip = film(dice, self._footage.play(dice, self._take, speed * moments), moments, self._liveliness)
        for _ in range(dice.pick({0: 6.5, 1: 2.5, 2: 1}) if self._liveliness >= 0.5 else 0):
            self._pass_in_front(clip, moments)
        if dice.chance(0.5):
            clip = clip[..., ::-1]
        return graded(self._styled() if self._keeps_to_one_place else dice, clip)

    def _pass_in_front(self, clip: np.ndarray, moments: np.ndarray, path: str | None = None) -> None:
        """Something near the lens, such as a hand or a passer-by."""
        dice = self._dice
        layer = empty_layer()
        scatter_shapes(dice, layer, dice.whole(1, 4), 0.08, 0.5)
        surface = cv2.blur(self._footage.still(dice), (dice.whole(1, 12),) * 2)
        layer[..., :3] = surface * (layer[..., 3:] / 255) * dice.uniform(0.3, 1)
        layer = cv2.blur(layer, (int(dice.scale(1, 14)),) * 2)
        since = moments - dice.choice(moments)
        path = path or dice.pick({"crosses": 1, "enters": 1.3, "stays": 1})
        if path == "crosses":
            pose = Pose(dice.sign() * dice.scale(1, 12) * since, dice.uniform(-0.3, 0.6), dice.scale(0.8, 3))
        elif path == "enters":  # or leaves, or comes up to the lens
            away, heading = eased(dice.sign() * since / dice.scale(0.12, 1.5) + 0.5), dice.uniform(0, 2 * np.pi)
            distance, zoom = dice.pick({2.2: 3, 0.4: 1}) * away, dice.scale(1, 2.6) / (1 + dice.uniform(0, 2) * away)
            x = distance * np.cos(heading) + 0.1 * dice.wander(moments, 0.5)
            pose = Pose(x, 1.3 * distance * np.sin(heading), zoom)
        else:
            hertz = dice.scale(0.15, 1.4)
            x, y, angle = (dice.uniform(0.2, 0.8) * dice.wander(moments, hertz) for _ in range(3))
            pose = Pose(x, y + 0.3, dice.scale(0.6, 1.8), angle)
        overlay(clip, layer, pose)

    def tabletop(self, moments: np.ndarray) -> np.ndarray:
        """A fixed camera on a backdrop that may be black. Other things are handled after each jump in time."""
        dice = self._dice
        clip = np.repeat(self.photograph(moments[:1]), len(moments), axis=0) * dice.pick({1: 3, 0.4: 1, 0.03: 1})
        steps = np.diff(moments, prepend=moments[0])
        edges = [0, *np.flatnonzero(steps > np.median(steps) + SHORTEST_JUMP), len(moments)]
        self._pass_in_front(clip, moments / 3, "stays")
        for start, end in pairwise(edges):
            self._pass_in_front(clip[start:end], moments[start:end] * min(self._liveliness, 1), "stays")
        return clip

    def panorama(self, moments: np.ndarray) -> np.ndarray:
        """A pan or tilt that ends on something quite different. Unlike a push, it crosses no seam."""
        dice = self._dice
        axis = dice.pick({0: 1, 1: 2})
        first, second = (np.swapaxes(self._footage.still(dice), 0, axis) for _ in range(2))
        size = len(first)
        mingling = dice.clouds(8, (first.shape[1], 2 * size))[..., None] * dice.uniform(0.1, 0.4)
        share = eased(np.linspace(-1, 1, 2 * size)[:, None, None] * dice.uniform(1, 2.5) + 0.5 + mingling)
        view = np.concatenate([first, first[::-1]]) * (1 - share) + np.concatenate([second[::-1], second]) * share
        view = view.astype(np.uint8)
        seconds = dice.scale(0.4, 3) / min(self._liveliness, 1)
        places = (size * eased((moments - dice.choice(moments)) / seconds + 0.5)).astype(int)
        pictures = [np.ascontiguousarray(np.swapaxes(view[place : place + size], 0, axis)) for place in places]
        return film(dice, pictures, moments, self._liveliness / 4)

    def title(self, moments: np.ndarray) -> np.ndarray:
        """A few words on black, which may drift or be typed out."""
        dice, layer = self._dice, empty_layer()
        size, left = dice.scale(0.07, 0.25), dice.uniform(0.15, 0.4)
        for line in range(dice.whole(1, 2)):
            write(layer, dice.words(3), left, 0.5 + line * size, size, dice.uniform(180, 255, 3), dice.whole(1, 2))
        clip = flat(0, len(moments))
        drift = dice.pick({0: 1, dice.uniform(-0.1, 0.1): 1}) * (moments - moments[0])
        overlay(clip, layer, Pose(x=drift * dice.whole(0, 1), zoom=np.exp(drift)))
        if dice.chance(0.25):
            clip *= 2 * left - 0.8 + per_frame(moments - moments[0]) * dice.scale(0.3, 2) > X
        return clip

    def photograph(self, moments: np.ndarray) -> np.ndarray:
        return film(self._dice, [self._footage.still(self._dice)] * len(moments), moments, self._liveliness / 2)

    def cartoon(self, moments: np.ndarray) -> np.ndarray:
        """Figures that hold a pose and then jump to the next, before a painted backdrop."""
        dice = self._dice
        backdrop = np.full((CANVAS[1], CANVAS[0], 3), dice.colour(), np.uint8)
        scatter_shapes(dice, backdrop, int(dice.scale(2, 60)), 0.5, 0.7)
        if dice.chance(0.4):
            backdrop = self._footage.still(dice)
        clip = film(dice, [backdrop] * len(moments), moments, self._liveliness / 2)
        for _ in range(dice.whole(1, 3)):
            figure = empty_layer()
            scatter_shapes(dice, figure, dice.whole(3, 12), 0.1, 0.4)
            changes = np.cumsum(dice.exponential(dice.scale(0.08, 0.8), 200)) - 1
            posed = changes[np.searchsorted(changes, moments).clip(1) - 1]
            hertz, reach = dice.scale(0.2, 1.5), dice.scale(0.04, 0.5)
            x, y, angle = (reach * dice.wander(posed, hertz) for _ in range(3))
            overlay(clip, figure, Pose(x + dice.uniform(-0.6, 0.6), y / 2 + 0.2, dice.scale(0.4, 1.4), angle))
        return clip

    def pattern(self, moments: np.ndarray) -> np.ndarray:
        """Stripes, checks, rings or clouds."""
        dice = self._dice
        x, y = np.meshgrid(*(np.arange(size, dtype=np.float32) - size / 2 for size in CANVAS))
        heading, period = dice.uniform(0, np.pi), dice.scale(1.2, 12)
        along, across = x * np.cos(heading) + y * np.sin(heading), y * np.cos(heading) - x * np.sin(heading)
        shade = dice.pick({"stripes": 1, "checks": 1, "rings": 1, "clouds": 2})
        if shade == "stripes":
            waves = np.sin(along / period + dice.pick({0: 1, 2: 1}) * np.sin(across / period))
        elif shade == "checks":
            waves = np.sin(along / period) * np.sin(across / period)
        elif shade == "rings":
            waves = np.sin(np.hypot(x - dice.uniform(-50, 50), y) / period)
        else:
            waves = (dice.clouds(5, CANVAS) + dice.clouds(dice.whole(10, 40), CANVAS)) / 3
        share = (0.5 + waves * dice.pick({0.5: 2, 4: 1})).clip(0, 1)[..., None]
        colours = self._styled() if self._keeps_to_one_place and dice.chance(0.5) else dice
        first = colours.colour()
        second = (first + colours.uniform(60, 190) + colours.uniform(-30, 30, 3)) % 255
        picture = (first + share * (second - first)).astype(np.uint8)
        scatter_shapes(dice, picture, dice.pick({0: 2, 3: 1, 6: 1}), 0.3, 0.4)
        return film(dice, [picture] * len(moments), moments, self._liveliness)

    def slide(self, moments: np.ndarray) -> np.ndarray:
        """Other words on the clip's template. A line may be added, the page may scroll, and a pointer may move."""
        dice, style = self._dice, self._styled()
        paper = np.full(3, style.pick({250: 5, 10: 2})) if style.chance(0.7) else style.colour()
        ink = np.full(3, style.uniform(0, 70) if paper.mean() > 128 else style.uniform(190, 255))
        page = np.full((_PAGE[1], _PAGE[0], 3), paper, np.uint8)
        for left, top, right, bottom in ((0, 0, 1, style.uniform(0.02, 0.2)), (0, 0.94, 1, 1), (0, 0, 0.06, 1)):
            if style.chance(0.35):
                box(page, left, top, right, bottom, style.colour())
        margin, size, spacing = style.uniform(0.06, 0.2), style.uniform(0.04, 0.085), style.uniform(1.4, 2.6)
        bold = style.whole(1, 2)
        write(page, dice.words(3), margin, style.uniform(0.12, 0.22), 1.5 * size, ink, bold)
        if dice.chance(0.12):
            scatter_shapes(dice, page[100:220, 300:480], 6, 0.4, 0.5)
        stages = []
        for line in range(dice.whole(2, 6)):
            write(page, dice.words(6), margin, 0.34 + line * size * spacing, size, ink, bold)
            stages.append(shrunk(page))
        shown = np.full(len(moments), len(stages) - 1)
        if len(stages) > 2 and dice.chance(0.25):
            shown -= moments < dice.choice(moments)
        clip = as_clip(stages)[shown]
        if dice.chance(0.1):
            scrolled = dice.uniform(3, 20) * eased((moments - dice.choice(moments)) / dice.scale(0.3, 2))
            clip = np.array([np.roll(frame, -round(rows), axis=1) for frame, rows in zip(clip, scrolled)])
        if style.chance(0.3):
            pointer = empty_layer()
            box(pointer, 0.49, 0.47, 0.51, 0.53, ink)
            overlay(clip, pointer, Pose(dice.wander(moments, 0.3), dice.wander(moments, 0.3)))
        return clip

    def credits(self, moments: np.ndarray) -> np.ndarray:
        dice = self._dice
        roll = np.zeros((4 * _PAGE[1], _PAGE[0], 3), np.uint8)
        size, margin, words = dice.uniform(0.01, 0.025), dice.uniform(0.05, 0.4), dice.whole(2, 7)
        for y in np.arange(size, 1, size * dice.uniform(1.3, 2.5)):
            if dice.chance(0.8):
                write(roll, dice.words(words), margin, y, size, np.full(3, 240), 2)
        tops = (moments * dice.scale(15, 200) + dice.uniform(0, len(roll))).astype(int) % len(roll)
        roll = np.concatenate([roll, roll[: _PAGE[1]]])
        return as_clip([shrunk(roll[top : top + _PAGE[1]]) for top in tops]) + dice.pick({0: 3, 15: 1})

    def night_sky(self, moments: np.ndarray) -> np.ndarray:
        clip = self.photograph(moments) * self._dice.uniform(0.08, 0.35)
        return fireworks(self._dice, clip, moments)

    def plain(self, moments: np.ndarray) -> np.ndarray:
        dice = self._dice
        return flat(dice.colour() if dice.chance(0.6) else dice.pick({0: 3, 255: 1}), len(moments))

    def snow(self, moments: np.ndarray) -> np.ndarray:
        """Between two recordings on a tape."""
        dice, count = self._dice, len(moments)
        width, height = WIDTH // dice.pick({1: 4, 2: 1, 4: 1}), HEIGHT // dice.pick({1: 4, 2: 1})
        noise = dice.standard_normal((count, dice.pick({1: 3, 3: 1}), height, width), np.float32)
        noise += dice.pick({0: 2, 0.5: 1}) * dice.standard_normal((count, 1, height, 1), np.float32)
        clip = resized(np.ascontiguousarray(np.broadcast_to(noise, (count, 3, height, width))), WIDTH, HEIGHT)
        return clip * dice.scale(8, 70) + per_frame(dice.uniform(70, 160) + dice.normal(0, dice.scale(0.1, 5), count))
