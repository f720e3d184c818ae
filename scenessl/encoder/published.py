"""Loading published models with timm or transformers. Both are only ever given files that are already on disk."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import timm

from scenessl.core.errors import UnavailableError, first_line
from scenessl.encoder.hub import SHARD_INDEX, Need, cache_of, fetch, missing_from

_CONFIG = ["config.json"]
_TIMM_WEIGHTS = ["model.safetensors", "pytorch_model.bin"]
_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.jinja"]
_LONGEST_CAUSE = 160

WEIGHTS = [_CONFIG, ["model.safetensors", SHARD_INDEX]]
TOKENIZER = [["tokenizer_config.json"], ["tokenizer.json", "spiece.model", "tokenizer.model", "vocab.json"]]
PROCESSOR = [["preprocessor_config.json", "processor_config.json"]]


@contextmanager
def _loading(name: str, downloaded: Path | None) -> Iterator[None]:
    """`downloaded` is the folder that `fetch` gave, if the files came that way."""
    try:
        yield
    except ImportError as error:
        raise UnavailableError(f"{name}: needs a package: {first_line(error).partition('. ')[0]}") from error
    except Exception as error:  # both libraries raise errors of every kind for a wrong name or a damaged file
        message = f"{name}: cannot be loaded ({first_line(error)[:_LONGEST_CAUSE]})"
        if downloaded:
            message += f". If its download is damaged, delete {cache_of(downloaded)}"
        raise UnavailableError(message) from error


def timm_model(name: str, pretrained: bool, arguments: dict[str, Any], size: object) -> tuple[Any, dict[str, Any]]:
    """The model, and the arguments that it took: only those with a fixed input size take one."""
    source, _, place = name.partition(":")
    on_disk, downloaded = name, None
    overlay: dict[str, Any] = {}
    if source == "local-dir":
        if not Path(place).is_dir():
            raise UnavailableError(f"{name}: no such folder")
    elif source in ("hf-hub", "hf_hub"):
        downloaded = fetch(place, [_CONFIG, _TIMM_WEIGHTS] if pretrained else [_CONFIG])
        on_disk = f"local-dir:{downloaded}"
    elif pretrained:
        downloaded, overlay = _timm_weights(name)
    with _loading(name, downloaded):
        sized = arguments | {"img_size": size}
        try:
            return timm.create_model(on_disk, pretrained, pretrained_cfg_overlay=overlay, **sized), sized
        except TypeError:
            return timm.create_model(on_disk, pretrained, pretrained_cfg_overlay=overlay, **arguments), arguments


def _timm_weights(name: str) -> tuple[Path | None, dict[str, Any]]:
    """The folder of a model's weights, and what has timm read them from there. Nothing if they are not on the hub."""
    with _loading(name, None):
        published = timm.models.get_pretrained_cfg(name)
    if published is None or not published.hf_hub_id:
        return None, {}
    files = _TIMM_WEIGHTS
    if published.hf_hub_filename:
        file = published.hf_hub_filename
        files = [file.replace("pytorch_model", "model").replace(".bin", ".safetensors"), file]
    folder = fetch(published.hf_hub_id, [files])
    path = next(folder / file for file in files if (folder / file).is_file())
    return folder, {"file": str(path), "custom_load": published.custom_load == "hf"}


class Published:
    """A model for transformers, named by its folder or by its name on the hub."""

    def __init__(self, name: str, needs: Sequence[Need]) -> None:
        try:
            import transformers
        except ImportError:
            raise UnavailableError(f"{name}: needs transformers, which is in scenessl's 'text' extra") from None
        self._name, self._transformers = name, transformers
        self._downloaded = None if Path(name).is_dir() else fetch(name, needs, _SMALL_FILES)
        self._folder = self._downloaded or Path(name)
        # Without its files, transformers may make an empty tokenizer and say nothing.
        missing = missing_from(self._folder, needs)
        if missing:
            raise UnavailableError(f"{name}: is not a whole model, since it has no {' or '.join(missing)}")

    def part(self, kind: str, **options: Any) -> Any:
        """`kind` is the name of a class in transformers, such as `AutoTokenizer`."""
        with self._quietly(), _loading(self._name, self._downloaded):
            loader = getattr(self._transformers, kind)
            return loader.from_pretrained(self._folder, local_files_only=True, trust_remote_code=False, **options)

    def network(self, kind: str) -> Any:
        """A part that has weights. transformers would leave at random any that the file lacks."""
        network, report = self.part(kind, use_safetensors=True, output_loading_info=True)
        missing = sorted(report["missing_keys"])
        if missing:
            raise UnavailableError(f"{self._name}: does not fit {kind}, since it has no weights for {missing[0]}")
        return network

    @contextmanager
    def _quietly(self) -> Iterator[None]:
        """Loading one tower would draw a bar, and report all of the other's weights as unused."""
        logs = self._transformers.utils.logging
        verbosity, had_progress = logs.get_verbosity(), logs.is_progress_bar_enabled()
        logs.set_verbosity_error()
        logs.disable_progress_bar()
        try:
            yield
        finally:
            logs.set_verbosity(verbosity)
            if had_progress:
                logs.enable_progress_bar()
