"""Where to train, and in which type of number."""

import torch

from .job import Refusal, tell


def choose_device(asked: str) -> torch.device:
    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    if asked != "auto" and not present[asked]:
        raise Refusal(
            f"{asked.upper()} was asked for, but torch {torch.__version__} finds no such GPU. Set the "
            'device to "Automatic", or install a torch that is built for this GPU.'
        )
    for gpu in ("cuda", "mps") if asked == "auto" else ():
        present[gpu] = present[gpu] and _computes(gpu)
    name = asked if asked != "auto" else next(name for name, found in present.items() if found)
    if name == "cuda":
        torch.backends.cudnn.benchmark = True
        tell("info", text=f"Training on the GPU: {torch.cuda.get_device_name()}.")
    else:
        why = ", as no GPU was found" if asked == "auto" else ""
        tell(
            "info",
            text="Training on the Apple GPU." if name == "mps" else f"Training on the CPU{why}.",
        )
    return torch.device(name)


def _computes(device: str) -> bool:
    """A card that is too old or too new for this torch counts as available, and then fails."""
    try:
        ones = torch.ones(1, 1, 3, 3, device=device)
        return torch.conv2d(ones, ones).item() == 9
    except RuntimeError as error:
        tell("warning", text=f"The GPU cannot be used ({str(error).splitlines()[0]}).")
        return False


def quickest_type(device: torch.device) -> torch.dtype:
    """Return the type for convolutions. A 16-bit one is slower where it is only emulated."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(False) else torch.float16
    # torch's public check also says yes for emulation.
    native = getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
    usable = device.type == "cpu" and native and torch.backends.mkldnn.is_available()
    return torch.bfloat16 if usable else torch.float32
