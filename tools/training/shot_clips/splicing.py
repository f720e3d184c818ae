"""One labelled clip from a seed: shots of one genre, joined, and then degraded as a whole."""

from typing import NamedTuple

import numpy as np

from scenessl.video.network import BLANK, CUT, GRADUAL, GRADUAL_KINDS, KINDS
from scenessl.video.sampling import SAMPLE_RATE
from scenessl.video.thumbnails import HEIGHT, WIDTH
from tools.training.shot_clips import degrading, joins
from tools.training.shot_clips.drawing import LUMA, Dice, X, Y
from tools.training.shot_clips.footage import Footage
from tools.training.shot_clips.scenes import SHORTEST_JUMP, Scenes

SAMPLES = 240
KIND = KINDS.start
"""The labels have the columns of the network's outputs, but this one column for the place in `GRADUAL_KINDS`."""
UNSURE = -1
"""A label that nothing is learnt from."""

_GENRES = {
    "film": 53,
    "action": 14,
    "vlog": 13,
    "sped up": 6,
    "cartoon": 9,
    "slides": 7,
    "patterns": 4,
    "cards": 1.5,
    "night": 2,
    "tape": 3,
}
_SCENES = {
    "film": {"real": 84, "panorama": 2.5, "photograph": 3, "tabletop": 3, "title": 2, "plain": 1, "credits": 1.5},
    "action": {"real": 25, "panorama": 1},
    "vlog": {"real": 3, "tabletop": 1},
    "sped up": {"real": 1},
    "cartoon": {"cartoon": 3, "real": 1},
    "slides": {"slide": 14, "photograph": 1, "real": 0.5},
    "patterns": {"pattern": 5, "plain": 1},
    "cards": {"plain": 4, "title": 1},
    "night": {"night_sky": 3, "real": 1},
    "tape": {"real": 6, "snow": 3, "plain": 1},
}
_HOLDS = {1: 76, 2: 5, 3: 6, 4: 5, 5: 4, 6: 2, 8: 2, 12: 2, 25: 2}
"""For how many samples each picture stays, as at a low frame rate."""
_WITHIN_A_SHOT = {
    degrading.flashes: 0.07,
    degrading.changing_light: 0.09,
    degrading.fireworks: 0.03,
    degrading.smoke: 0.03,
    degrading.lost_focus: 0.03,
    degrading.dip: 0.01,
    degrading.bars: 0.02,
}
_LIGHTING = {None: 76, degrading.strobe: 7, degrading.stage_lights: 7, degrading.old_film: 6, degrading.flashes: 4}
_THROUGHOUT = {
    degrading.darkness: 0.1,
    degrading.monochrome: 0.07,
    degrading.captions: 0.2,
    degrading.blurred_sides: 0.03,
    degrading.bars: 0.2,
    degrading.subtitles: 0.14,
    degrading.logo: 0.15,
}
_BLANK_BELOW, _PICTURE_ABOVE = 1.5, 4  # grey levels of deviation
_SHORT_BLANK_SECONDS = 0.4  # a longer blank inside a fade is left for the detector's rules to bridge
_CLEAR_JUMP = 2  # how many times the steps beside it a jump must be, to count as a cut
_SLIGHT_JUMP, _LARGE_JUMP = 0.12, 0.2  # of the picture's contrast: below one it is no cut, above the other it is
_SECONDS = {"dissolve": (0.1, 2.8), "wipe": (0.25, 2.2), "push": (0.25, 1.2)}
_UNRELATED, _RELATED = 0.35, 0.7  # correlations: two pictures have nothing in common, or much
_SLOWEST_MOTION = 4  # pictures a second, below which violent motion looks like a series of photographs
_LOOKS_ALIKE = 3  # grey levels between two shots, below which a gradual transition cannot be seen


class _Join(NamedTuple):
    kind: str = "cut"
    length: int = 0
    falling: int = 0
    rising: int = 0


