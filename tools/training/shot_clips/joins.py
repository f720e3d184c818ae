"""The gradual transitions. Each mixes the end of one shot with as many frames from the start of the next."""

import numpy as np

from scenessl.video.thumbnails import HEIGHT, WIDTH
from tools.training.shot_clips.drawing import Dice, X, Y, blurred, eased, per_frame, resized


def ramp(dice: Dice, count: int) -> np.ndarray:
    """From just above 0 to just below 1."""
    even = np.arange(1, count + 1) / (count + 1)
    return dice.choice([even, even, (even + eased(even)) / 2, eased(even), even ** dice.scale(0.6, 1.6)])


def dissolve(dice: Dice, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    progress = ramp(dice, len(before))
    share = per_frame(progress)
    style = dice.pick({"plain": 10, "film": 1.5, "additive": 1, "blurred": 1, "speckled": 0.5})
    if style == "film":
        return np.sqrt(before**2 * (1 - share) + after**2 * share)
    if style == "additive":
        return before * np.minimum(2 - 2 * share, 1) + after * np.minimum(2 * share, 1)
    if style == "speckled":
        share = (share + 0.8 * share * (1 - share) * dice.clouds(WIDTH)).clip(0, 1)
    mixed = before + share * (after - before)
    if style == "blurred":
        amount = dice.uniform(4, 14) * progress * (1 - progress)
        return blurred(mixed, amount, amount * dice.pick({0: 1, 1: 2}))
    return mixed


def fade(dice: Dice, before: np.ndarray, after: np.ndarray, falling: int, rising: int) -> np.ndarray:
    """Out over the first `falling` frames and in over the last `rising`, with a blank picture between."""
    colour = dice.colour()[:, None, None] if dice.chance(0.06) else dice.pick({0: 7, 255: 2})
    count = len(before)
    kept = np.zeros(count)
    kept[:falling], kept[count - rising :] = ramp(dice, falling)[::-1], ramp(dice, rising)
    pictures = np.concatenate([before[:falling], after[falling:]])
    if dice.chance(0.2):  # by exposure, so that the shadows or the highlights go first
        reach = per_frame(255 * (1 - kept))
        return pictures + (colour - pictures).clip(-reach, reach)
    return colour + per_frame(kept) * (pictures - colour)


def wipe(dice: Dice, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    progress = ramp(dice, len(before))
    style = dice.pick({"edge": 6, "tiles": 1.5, "grow": 0.5})
    if style == "grow":
        return _grow(before, after, progress) if dice.chance(0.5) else _grow(after, before, 1 - progress)
    if style == "tiles":
        order, softness = _tiles(dice), dice.scale(0.1, 0.7)
    else:
        order, softness = _edge(dice), dice.pick({0.015: 2, dice.scale(0.03, 0.5): 1})
    order = (order - order.min()) / np.ptp(order)
    share = ((per_frame(progress) * (1 + softness) - order) / softness).clip(0, 1)
    mixed = before + share * (after - before)
    if softness < 0.1 and dice.chance(0.15):  # with a coloured border
        border = np.abs(per_frame(progress) - order) < dice.scale(0.015, 0.12)
        mixed = np.where(border, dice.colour()[:, None, None], mixed)
    return mixed


def _edge(dice: Dice) -> np.ndarray:
    """The order in which a moving edge reaches each pixel: a line, an iris, a box, doors, a clock hand or blinds."""
    heading = dice.uniform(0, np.pi)
    slanted = X * np.cos(heading) + Y * np.sin(heading)
    iris, square = np.hypot(X, Y * 0.56), np.maximum(abs(X), abs(Y))
    orders = [X, X, X, X, Y, Y, slanted, slanted, iris, iris, square, abs(X), abs(Y), np.arctan2(X, Y), 3 * X % 1]
    return dice.sign() * orders[dice.integers(len(orders))]


def _tiles(dice: Dice) -> np.ndarray:
    """Rectangles that come in one after another."""
    order = np.ones_like(X)
    for turn in np.linspace(1, 0, dice.whole(5, 20)):
        x, y = dice.uniform(-0.9, 0.9, 2)
        order[(abs(X - x) < dice.uniform(0.15, 0.6)) & (abs(Y - y) < dice.uniform(0.2, 0.7))] = turn
    return order


def push(dice: Dice, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The new picture slides in, or the old one slides out, or both."""
    vertical, direction = dice.chance(0.3), dice.sign()
    old_moves, new_moves = dice.pick({(1, 1): 4, (0, 1): 1, (1, 0): 1})
    mixed = np.empty_like(before)
    turned = [(clip.swapaxes(2, 3) if vertical else clip)[..., ::direction] for clip in (before, after, mixed)]
    size = turned[0].shape[-1]
    for old, new, frame, share in zip(*turned, ramp(dice, len(before))):
        gone, part = divmod(share * size, 1)
        frame[:] = 0
        # Two whole steps, blended, make a step of a fraction of a pixel.
        for moved, weight in ((int(gone), 1 - part), (int(gone) + 1, part)):
            left = size - moved
            frame[..., :left] += weight * (old[..., moved:] if old_moves else old[..., :left])
            frame[..., left:] += weight * (new[..., :moved] if new_moves else new[..., left:])
    return mixed


def _grow(behind: np.ndarray, growing: np.ndarray, progress: np.ndarray) -> np.ndarray:
    mixed = behind.copy()
    for frame, share in enumerate(progress):
        width, height = max(round(share * WIDTH), 1), max(round(share * HEIGHT), 1)
        left, top = (WIDTH - width) // 2, (HEIGHT - height) // 2
        mixed[frame, :, top : top + height, left : left + width] = resized(growing[frame][None], width, height)[0]
    return mixed
