"""Loading a part of a Hugging Face model, from the hub or a folder."""

from pathlib import Path
from typing import Any

from huggingface_hub import try_to_load_from_cache

from scenessl.core.errors import InputError, first_line


def load_part(name: str, part: str, **options: Any) -> Any:
    try:
        import transformers
    except ImportError:
        raise InputError(f"{name}: needs the transformers package, which is in scenessl's 'text' extra") from None
    # Loading one tower reports all of the other's weights as unused.
    logs = transformers.utils.logging
    verbosity, bars = logs.get_verbosity(), logs.is_progress_bar_enabled()
    logs.set_verbosity_error()
    if Path(name).exists() or try_to_load_from_cache(name, "model.safetensors"):  # a download keeps its bar
        logs.disable_progress_bar()
    try:
        return getattr(transformers, part).from_pretrained(name, trust_remote_code=False, **options)
    except ImportError as error:
        raise InputError(f"{name}: needs a package: {first_line(error).partition('. ')[0]}") from error
    except Exception as error:
        raise InputError(
            f"{name}: cannot be loaded ({first_line(error)[:160]}). Without a network, name its folder"
        ) from error
    finally:
        logs.set_verbosity(verbosity)
        if bars:
            logs.enable_progress_bar()
