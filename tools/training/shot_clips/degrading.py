"""What may happen to a picture that is not a transition: light, graphics, framing, age and compression."""

from collections.abc import Iterator

import cv2
import numpy as np

from scenessl.video.thumbnails import HEIGHT, SHAPE, WIDTH
from tools.training.shot_clips.drawing import (
    LUMA,
    Dice,
    Pose,
    X,
    Y,
    blurred,
    box,
    eased,
    empty_layer,
    flat,
    overlay,
    per_frame,
    resized,
    scatter_shapes,
    write,
)

_TO_YUV = np.array([[0.257, 0.504, 0.098], [-0.148, -0.291, 0.439], [0.439, -0.368, -0.071]], np.float32)


def _mixed(matrix: np.ndarray, clip: np.ndarray) -> np.ndarray:
    return (matrix.astype(np.float32) @ clip.reshape(len(clip), 3, -1)).reshape(clip.shape)


def _events(dice: Dice, moments: np.ndarray, every: float) -> Iterator[np.ndarray]:
    """For each of some events, about `every` seconds apart, the seconds from it to each frame."""
    for _ in range(1 + dice.poisson(np.ptp(moments) / every)):
        yield (moments - dice.choice(moments)).astype(np.float32)


def _patch_of_light(dice: Dice) -> np.ndarray:
    """`[h, w]` from 0 to 1: even, from one side, or a spot."""
    if dice.chance(0.4):
        return np.ones_like(X)
    distance = np.hypot(X - dice.uniform(-1, 1), (Y - dice.uniform(-1, 1)) / 2)
    return np.exp(-((distance / dice.scale(0.4, 2.5)) ** 2))


def graded(dice: Dice, clip: np.ndarray) -> np.ndarray:
    """Other colours, so that two films stand for many."""
    channels = np.eye(3)[dice.permutation(3)] if dice.chance(0.4) else np.eye(3)
    saturation = dice.uniform(0.3, 1.3)
    matrix = (saturation * channels + (1 - saturation) * LUMA) * dice.uniform(0.85, 1.15, (3, 1))
    haze = dice.uniform(0, 0.6) if dice.chance(0.2) else 0
    return _mixed(matrix * dice.uniform(0.6, 1.3) * (1 - haze), clip) + haze * dice.uniform(30, 220)


# Light