def labelled_clip(footage: Footage, *seed: int) -> tuple[np.ndarray, np.ndarray]:
    """`SAMPLES` thumbnails, and their `[sample, 4]` labels."""
    dice = Dice(*seed)
    hold = dice.pick(_HOLDS)
    shown = (np.arange(SAMPLES) + dice.integers(hold)) // hold
    if hold == 1 and dice.chance(0.12):  # film shown at a video rate repeats one frame in four or five
        shown = (shown * dice.pick({0.8: 3, 0.83: 1, 0.66: 1})).astype(int)
    edit = _Edit(dice, footage, shown[-1] + 1, SAMPLE_RATE / hold)
    edit.splice()
    clip = edit.degraded()
    labels = edit.labels[shown]
    labels[np.diff(shown, prepend=0) == 0, CUT] = 0
    return degrading.as_thumbnails(dice, clip, shown), labels


class _Edit:
    """`count` frames at `rate` a second."""

    def __init__(self, dice: Dice, footage: Footage, count: int, rate: float) -> None:
        self._dice, self._footage, self._count, self._rate = dice, footage, count, rate
        self._genre = dice.pick(_GENRES)
        livelinesses = {"action": dice.uniform(1.2, 2.5), "vlog": dice.pick({0.2: 1, 1: 1}), "sped up": 0.1}
        liveliness = livelinesses.get(self._genre, 1)
        self._scenes = Scenes(dice, footage, liveliness if rate > 10 else rate / 20)
        self._shot_seconds = dice.pick({dice.scale(0.7, 5): 10, dice.scale(0.15, 0.6): 1})
        self._gradual_share = dice.pick({0.05: 3, 0.35: 4, 0.8: 2}) if rate > 5 and self._shot_seconds > 0.4 else 0
        self._has_jump_cuts = rate > 10 and (self._genre == "vlog" or (self._genre == "film" and dice.chance(0.08)))
        self._is_time_lapse = self._genre == "film" and rate > 20 and dice.chance(0.05)
        if self._genre in ("vlog", "sped up"):
            self._shot_seconds = dice.scale(2, 8)
        self._clip = np.zeros((count, 3, HEIGHT, WIDTH), np.float32)
        self.labels = np.zeros((count, 4), np.int8)
        self.labels[:, KIND] = UNSURE

    def _frames(self, seconds: float) -> int:
        return max(round(seconds * self._rate), 1)

    def splice(self) -> None:
        end, join, scene = 0, _Join(), ""
        while end < self._count:
            following = self._choose_join()
            alone = max(self._frames(self._shot_seconds * self._dice.lognormal(0, 0.6)), 2)
            start = end - join.length
            length = join.length + min(alone + following.length, self._count - end)
            # Snow after snow would be one shot.
            scene = self._dice.pick(_SCENES[self._genre]) if scene != "snow" else "real"
            shot = self._shot(scene, start, length, range(join.length + 4, min(join.length + alone, length) - 4))
            if end:
                self._join(join, start, shot)
            self._clip[end : start + length] = shot[join.length :]
            end, join = start + length, following
        deviation = _deviation(self._clip)
        self.labels[:, BLANK] = np.select([deviation < _BLANK_BELOW, deviation < _PICTURE_ABOVE], [1, UNSURE], 0)

    def _choose_join(self) -> _Join:
        dice = self._dice
        if not dice.chance(self._gradual_share):
            return _Join("blended cut", 1) if self._rate > 20 and dice.chance(0.07) else _Join()
        kind = dice.pick({"dissolve": 4.2, "fade": 2.6, "wipe": 2.2, "push": 3.2})
        if kind != "fade":
            return _Join(kind, max(self._frames(dice.scale(*_SECONDS[kind])), 2))
        seconds = dice.scale(0.1, 2.2)
        sides = dice.pick({(1, 1): 14, (1, 0): 2.5, (0, 1): 2.5, (0, 0): 1})
        falling, rising = (side * self._frames(seconds * dice.scale(0.6, 1.6)) for side in sides)
        blank = self._frames(dice.pick({0: 3, dice.scale(0.05, 1.6): 3}))
        return _Join(kind, falling + blank + rising, falling, rising)

    def _shot(self, scene: str, start: int, length: int, clear: range) -> np.ndarray:
        """`clear` holds the frames that are well away from the transitions at its ends."""
        dice = self._dice
        jumps = []
        if self._has_jump_cuts and scene in ("real", "tabletop"):
            jumps = list(clear[dice.whole(0, 8) :: self._frames(dice.scale(0.4, 2))])
        moments = self._moments(length, is_even=bool(jumps) or scene == "snow")
        for jump in jumps:
            moments[jump:] += dice.scale(1.1 * SHORTEST_JUMP, 4)
        shot = getattr(self._scenes, scene)(moments)
        if scene != "snow" and (self._rate < 20 or (np.diff(moments) == 0).any()):
            self.labels[start + 1 : start + length, CUT][_look_like_cuts(shot, self._rate)] = UNSURE
        for jump in jumps:
            self.labels[start + jump, CUT] = _jump_label(shot, jump)
        if scene in ("real", "cartoon", "photograph", "panorama") and length > self._frames(0.6):
            for effect, probability in _WITHIN_A_SHOT.items():
                if dice.chance(probability):
                    shot = effect(dice, shot, np.arange(length) / self._rate)
        return shot.clip(0, 255)

    def _moments(self, length: int, is_even: bool) -> np.ndarray:
        dice = self._dice
        frames = np.arange(length)
        if is_even or self._rate < 20:
            return frames / self._rate
        if self._is_time_lapse:
            return frames / self._rate * dice.uniform(4, 12)
        if self._genre == "sped up":  # a quick gesture before a still camera then looks much like a jump cut
            return frames / self._rate * dice.scale(1.5, 6)
        if dice.chance(0.6 if self._genre == "cartoon" else 0.06):  # each picture is held, evenly or not
            holds = dice.integers(1, dice.whole(3, 9), length) if dice.chance(0.5) else dice.whole(2, 4)
            frames = np.repeat(np.cumsum(np.broadcast_to(holds, length)), holds)[:length]
        elif dice.chance(0.05):  # a frame or two is dropped
            frames = np.cumsum(dice.choice([1, 2, 3], length, p=[0.9, 0.08, 0.02]))
        elif dice.chance(0.05):  # the picture freezes, and then catches up
            frozen = dice.integers(length)
            frames[frozen : frozen + dice.whole(2, 10)] = frozen
        return frames / self._rate

    def _join(self, join: _Join, start: int, shot: np.ndarray) -> None:
        dice, end = self._dice, start + join.length
        before, after = self._clip[start:end], shot[: join.length]
        labels = self.labels[start : end + 1]
        if join.kind == "cut":
            labels[0, CUT] = 1 if np.abs(shot[0] - self._clip[start - 1]).mean() > 0.5 else UNSURE
            return
        if join.kind == "blended cut":
            share = dice.uniform(0.2, 0.8)
            is_torn = dice.chance(0.25)
            before += (dice.sign() * dice.choice([X, Y]) < 2 * share - 1 if is_torn else share) * (after - before)
            labels[:, CUT] = (1, UNSURE) if share > 0.5 else (UNSURE, 1)
            return
        labels[:-1, GRADUAL], labels[:-1, KIND] = 1, GRADUAL_KINDS.index("wipe" if join.kind == "push" else join.kind)
        labels[-1, GRADUAL] = UNSURE
        if join.kind != "fade":
            if np.abs(before - after).mean() < _LOOKS_ALIKE and self._genre != "slides":
                labels[:, GRADUAL], labels[:, KIND] = UNSURE, UNSURE
            # A dissolve from or to a blank picture is a fade.
            elif join.kind == "dissolve" and min(_deviation(before).max(), _deviation(after).max()) < _BLANK_BELOW:
                labels[:-1, KIND] = GRADUAL_KINDS.index("fade")
            before[:] = getattr(joins, join.kind)(dice, before, after)
            return
        before[:] = joins.fade(dice, before, after, join.falling, join.rising)
        blank = labels[join.falling : join.length - join.rising]
        if len(blank) > self._frames(_SHORT_BLANK_SECONDS):
            blank[:, GRADUAL] = UNSURE
        if not (join.falling or join.rising):
            labels[:, GRADUAL], labels[:, KIND] = 0, UNSURE
        if not join.falling:
            labels[0, CUT] = 1
        if not join.rising:
            labels[-1, CUT] = 1

    def degraded(self) -> np.ndarray:
        dice, clip = self._dice, self._clip
        moments = np.arange(self._count) / self._rate
        if self._genre == "slides":
            return self._with_speaker(clip, moments) if dice.chance(0.5) else clip
        lighting = dice.pick(_LIGHTING) if self._rate > 10 and self._genre != "cards" else None
        if lighting:
            clip = lighting(dice, clip, moments).clip(0, 255)
            self.labels[self.labels[:, BLANK] == 1, BLANK] = UNSURE
        if dice.chance(0.05):
            backdrop = np.repeat(self._scenes.photograph(moments[:1]), self._count, axis=0)
            size = dice.uniform(0.38, 0.75)
            clip = degrading.place(dice, backdrop, clip, size, size, centred=False)
            self.labels[:, BLANK] = 0
        for effect, probability in _THROUGHOUT.items():
            if dice.chance(probability):
                clip = effect(dice, clip, moments)
                if effect is degrading.captions:
                    self.labels[self.labels[:, BLANK] == 1, BLANK] = UNSURE
        return clip

    def _with_speaker(self, slides: np.ndarray, moments: np.ndarray) -> np.ndarray:
        size = self._dice.uniform(0.18, 0.34)
        return degrading.place(self._dice, slides, self._scenes.real(moments), size, size, centred=False)


