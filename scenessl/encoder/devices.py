"""The device and number format to compute in. Nothing else decides either."""

import os

import torch

from scenessl.core.errors import UnavailableError
from scenessl.runtime.hardware import requested_device
from scenessl.runtime.machine import launch

_DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def _require(condition: object, message: str) -> None:
    if not condition:
        raise UnavailableError(message)


def _automatic_choice() -> str:
    launched_on_cpu = os.environ.get("ACCELERATE_USE_CPU", "").lower() in ("1", "true", "yes")
    if launched_on_cpu:
        return "cpu"
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def embedding_device() -> torch.device:
    """Where frozen encoders run: the device that was asked for, or else a CUDA GPU, Apple's GPU or the CPU."""
    name = requested_device()
    device = torch.device(_automatic_choice() if name == "auto" else name)
    if device.type == "mps":
        _require(torch.backends.mps.is_available(), "device is mps, but PyTorch finds no Apple GPU here")
    if device.type != "cuda":
        return device
    _require(torch.cuda.is_available(), f"device is {name}, but PyTorch finds no CUDA GPU here")
    gpus = torch.cuda.device_count()
    if device.index is None:
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)) % gpus)
    _require(device.index < gpus, f"device is {name}, but the last GPU here is cuda:{gpus - 1}")
    _, processes = launch()
    _require(processes == 1, f"device is {name}, but launched processes need a GPU each; set CUDA_VISIBLE_DEVICES")
    return device


def default_device() -> torch.device:
    """Where training, heads and locators run. They keep figures in float64, which Apple's GPU does not have."""
    device = embedding_device()
    return torch.device("cpu") if device.type == "mps" else device


def compute_dtype(device: torch.device, precision: str = "auto") -> torch.dtype:
    """`auto` is 16 bits only where the hardware has them; emulated bf16 is slower than fp32."""
    if precision != "auto":
        return _DTYPES[precision]
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported():
        return torch.bfloat16
    return torch.float32


def autocast(device: torch.device, dtype: torch.dtype) -> torch.autocast:
    if dtype == torch.float32:
        return torch.autocast(device.type, enabled=False)
    return torch.autocast(device.type, dtype)
