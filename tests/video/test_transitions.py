"""The shipped detector, on generated films whose transitions are planted."""

import cv2
import numpy as np
import pytest

from scenessl.core.errors import InputError, MismatchError
from scenessl.core.shots import ShotList
from scenessl.core.timeline import Transition
from scenessl.runtime.images import decode_jpeg
from scenessl.video import detector, network
from scenessl.video.decode import Decoder
from scenessl.video.keyframes import Keyframes
from scenessl.video.scan import scan_shots
from scenessl.video.transitions import find_transitions
from tests import media

LOOKS = {
    "plain": lambda frame: frame,
    "dark": lambda frame: frame // 7,
    "monochrome": lambda frame: frame[..., [1, 1, 1]],
}


def scanned(path, start=None, end=None, **options):
    with Decoder(path, start=start, end=end) as decoder:
        return scan_shots(decoder, **options)


def starts_of(timeline):
    return timeline.frames[1:, 0].tolist()


@pytest.fixture
def detect(tmp_path):
    return lambda frames, rate=25, times=None: scanned(media.write(tmp_path / "a.mp4", frames, rate, times=times))


@pytest.fixture(params=LOOKS)
def starts(request, detect):
    return lambda frames: starts_of(detect(list(map(LOOKS[request.param], frames))))


def blank(count, level=0):
    return [np.full((90, 160, 3), level, np.uint8)] * count


def relit(frame, gain):
    return (frame * np.asarray(gain)).clip(0, 255).astype(np.uint8)


def slide(number):
    page = np.full((360, 640, 3), 250, np.uint8)
    page[:20] = (20, 60, 140)
    random = np.random.default_rng(number)
    for line in range(4):
        words = " ".join("".join(random.choice(list("aeinorstlm"), random.integers(3, 8))) for _ in range(4))
        cv2.putText(page, words, (50, 90 + 60 * line), cv2.FONT_HERSHEY_SIMPLEX, 0.9, (20, 20, 20), 2)
    return cv2.resize(page, (320, 180), interpolation=cv2.INTER_AREA)