def flashes(dice: Dice, clip: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """Cameras, gunfire, explosions and lightning."""
    for since in _events(dice, moments, dice.scale(0.7, 6)):
        seconds = dice.scale(0.03, 0.2)
        shape = dice.pick({"square": 3, "dying": 2, "lightning": 1.5})
        if shape == "square":
            strength = (since >= 0) & (since < seconds)
        elif shape == "dying":
            strength = (since >= 0) * np.exp(-np.abs(since) / seconds)
        else:
            strength = ((since >= 0) & (since < 4 * seconds)) * dice.uniform(-0.5, 1.3, len(since)).clip(0, 1)
        lit = strength > 0.01
        patch = _patch_of_light(dice)
        if shape == "square" and dice.chance(0.15):  # a rolling shutter lights only some rows
            patch = patch * (dice.sign() * Y > dice.uniform(-0.6, 0.6))
        light = per_frame(strength[lit, None] * dice.uniform(0.75, 1, 3)) * patch
        clip[lit] += light * (clip[lit] * dice.uniform(0, 3) + dice.scale(10, 300))
    return clip


def strobe(dice: Dice, clip: np.ndarray, moments: np.ndarray) -> np.ndarray:
    hertz = dice.pick({12: 1, 8: 1, 6: 1, 4: 1, 3: 1, dice.scale(1.5, 12): 5})
    lit = (moments * hertz + dice.random()) % 1 < dice.uniform(0.15, 0.55)
    clip[lit] = clip[lit] * dice.uniform(1, 2.8) + dice.pick({0: 1, dice.uniform(0, 120): 1})
    clip[~lit] *= dice.scale(0.12, 1)
    return clip


def stage_lights(dice: Dice, clip: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """Lamps that change colour on the beat or by degrees, and beams that sweep."""
    light = np.zeros_like(clip)
    lamps = dice.pick({1: 3, 2: 1, 3: 1})
    beats = (moments - moments.min()) * dice.scale(0.5, 5) + dice.random()
    beat = beats.astype(int)
    blend = eased((beats - beat) / dice.pick({1e-6: 3, 0.3: 1, 1: 1}))[:, None]
    for _ in range(lamps):
        colours = dice.random((beat.max() + 2, 3)) ** dice.uniform(1, 3)
        colours = (colours / colours.max(axis=1, keepdims=True)).clip(dice.uniform(0.05, 0.35)) * dice.uniform(0.8, 1.5)
        lamp = per_frame(colours[beat] * (1 - blend) + colours[beat + 1] * blend)
        light += lamp if lamps == 1 else lamp * _patch_of_light(dice) * (1.4 / lamps)
    if dice.chance(0.3):
        clip = _mixed(np.tile(LUMA, (3, 1)), clip)
    clip = (clip + dice.pick({0: 2, 25: 1})) * light
    for _ in range(dice.pick({0: 4, 1: 1, 3: 1})):
        off_beam = X - dice.uniform(-1, 1) - per_frame(dice.wander(moments, dice.scale(0.1, 1))) * (Y + 1)
        clip += (1 - np.abs(off_beam) / dice.scale(0.05, 0.4)).clip(0) * dice.colour()[:, None, None] * (light > 0.4)
    return clip


def changing_light(dice: Dice, clip: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """A lamp is switched, a cloud passes, or the exposure adjusts."""
    since = next(_events(dice, moments, 10))
    progress = eased(dice.sign() * (since + 1e-3) / dice.pick({1e-4: 2, dice.scale(0.1, 2): 3}) + 0.5)
    gains = dice.scale(0.35, 2.2) * dice.uniform(0.9, 1.1, 3) - 1
    return clip * (1 + per_frame(progress[:, None] * gains) * _patch_of_light(dice))


def dip(dice: Dice, clip: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """The picture drops out for an instant and comes back."""
    since = next(_events(dice, moments, 10))
    clip[np.abs(since) < dice.uniform(0.01, 0.06)] *= dice.uniform(0, 0.3)
    return clip


def fireworks(dice: Dice, clip: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """Bursts of sparks or flame, which light the scene as they swell and die."""
    for since in _events(dice, moments, dice.scale(0.3, 2)):
        life = dice.scale(0.3, 2)
        alive = (since >= 0) & (since < life)
        age = per_frame(since[alive] / life)
        x, y = X - dice.uniform(-0.8, 0.8), (Y - dice.uniform(-0.8, 0.4)) / 2
        radius = dice.scale(0.15, 0.9) * (age + 0.02) ** 0.4
        ball = (1 - np.hypot(x, y) / radius).clip(0)
        sparks = dice.clouds(dice.pick({10: 1, 30: 1, 64: 2})).clip(0) + dice.uniform(0, 0.6)
        glow = (np.minimum(4 * ball, 1) * sparks + dice.uniform(0, 0.15)) * (1 - age) ** dice.uniform(1, 3)
        clip[alive] += glow * dice.uniform(60, 300, (3, 1, 1)).astype(np.float32)
    return clip


def smoke(dice: Dice, clip: np.ndarray, moments: np.ndarray) -> np.ndarray:
    hertz = dice.scale(0.1, 0.8)
    density = sum(per_frame(dice.wander(moments, hertz)) * dice.clouds(dice.whole(3, 10)) for _ in range(3))
    cover = (0.25 + dice.uniform(0.1, 0.4) * density).clip(0, 0.85)
    return clip + cover * (dice.uniform(60, 240) - clip)


def lost_focus(dice: Dice, clip: np.ndarray, moments: np.ndarray) -> np.ndarray:
    since = next(_events(dice, moments, 10)) / dice.scale(0.2, 1.2)
    amount = dice.uniform(0.8, 3) * (np.exp(-(since**2)) if dice.chance(0.6) else eased(dice.sign() * since + 0.5))
    return blurred(clip, amount, amount)


def old_film(dice: Dice, clip: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """Flicker, weave, scratches and dust."""
    count = len(clip)
    if dice.chance(0.8):
        clip = _mixed(np.outer(dice.pick({(1, 1, 1): 3, (1.1, 0.95, 0.75): 1}), LUMA), clip)
    flicker = dice.uniform(0.03, 0.4)
    clip *= 1 + per_frame(dice.uniform(-flicker, flicker, count)) * (0.5 + _patch_of_light(dice) / 2)
    clip += per_frame(dice.normal(0, dice.scale(0.5, 12), count))
    weave, dirt = dice.scale(0.05, 0.7), dice.random()
    for frame in clip:
        shift = np.column_stack([np.eye(2), dice.normal(0, weave, 2)])
        for plane in frame:
            plane[:] = cv2.warpAffine(plane, shift, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REPLICATE)
        if dice.chance(dirt / 2):
            frame[:, :, dice.integers(WIDTH)] += dice.uniform(-50, 110)
        if dice.chance(dirt / 2):
            top, left, size = dice.integers(HEIGHT), dice.integers(WIDTH), dice.whole(1, 4)
            frame[:, top : top + size, left : left + size] = dice.uniform(0, 255)
    return clip + dice.scale(1, 9) * dice.standard_normal((count, 1, HEIGHT, WIDTH), np.float32)


# Graphics


def subtitles(dice: Dice, clip: np.ndarray, moments: np.ndarray) -> np.ndarray:
    y, size, boxed = dice.pick({0.92: 3, dice.uniform(0.1, 0.9): 1}), dice.uniform(0.06, 0.13), dice.chance(0.3)
    line = np.searchsorted(np.cumsum(dice.uniform(0.3, 3, 40)), moments - moments.min())
    for number in np.unique(line):
        layer, margin = empty_layer(), dice.uniform(0.05, 0.35)
        if boxed:
            box(layer, margin, y - size, 1 - margin, y + size / 3, np.zeros(3))
        write(layer, dice.words(5), margin, y, size, np.full(3, 255), 2)
        overlay(clip, layer, Pose(opacity=(line == number) * dice.pick({1: 4, 0: 1})))
    return clip


def captions(dice: Dice, clip: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """Titles, name bars and stickers that pop, fade, slide or zoom in and out."""
    for since in _events(dice, moments, 6):
        layer = empty_layer()
        kind = dice.pick({"title": 2, "bar": 2, "sticker": 1})
        if kind == "title":
            size, colour = dice.scale(0.1, 0.35), dice.colour() if dice.chance(0.4) else np.full(3, 255)
            for line in range(dice.whole(1, 2)):
                write(layer, dice.words(3), dice.uniform(0.05, 0.3), 0.5 + line * size, size, colour, dice.whole(1, 3))
        elif kind == "bar":
            top = dice.uniform(0.68, 0.85)
            box(layer, dice.uniform(0, 0.1), top, dice.uniform(0.4, 1), top + dice.uniform(0.1, 0.25), dice.colour())
            write(layer, dice.words(4), 0.12, top + 0.1, 0.09, dice.colour())
        else:
            scatter_shapes(dice, layer, dice.whole(1, 5), 0.2, 0.25)
        entry = dice.pick({1e-4: 1, dice.scale(0.15, 1): 2})
        shown = eased(np.minimum(since + 0.5, dice.uniform(0.3, 3) - since) / entry)
        poses = [
            Pose(opacity=shown),
            Pose(x=2 * dice.sign() * (1 - shown), opacity=shown > 0),
            Pose(y=1 - shown, opacity=shown > 0),
            Pose(zoom=0.05 + shown * (1 + 0.1 * since.clip(0)), opacity=shown),
            Pose(x=-dice.scale(0.3, 3) * since, opacity=np.abs(since) < 3),
        ]
        overlay(clip, layer, poses[dice.integers(len(poses))])
    return clip


def logo(dice: Dice, clip: np.ndarray, moments: np.ndarray) -> np.ndarray:
    layer = empty_layer()
    write(layer, dice.words(1), dice.pick({0.03: 1, 0.78: 1}), 0.13, dice.uniform(0.06, 0.12), np.full(3, 240), 2)
    if dice.chance(0.3):
        box(layer, 0, dice.uniform(0.78, 0.9), 1, 1, dice.colour())
        write(layer, dice.words(8), 0.02, 0.97, 0.08, dice.colour())
    overlay(clip, layer, Pose())
    return clip


# Framing


def place(dice: Dice, backdrop: np.ndarray, clip: np.ndarray, across: float, down: float, centred: bool) -> np.ndarray:
    """Puts a clip in a window that takes the given shares of a backdrop."""
    width, height = round(across * WIDTH), round(down * HEIGHT)
    left, top = (WIDTH - width) // 2, (HEIGHT - height) // 2
    if not centred:
        left, top = dice.whole(0, WIDTH - width), dice.whole(0, HEIGHT - height)
    backdrop[:, :, top : top + height, left : left + width] = resized(clip, width, height)
    return backdrop


def bars(dice: Dice, clip: np.ndarray, moments: np.ndarray) -> np.ndarray:
    windows = {(1, dice.uniform(0.55, 0.9)): 6, (0.75, 1): 2, (0.32, 1): 1, (dice.uniform(0.45, 0.8),) * 2: 1}
    return place(dice, flat(0, len(clip)), clip, *dice.pick(windows), centred=True)


def blurred_sides(dice: Dice, clip: np.ndarray, moments: np.ndarray) -> np.ndarray:
    sides = resized(resized(clip, 8, 4), WIDTH, HEIGHT) * dice.uniform(0.5, 1)
    return place(dice, sides, clip, dice.uniform(0.3, 0.6), 1, centred=True)


def darkness(dice: Dice, clip: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """But not so dark that nothing is left to see."""
    deviation = float(np.median(clip[::8].std(axis=(2, 3)))) + 1
    return clip * min(max(dice.scale(0.1, 0.5), 3.5 / deviation), 1)


def monochrome(dice: Dice, clip: np.ndarray, moments: np.ndarray) -> np.ndarray:
    return _mixed(np.tile(LUMA, (3, 1)), clip)


# Compression


def as_thumbnails(dice: Dice, clip: np.ndarray, shown: np.ndarray) -> np.ndarray:
    """Of the frames numbered in `shown`, which may repeat some, with the noise of a camera and an encoder."""
    count = len(clip)
    yuv = _mixed(_TO_YUV, clip.clip(0, 255))
    luma = yuv[:, 0] + 16
    chroma = cv2.resize(yuv[:, 1:].reshape(-1, WIDTH), (WIDTH // 2, count * HEIGHT)) + 128
    if dice.chance(0.4):
        luma += dice.scale(0.1, 2) * dice.standard_normal(luma.shape, np.float32)
    luma, chroma = luma[shown], chroma.reshape(count, -1, WIDTH)[shown]
    if dice.chance(0.7):
        # An encoder's errors stay as they are until a keyframe renews them all at once, and are larger in detail.
        group = (np.arange(len(shown)) + dice.whole(0, 250)) // int(dice.scale(8, 250))
        errors = np.array([dice.clouds(WIDTH) + dice.clouds(16) / 2 for _ in range(np.ptp(group) + 1)])
        detail = np.minimum(np.abs(luma - np.roll(luma, 1, axis=2)), 20) / 10
        luma += dice.scale(0.15, 1.6) * errors[group - group[0]] * (dice.uniform(0, 0.7) + detail)
    if dice.chance(0.3):  # and it goes on refining a picture that is only repeated
        luma += dice.scale(0.03, 0.4) * dice.standard_normal(luma.shape, np.float32)
    thumbnails = np.concatenate([luma, chroma], axis=1).round().clip(0, 255)
    return thumbnails.astype(np.uint8).reshape(-1, *SHAPE)