def _deviation(clip: np.ndarray) -> np.ndarray:
    return (LUMA @ clip[:, :, ::2, ::2].reshape(len(clip), 3, -1)).std(axis=1)


def _likeness_of_neighbours(clip: np.ndarray) -> np.ndarray:
    """The correlation of each frame with the next, which for two flat ones is 1."""
    pixels = clip[:, 1, ::2, ::2].reshape(len(clip), -1)
    pixels = pixels - pixels.mean(axis=1, keepdims=True)
    energy = np.vecdot(pixels, pixels) + 1
    return (np.vecdot(pixels[1:], pixels[:-1]) + 1) / np.sqrt(energy[1:] * energy[:-1])


def _look_like_cuts(held: np.ndarray, rate: float) -> np.ndarray:
    """The steps at which a held picture gives way to an unrelated one, with no violent motion to account for it."""
    likeness = _likeness_of_neighbours(held)
    padded = np.pad(likeness, 1, constant_values=1)
    is_alone = np.minimum(padded[:-2], padded[2:]) > _RELATED
    return (likeness < _UNRELATED) & (is_alone | (rate < _SLOWEST_MOTION))


def _jump_label(shot: np.ndarray, frame: int) -> int:
    """A jump in time is a cut only where a viewer would take it for one."""
    steps = np.abs(np.diff(shot[frame - 3 : frame + 3], axis=0)).mean(axis=(1, 2, 3))
    contrast = np.abs(shot[frame] - shot[frame].mean(axis=(1, 2), keepdims=True)).mean()
    if steps[2] < _SLIGHT_JUMP * contrast:
        return 0
    return 1 if steps[2] > max(_CLEAR_JUMP * np.delete(steps, 2).max(), _LARGE_JUMP * contrast) else UNSURE