def joined(kind, before, after, count):
    """Two shots with a transition over the last `count` frames of the first."""
    if kind == "dissolve":
        return media.dissolve(before, after, count)
    if kind == "fade":
        return media.dissolve(media.dissolve(before, blank(count), count // 2), after, count // 2)
    edges = np.linspace(0, 160, count + 2)[1:-1].astype(int)
    pairs = zip(before[-count:], after, edges)
    if kind == "wipe":
        mixed = [np.hstack([new[:, :edge], old[:, edge:]]) for old, new, edge in pairs]
    else:
        mixed = [np.hstack([old[:, edge:], new[:, :edge]]) for old, new, edge in pairs]
    return [*before[:-count], *mixed, *after[count:]]


@pytest.mark.parametrize(("look", "most_missed"), [("plain", 0), ("monochrome", 0), ("dark", 2)])
def test_cuts_however_close(detect, look, most_missed):
    """Of 24 cuts. In the dark, the pictures have a contrast of only three grey levels."""
    missed = 0
    for seed in range(8):
        found = starts_of(detect(list(map(LOOKS[look], media.film((30, 6, 7, 30), seed=seed)))))
        assert set(found) <= {30, 36, 43}
        missed += 3 - len(found)
    assert missed <= most_missed


def test_a_fast_pan_is_one_shot(starts):
    assert starts(media.shot(0, 80, speed=6)) == []


@pytest.mark.parametrize("seed", [1, 4, 7])
def test_a_video_may_end_as_the_camera_gathers_speed(detect, seed):
    take = media.shot(seed, 60, speed=1)
    assert starts_of(detect([take[place] for place in np.cumsum([0] * 36 + [1, 2, 4, 8])])) == []


def test_motion_on_every_third_frame_is_one_shot(starts):
    assert starts([frame for frame in media.shot(0, 30, speed=9) for _ in range(3)]) == []


def test_flashes_are_not_cuts(starts):
    frames = media.film((60, 30))
    for frame in (15, 40, 41):
        frames[frame] = (frames[frame] * 0.3 + 178).astype(np.uint8)
    assert starts(frames) == [60]


def test_a_light_switched_on_is_not_a_cut(starts):
    frames = media.shot(0, 60)
    assert starts(frames[:30] + [relit(frame, 1.5) for frame in frames[30:]]) == []


@pytest.mark.parametrize(
    "gain",
    [
        lambda frame: 1.5 if frame % 4 == 0 else 0.4,
        lambda frame: np.roll([1.2, 0.3, 0.3], frame // 12),
        lambda frame: np.random.default_rng(frame).uniform(0.7, 1.3),
    ],
    ids=["strobe", "stage lights", "flicker"],
)
def test_cuts_are_found_under_changing_light(detect, gain):
    frames = [relit(frame, gain(number)) for number, frame in enumerate(media.film((50, 41, 40)))]
    assert starts_of(detect(frames)) == [50, 91]


def test_snow_between_recordings_is_one_shot(detect):
    snow = np.random.default_rng(0).integers(0, 255, (40, 90, 160, 1), np.uint8).repeat(3, axis=3)
    assert starts_of(detect([*media.shot(1, 40), *snow, *media.shot(2, 40)])) == [40, 80]


def test_a_jump_in_one_take_is_a_cut(detect):
    take = media.shot(0, 160)
    assert starts_of(detect(take[:40] + take[120:])) == [40]


def test_slides_that_are_one_long_frame_each_are_shots_with_their_own_keyframes(tmp_path):
    slides = [slide(number) for number in (0, 1, 2, 3, 3)]
    path = media.write(tmp_path / "a.mp4", slides, times=[0, 4, 30, 33, 40])
    with (tmp_path / "spool").open("w+b") as spool:
        keyframes = Keyframes(spool)
        assert scanned(path, keyframes=keyframes).seconds[:, 0].tolist() == [0, 4, 30, 33]
        for number, jpegs in enumerate(keyframes):
            assert np.argmin([media.difference(decode_jpeg(jpegs[1]), page) for page in slides]) == number


@pytest.mark.parametrize("rate", [2, 8, 60, 240])
def test_cuts_are_on_the_very_frame_at_any_rate(detect, rate):
    lengths = [max(rate, 8) + extra for extra in (1, 2, 4)]
    frames = [frame for seed, count in enumerate(lengths) for frame in media.shot(seed, count, speed=8 / rate)]
    assert starts_of(detect(frames, rate)) == np.cumsum(lengths)[:-1].tolist()


@pytest.mark.parametrize("length", [1, 8, 25, 50])
def test_a_dissolve_is_one_boundary(starts, length):
    (found,) = starts(media.dissolve(media.shot(1, 90, speed=0.2), media.shot(2, 90, speed=0.2), length))
    assert 90 - length <= found <= 90


def test_nine_in_ten_gradual_transitions_are_named_and_spanned(detect):
    random = np.random.default_rng(0)
    frames, planted = media.shot(0, 70), []
    for number, kind in enumerate(["dissolve", "fade", "wipe", "push"] * 5):
        count = 2 * int(random.integers(5, 13))
        first = len(frames) - (count // 2 if kind == "fade" else count)
        planted.append((kind.replace("push", "wipe"), first, first + count))
        frames = joined(kind, frames, media.shot(number + 1, 70, speed=random.uniform(0, 0.6)), count)
    timeline = detect(frames)
    right = [
        any(found.kind == kind and np.abs(np.subtract(found.frames, span)).max() <= 5 for found in timeline.transitions)
        for kind, *span in planted
    ]
    assert sum(right) >= 18
    assert len(timeline) <= 22


def test_f1_on_a_film_of_every_kind_of_shot_and_transition(detect):
    """Guards the detector's quality as a whole. Its shots pan, shake, flash, go dark or hold their pictures."""
    random = np.random.default_rng(1)
    frames, planted = media.shot(0, 50), []
    for number in range(1, 61):
        shot = media.shot(number, int(random.integers(45, 70)), speed=random.choice([0, 0.5, 2, 4]))
        trouble = random.choice(["none", "shake", "flash", "dark", "held", "monochrome"])
        if trouble == "shake":
            shot = [np.roll(frame, random.integers(-3, 4, 2), axis=(0, 1)) for frame in shot]
        elif trouble == "flash":
            shot[23] = relit(shot[23], 2.5)
        elif trouble == "held":
            shot = [shot[frame - frame % 3] for frame in range(len(shot))]
        elif trouble != "none":
            shot = list(map(LOOKS[trouble], shot))
        kind = random.choice(["cut", "cut", "cut", "cut", "dissolve", "fade", "wipe", "push"])
        count = 0 if kind == "cut" else 2 * int(random.integers(4, 9))
        first = len(frames) - (count // 2 if kind == "fade" else count)
        planted.append((first, first + count))
        frames = joined(kind, frames, shot, count) if count else frames + shot
    found = starts_of(detect(frames))
    hits = sum(any(first <= start <= end for start in found) for first, end in planted)
    assert 2 * hits / (len(found) + len(planted)) >= 0.95


@pytest.mark.parametrize("level", [0, 255])
def test_a_fade_is_one_boundary_and_opening_and_closing_fades_are_none(starts, level):
    frames = blank(20, level)
    for part in (media.shot(1, 60), blank(34, level), media.shot(2, 60), blank(34, level)):
        frames = media.dissolve(frames, part, 15)
    (found,) = starts(frames)
    assert 50 <= found <= 84


def test_a_short_blank_is_part_of_a_fade_and_a_long_one_is_a_shot(detect):
    timeline = detect([*media.shot(1, 40), *blank(3), *media.shot(2, 40), *blank(80), *media.film((40, 40))])
    assert starts_of(timeline) == [41, 83, 163, 203]
    beside_blank = Transition("cut", blank=True)
    fade = Transition("fade", (40, 43), blank=True)
    assert timeline.transitions == [Transition("cut"), fade, beside_blank, beside_blank, Transition("cut")]


def test_cuts_between_flat_colours(detect):
    colours = [(200, 30, 30), (30, 30, 200), (128, 128, 128), (255, 255, 255), (0, 0, 0)]
    assert starts_of(detect([frame for colour in colours for frame in blank(20, colour)])) == [20, 40, 60, 80]


def test_keyframes_keep_clear_of_transitions(tmp_path):
    middle = media.shot(2, 85, speed=0)
    frames = media.dissolve(media.dissolve(media.shot(1, 70, speed=0), middle, 36), media.shot(3, 70, speed=0), 36)
    with (tmp_path / "spool").open("w+b") as spool:
        keyframes = Keyframes(spool)
        scanned(media.write(tmp_path / "a.mp4", frames), keyframes=keyframes)
        _, jpegs, _ = keyframes
    # A quarter of the way into the shot, a sixth of the picture is still the shot before.
    assert max(media.difference(decode_jpeg(jpeg), middle[0]) for jpeg in jpegs) < 5


def test_batches_leave_no_trace(tmp_path, monkeypatch):
    lengths = np.random.default_rng(0).integers(5, 30, 40)
    frames = media.film(lengths)
    for number in range(8):
        frames = joined(["fade", "dissolve"][number % 2], frames, media.shot(50 + number, 90), 24)
    path = media.write(tmp_path / "a.mp4", frames)
    monkeypatch.setattr(detector, "_BATCH", len(frames))
    whole = scanned(path)
    monkeypatch.setattr(detector, "_BATCH", 160)
    batched = scanned(path)
    assert starts_of(whole)[:39] == lengths.cumsum()[:39].tolist()
    assert (starts_of(batched), batched.transitions) == (starts_of(whole), whole.transitions)


def test_sensitivity_decides_on_slight_changes(tmp_path):
    """Another picture is switched in and out, more strongly each time."""
    frames = media.shot(0, 390, speed=0.25)
    other = media.shot(1, 390, speed=0.25)
    for piece in range(1, 13, 2):
        for number in range(30 * piece, 30 * piece + 30):
            frames[number] = cv2.addWeighted(frames[number], 1 - piece / 16, other[number], piece / 16, 0)
    path = media.write(tmp_path / "a.mp4", frames)
    few, usual, many = (set(starts_of(scanned(path, sensitivity=level))) for level in (0, 0.5, 1))
    assert few <= usual <= many
    assert few < many
    with pytest.raises(InputError, match="from 0 to 1"):
        scanned(path, sensitivity=2)


def test_a_blended_cut_is_one_cut_at_its_likelier_sample():
    probabilities = np.zeros((20, network.KINDS.stop), np.float32)
    probabilities[[4, 5, 12], network.CUT] = 0.7, 0.9, 0.4
    assert [found.start for found in find_transitions(probabilities, 0.5, True, True)] == [5]


def test_pieces_of_a_split_take_have_no_transition(tmp_path):
    timeline = scanned(media.write(tmp_path / "a.mp4", media.film((100, 30))), max_shot=2)
    assert starts_of(timeline) == [50, 100]
    assert timeline.transitions == [Transition("cut"), None, Transition("cut")]


def test_cuts_in_seconds_go_to_the_nearest_frame_at_a_variable_rate(tmp_path):
    path = media.write(tmp_path / "a.mp4", media.shot(0, 8), times=[0, 0.1, 0.2, 1, 2, 2.1, 2.2, 2.3])
    assert starts_of(scanned(path, given=ShotList.from_seconds(np.array([0.5, 0.7, 1.1, 2.16])))) == [2, 3, 6]
    with pytest.raises(MismatchError, match="goes on to 9 s"):
        scanned(path, given=ShotList.from_seconds(np.array([1.0, 9.0])))


@pytest.mark.parametrize(
    "given", [ShotList.from_cuts(np.array([10, 40, 90])), ShotList.from_seconds(np.r_[0.4, 1.6, 3.6])]
)
def test_a_shot_list_is_of_the_whole_video_when_a_stretch_is_read(tmp_path, given):
    path = media.write(tmp_path / "a.mp4", media.shot(0, 100))
    assert scanned(path, start=1, end=3, given=given).frames.tolist() == [[25, 40], [40, 75]]
