"""The `settings` that release 0.2.0 recorded, by which its outputs are known to be up to date and left as they are."""

from dataclasses import astuple
from pathlib import Path
from typing import TYPE_CHECKING

from scenessl.commands.inputs import Input
from scenessl.core.decoding import Decoding
from scenessl.core.rows import Rows, Windowing
from scenessl.core.shots import ShotList
from scenessl.encoder.cards import read_card
from scenessl.runtime.files import digest, signature
from scenessl.store.frames import Shard

if TYPE_CHECKING:
    from scenessl.encoder.models import Embedding
    from scenessl.scenes.segmenter import Segmenter

_DETECTOR = 1
_DEFAULT_ENCODER = "b3b3832f5c21e7e5"
_LABEL_FREE = {
    "whitening": 0.4, "length_weight": 0.38, "cohesion": 0.46, "scene_cost": 1.3, "length_before": 0.38,
    "length_after": 0.45, "link_sharpness": 2.9, "link_reach": 8.0, "posterior": 0.75, "nearest": -0.29,
    "links": -0.3, "length_next": 0.23, "bias": -0.27,
}  # fmt: skip


def detected_settings(video_signature: str | None, decoding: Decoding) -> str | None:
    """Of shots that its detector found."""
    is_possible = decoding == Decoding(max_shot=decoding.max_shot)
    return digest(video_signature, _DETECTOR, decoding.max_shot) if is_possible else None


def shots_settings(item: Input, decoding: Decoding, given: ShotList | None, windowing: Windowing | None) -> str | None:
    """None where the options are ones that it did not have."""
    if decoding != Decoding(decoding.shots, decoding.max_shot) or (given and item.kind != "video"):
        return None
    if item.kind == "video" and windowing:
        return digest(item.source.signature, (windowing.stride, windowing.window))
    if item.kind == "video" and given:
        return digest(item.source.signature, given.frames.tolist(), decoding.max_shot)
    if item.kind == "video":
        return detected_settings(item.source.signature, decoding)
    if item.film:
        return item.film.signature()
    return Shard(item.path).fingerprint if item.kind == "shard" else signature(item.path)


def scenes_settings(segmenter: "Segmenter", item: Input) -> str | None:
    """What followed those of the shots."""
    if segmenter.precision != "auto":
        return None
    head = segmenter.trained_head
    if item.kind == "features":
        encoders = [signature(path) for path in item.others]
    elif segmenter.encoder or head:
        encoders = [embedding.space.fingerprint or "" for embedding in segmenter.embeddings]
    else:
        encoders = [_DEFAULT_ENCODER]
    method = "twfinch" if segmenter.twfinch else head.fingerprint() if head else _LABEL_FREE
    return digest(encoders, method, segmenter.scenes, segmenter.min_length, segmenter.threshold)


def actions_settings(item: Input, shots: str, embedding: "Embedding", rows: Rows, *options: object) -> str:
    """The `options` are the method's name, its own options, and the least score."""
    features = embedding.space.fingerprint if item.kind == "video" else astuple(rows)
    return digest(shots, features, [signature(path) for path in item.others], *options)


def locator_fingerprint(model: Path) -> str:
    """As the file records it. A loaded locator's own takes in fields that were added later."""
    _, fingerprint = read_card(model / "locator.safetensors" if model.is_dir() else model, "locator")
    return fingerprint
