"""Loading a part of a Hugging Face model, from the hub or a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from huggingface_hub import try_to_load_from_cache

from scenessl.core.errors import InputError, first_line


@contextmanager
def _quietly(logs: Any, shows_progress: bool) -> Iterator[None]:
    """Loading one tower would report all of the other's weights as unused."""
    verbosity, had_progress = logs.get_verbosity(), logs.is_progress_bar_enabled()
    logs.set_verbosity_error()
    if not shows_progress:
        logs.disable_progress_bar()
    try:
        yield
    finally:
        logs.set_verbosity(verbosity)
        if had_progress:
            logs.enable_progress_bar()


def load_part(name: str, part: str, **options: Any) -> Any:
    try:
        import transformers
    except ImportError:
        raise InputError(f"{name}: needs the transformers package, which is in scenessl's 'text' extra") from None
    is_at_hand = Path(name).exists() or isinstance(try_to_load_from_cache(name, "model.safetensors"), str)
    with _quietly(transformers.utils.logging, shows_progress=not is_at_hand):
        try:
            return getattr(transformers, part).from_pretrained(name, trust_remote_code=False, **options)
        except ImportError as error:
            raise InputError(f"{name}: needs a package: {first_line(error).partition('. ')[0]}") from error
        except Exception as error:  # transformers and the hub raise errors of every kind for a wrong name or folder
            raise InputError(
                f"{name}: cannot be loaded ({first_line(error)[:160]}). Without a network, name its folder"
            ) from error
