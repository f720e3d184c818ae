"""What every boundary head shares: its windows over a film, and the features that it goes with."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from scenessl.core.errors import MismatchError, reading
from scenessl.core.features import Features, Space
from scenessl.encoder.devices import default_device
from scenessl.encoder.weights import fingerprint, load_strictly, read_weights, write_weights
from scenessl.runtime.files import PathLike, existing
from scenessl.runtime.progress import log
from scenessl.runtime.shapes import shaped
from scenessl.scenes import label_free
from scenessl.scenes.cards import Cards
from scenessl.scenes.config import HEADS, HeadConfig
from scenessl.scenes.label_free import Evidence, as_sets, cues_of, is_featureless

_SHOTS_A_PASS = 8192
_LARGEST_HALF = float(np.finfo(np.float16).max)


def _speaking(sets: Sequence[Features]) -> set[str]:
    """A film's further streams, and those of its cues that say anything."""
    return {name for features in sets for name in (*features.streams, *cues_of(features))}


@dataclass(frozen=True)
class Layout:
    """The features that a head is made for."""

    spaces: list[Space]
    """One for each feature set."""
    evidence: list[str] = field(default_factory=list)
    """The further streams and the cues that its training films had."""
    in_every_film: list[str] = field(default_factory=list)
    """Those of them that it has never had to do without."""

    @classmethod
    def of(cls, sets: Sequence[Features]) -> "Layout":
        """The layout of one film's feature sets."""
        names = {name for features in sets for name in (*features.streams, *features.cues)}
        return cls([features.for_scenes().space for features in sets], sorted(names), sorted(_speaking(sets)))

    @classmethod
    def shared(cls, films: Mapping[str, "Layout"]) -> "Layout":
        """The layout of several films, which must have the same encoders but may have different streams."""
        first_name, first = next(iter(films.items()))
        for name, layout in films.items():
            first.check(layout.spaces, first_name, name)
        evidence = {name for layout in films.values() for name in layout.evidence}
        in_every_film = evidence.intersection(*(layout.in_every_film for layout in films.values()))
        return cls(first.spaces, sorted(evidence), sorted(in_every_film))

    def check(self, spaces: Sequence[Space], ours: object, theirs: object) -> None:
        if len(spaces) != len(self.spaces):
            raise MismatchError(f"{theirs}: {ours} reads {len(self.spaces)} feature sets at once, not {len(spaces)}")
        for needed, given in zip(self.spaces, spaces):
            needed.check(given, ours, theirs)

    def view(self, sets: Sequence[Features], ours: object, theirs: object) -> list[Features]:
        """A film as the head saw its training films: with the same encoders' vectors, and bare if those were."""
        chosen = list(sets)
        for place, (needed, features) in enumerate(zip(self.spaces, sets)):
            if features.quick and needed.matches(features.quick.space):
                chosen[place] = features.for_scenes()
        self.check([features.space for features in chosen], ours, theirs)
        return chosen if self.evidence else [features.bare() for features in chosen]

    @property
    def dim(self) -> int:
        """Of the sets' vectors side by side, which is what a head reads unless it overrides `inputs`."""
        return sum(space.dim for space in self.spaces)


@dataclass(frozen=True)
class _HeadCard:
    head: HeadConfig
    spaces: list[Space]
    evidence: list[str] = field(default_factory=list)
    plugin: str | None = None
    in_every_film: list[str] = field(default_factory=list)


