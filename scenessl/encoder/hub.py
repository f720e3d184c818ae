"""The one way to a published model's files. The Hugging Face hub is asked only if the cache lacks one of them."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import huggingface_hub
from huggingface_hub.errors import (
    GatedRepoError,
    HFValidationError,
    OfflineModeIsEnabled,
    RepositoryNotFoundError,
    RevisionNotFoundError,
)
from huggingface_hub.utils.tqdm import tqdm

from scenessl.core.errors import UnavailableError, first_line
from scenessl.runtime.progress import Report, log, progress
from scenessl.runtime.shapes import load_json

Need = Sequence[str]
"""Patterns for a file's name, of which one must match. The first is preferred."""

SHARD_INDEX = "model.safetensors.index.json"
_SECONDS_TO_ANSWER = 5
_MOST_SECONDS_TO_CONNECT = 24 * 3600
_ADVICE = "For a machine with no network, see docs/installing.md"


def fetch(name: str, needs: Sequence[Need], extras: Sequence[str] = ()) -> Path:
    """The folder of a model that is named as `OWNER/MODEL` or `OWNER/MODEL@REVISION`, downloaded if need be.

    `extras` are patterns for the small files that some models have and others do not.
    """
    repository, _, revision = name.partition("@")
    revision = revision or "main"
    try:
        folder = _cached(repository, revision, needs)
    except HFValidationError:
        raise UnavailableError(f"{name}: no such folder") from None  # and no model on the hub could have that name
    if folder is None or missing_from(folder, needs):
        with _without_the_hubs_warnings(), _with_a_possible_timeout():
            files = _chosen(name, _listed(repository, revision), needs, extras)
            log.info("downloading %s, which is needed only once", name)
            for file in files:
                folder = _download(repository, revision, file).parent
    assert folder
    return folder


def cache_of(folder: Path) -> Path:
    """Where the cache keeps all that it has of the model in a folder that `fetch` gave."""
    return folder.parents[1]


def missing_from(folder: Path, needs: Sequence[Need]) -> list[str]:
    """The files that a model's folder lacks."""
    present = [path.name for path in folder.iterdir() if path.is_file()]
    if SHARD_INDEX in present and "model.safetensors" not in present:
        shards = load_json(folder / SHARD_INDEX, "a list of weights", dict[str, Any]).get("weight_map", {})
        needs = [*needs, *([shard] for shard in sorted(set(shards.values())))]
    return [need[0] for need in needs if not _matching(present, need)]


def _matching(files: Sequence[str], patterns: Sequence[str]) -> list[str]:
    """In the order of the patterns."""
    return [file for pattern in patterns for file in files if fnmatchcase(file, pattern)]


def _cached(repository: str, revision: str, needs: Sequence[Need]) -> Path | None:
    """The cache's folder for a model, if it holds any of the files."""
    for need in needs:
        for file in need:
            path = huggingface_hub.try_to_load_from_cache(repository, file, revision=revision)
            if isinstance(path, str):
                return Path(path).parent
    return None


def _listed(repository: str, revision: str) -> list[str]:
    """The files at the top of a repository. A download would retry for minutes, so this finds out if there is a hub."""
    try:
        model = huggingface_hub.model_info(repository, revision=revision, timeout=_SECONDS_TO_ANSWER)
    except GatedRepoError as error:
        raise UnavailableError(f"{repository}: needs you to accept its terms and run 'hf auth login'") from error
    except RevisionNotFoundError as error:
        raise UnavailableError(f"{repository}: has no revision {revision}") from error
    except RepositoryNotFoundError as error:
        raise UnavailableError(f"{repository}: is neither a folder nor a model on the Hugging Face hub") from error
    except Exception as error:  # whose kinds are those of whichever HTTP library the hub uses
        cause = "HF_HUB_OFFLINE is set" if isinstance(error, OfflineModeIsEnabled) else first_line(error)
        raise UnavailableError(
            f"{repository}: is not a folder, has not been fully downloaded, and the hub cannot be reached ({cause}). "
            + _ADVICE
        ) from error
    return [file.rfilename for file in model.siblings or [] if "/" not in file.rfilename]


def _chosen(name: str, listed: list[str], needs: Sequence[Need], extras: Sequence[str]) -> list[str]:
    """The extras come first, so that a download which is cut short always lacks something that is needed."""
    needed = []
    for need in needs:
        matches = _matching(listed, need)
        if not matches:
            raise UnavailableError(f"{name}: is not the kind of model that is needed here, since it has no {need[0]}")
        needed.append(matches[0])
    if SHARD_INDEX in needed:
        needed += _matching(listed, ["model-*-of-*.safetensors"])
    return [file for file in _matching(listed, extras) if file not in needed] + needed


def _download(repository: str, revision: str, file: str) -> Path:
    with progress(f"downloading {file}", 1) as report:
        try:
            return Path(huggingface_hub.hf_hub_download(repository, file, revision=revision, tqdm_class=_bar(report)))
        except Exception as error:
            raise UnavailableError(f"{repository}: {file} could not be downloaded ({first_line(error)})") from error


def _bar(report: Report) -> type[tqdm]:
    """A progress bar for the hub's use, which draws nothing and moves ours."""
    furthest = 0.0

    class Bar(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"disable": True})

        def update(self, n: float | None = 1) -> None:
            nonlocal furthest  # since the hub may make two bars for one file
            self.n += n or 0
            if self.total:
                furthest = max(furthest, self.n / self.total)
                report(min(furthest, 1))

    return Bar


@contextmanager
def _without_the_hubs_warnings() -> Iterator[None]:
    logger = logging.getLogger("huggingface_hub")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


@contextmanager
def _with_a_possible_timeout() -> Iterator[None]:
    """HF_HUB_ETAG_TIMEOUT may be set to years, to mean no limit. Linux cannot wait so long for a connection."""
    constants = huggingface_hub.constants
    timeout = constants.HF_HUB_ETAG_TIMEOUT
    constants.HF_HUB_ETAG_TIMEOUT = min(timeout, _MOST_SECONDS_TO_CONNECT)
    try:
        yield
    finally:
        constants.HF_HUB_ETAG_TIMEOUT = timeout
