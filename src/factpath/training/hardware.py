"""Selection of the training device and precision."""

from dataclasses import dataclass
from typing import Any, Literal

import torch

from factpath.core.errors import FactpathError
from factpath.core.options import Options


class HardwareOptions(Options):
    device: Literal["auto", "cpu", "cuda"]
    precision: Literal["auto", "float32", "bfloat16"]


@dataclass(frozen=True)
class Hardware:
    """`dtype` is that of the large matrix products in training. Weights and rankings are always float32."""

    device: torch.device
    dtype: torch.dtype


def cpu_has_bfloat16() -> bool:
    """Return whether the CPU has native bfloat16 instructions. Emulated bfloat16 is slower than float32."""
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def choose_hardware(options: HardwareOptions) -> Hardware:
    if options.device == "cuda" and not torch.cuda.is_available():
        raise FactpathError("hardware.device is cuda, but torch finds no CUDA device.")
    use_cuda = options.device != "cpu" and torch.cuda.is_available()
    has_native_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False) if use_cuda else cpu_has_bfloat16()
    use_bfloat16 = has_native_bfloat16 if options.precision == "auto" else options.precision == "bfloat16"
    return Hardware(torch.device("cuda" if use_cuda else "cpu"), torch.bfloat16 if use_bfloat16 else torch.float32)


def to_model_device(values: Any, model: torch.nn.Module) -> torch.Tensor:
    """Return the array or tensor `values` as a tensor on the device of the parameters of `model`."""
    return torch.as_tensor(values, device=next(model.parameters()).device)