class Head(nn.Module):
    """A network that finds scene boundaries.

    `forward` maps `[batch, window, input]` to `[batch, window]` logits, one for the cut after each shot.
    """

    window = 32
    kept = range(8, 24)
    """The places in a window whose logits are used; the rest only give context."""
    trained = range(8, 24)
    """The places whose logits the loss sees."""
    reads_shots_alone = True
    """Whether each row of `inputs` describes its own shot only, so that training may put rows in another order."""
    reads_streams = False
    """Whether `inputs` is given more than the encoders' vectors. Such a head also keeps cards from being scenes."""
    threshold: Tensor
    config: HeadConfig
    """Set by `build_head`."""

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.layout = layout
        self.register_buffer("threshold", torch.tensor(0.5, dtype=torch.float64))

    @property
    def spaces(self) -> list[Space]:
        return self.layout.spaces

    def inputs(self, sets: Sequence[Features]) -> np.ndarray:
        """`[unit, input]`: what the network reads of a film's feature sets. 16 bits let MovieNet fit in memory."""
        return np.hstack([features.vectors.clip(-_LARGEST_HALF, _LARGEST_HALF) for features in sets], dtype=np.float16)

    def penalty(self) -> Tensor | float:
        """Added to the loss summed over all the training cuts."""
        return 0.0

    def starting_evidence(self, sets: Sequence[Features]) -> Evidence:
        """What the head builds on, if anything. The rest of its log odds are put down to the head itself."""
        return Evidence.summed({}, len(sets[0].timeline) - 1)

    def leans_on(self, names: Collection[str]) -> bool:
        """Whether most of what the head has learnt rests on these streams and cues."""
        return False

    @torch.no_grad()
    def log_odds(self, inputs: np.ndarray) -> np.ndarray:
        """`[cut]`, from a film's `inputs`."""
        starts = np.arange(0, len(inputs), len(self.kept)) - self.kept.start
        windows = torch.from_numpy((starts[:, None] + np.arange(self.window)).clip(0, len(inputs) - 1))
        film = torch.from_numpy(inputs).to(self.threshold.device, torch.float32)
        logits = [self(film[rows])[:, self.kept] for rows in windows.split(max(_SHOTS_A_PASS // self.window, 1))]
        return torch.cat(logits).flatten()[: len(inputs) - 1].double().cpu().numpy()

    def weigh_evidence(self, sets: Sequence[Features], ours: object = "the head", theirs: object = "it") -> Evidence:
        """Each cut's log odds of ending a scene, and what spoke for it.

        `ours` and `theirs` name the head and the features, should they not belong together.
        """
        sets = self.layout.view(sets, ours, theirs)
        if is_featureless(sets):
            return Evidence.against_all(len(sets[0].timeline) - 1)
        lacking = sorted(set(self.layout.in_every_film) - _speaking(sets))
        if self.leans_on(lacking):
            message = "%s: has no %s, on which %s relies, so its scenes are found without the head"
            log.warning(message, theirs, " or ".join(lacking), ours)
            return label_free.weigh_evidence(sets)
        evidence = self.starting_evidence(sets).changed("head", self.log_odds(self.inputs(sets)))
        return replace(evidence, threshold=float(self.threshold)).with_cards_attached(Cards.of(sets[0]))

    def boundary_scores(self, *features: Any) -> np.ndarray:
        """For the cut after each shot but the last, the chance that it ends a scene.

        Takes `Features` or a `[shot, dim]` array for each of the head's feature sets.
        """
        return self.weigh_evidence(as_sets(features), theirs="the input").scores

    def _card(self) -> dict[str, Any]:
        """Leaves out what is empty, which keeps the fingerprints that release 0.2.0 gave."""
        layout, plugin = self.layout, HEADS.plugin(self.config.name)
        card = asdict(_HeadCard(self.config, layout.spaces, layout.evidence, plugin, layout.in_every_film))
        if not self.config.settings:
            del card["head"]["settings"]
        return {name: value for name, value in card.items() if value}

    def fingerprint(self) -> str:
        return fingerprint(self.state_dict(), self._card())

    def save(self, path: PathLike) -> None:
        write_weights(Path(path), "head", self.state_dict(), self._card())


def build_head(config: HeadConfig, layout: Layout) -> Head:
    """The untrained head that a config names."""
    head = HEADS.bind(config.name, config)(layout)
    head.config = config
    if not head.reads_streams:
        head.layout = Layout(layout.spaces)
    return head


def load_head(run: PathLike) -> Head:
    """The head in a RUN folder or a weights file."""
    tensors, fields = read_weights(existing(run), "head")
    with reading(run, "a head"):
        card: _HeadCard = shaped(fields, _HeadCard)
    HEADS.require_for(run, card.head.name, card.plugin)
    with torch.random.fork_rng(devices=[]):
        head = build_head(card.head, Layout(card.spaces, card.evidence, card.in_every_film))
    load_strictly(head, tensors, run)
    return head.to(default_device()).eval()
