"""A stand-in for a GPU. Everything is computed on the CPU, but tensors remember where they would lie.

It raises where CUDA would: when an operation mixes devices, or a tensor on the card is read as an array.
It checks no kernel and no backward pass.
"""

from contextlib import contextmanager

import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from sstc_bench.models import hardware
from sstc_bench.models.precision import forcing

CUDA = torch.device("cuda")
MAY_MIX = {"copy_", "__set__", "_has_compatible_shallow_copy_type", "_fused_adamw_", "_pack_padded_sequence"}


class DeviceError(AssertionError):
    pass


def on_card(tensor):
    return getattr(tensor.untyped_storage(), "is_on_card", False)


def tensors_in(*values):
    return [each for each in tree_leaves(values) if isinstance(each, torch.Tensor)]


def put_on_card(result):
    for tensor in tensors_in(result):
        tensor.untyped_storage().is_on_card = True
    return result


def moved(tensor, to_card, dtype):
    result = tensor.to(dtype or tensor.dtype, copy=to_card != on_card(tensor))
    return put_on_card(result) if to_card else result


class FakeCuda(TorchFunctionMode):
    def __torch_function__(self, function, _types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), getattr(function, "__name__", "")
        if name == "__get__" and function.__self__.__name__ == "device":
            return CUDA if on_card(args[0]) else function(*args)
        if name in ("pin_memory", "cpu"):
            return moved(args[0], False, None)
        if name == "__deepcopy__":
            return put_on_card(function(*args)) if on_card(args[0]) else function(*args)
        if name == "to":
            return self.to(*args, **kwargs)
        if name in ("numpy", "__array__") and on_card(args[0]):
            raise DeviceError("A tensor on the card was read as an array.")
        if kwargs.get("device") is not None:
            to_card = torch.device(kwargs["device"]).type == "cuda"
            result = function(*args, **kwargs | ({"device": "cpu"} if to_card else {}))
            return put_on_card(result.clone()) if to_card else result

        given = tensors_in(args, kwargs)
        if not any(map(on_card, given)) or name in MAY_MIX:
            return function(*args, **kwargs)
        checked = {"__getitem__": args[:1], "__setitem__": args[::2]}.get(name, given)  # an index may lie on the CPU
        if any(tensor.dim() and not on_card(tensor) for tensor in tensors_in(checked)):
            raise DeviceError(f"{name} got tensors on the card and on the CPU.")
        return put_on_card(function(*args, **kwargs))

    @staticmethod
    def to(tensor, *args, **kwargs):
        device, dtype, *_ = torch._C._nn._parse_to(*args, **kwargs)
        if args and isinstance(args[0], torch.Tensor):
            return moved(tensor, on_card(args[0]), dtype)
        return moved(tensor, on_card(tensor) if device is None else device.type == "cuda", dtype)


@contextmanager
def fake_cuda():
    """Make the card the device. Yields the card's random generator, whose state is the last seed."""
    generator = {"state": None}
    with pytest.MonkeyPatch.context() as patch, forcing("fp32"), FakeCuda():
        patch.setattr(hardware, "device", lambda: CUDA)
        patch.setattr(torch.cuda, "device_count", lambda: 1)
        patch.setattr(torch.cuda, "get_rng_state", lambda _: generator["state"])
        patch.setattr(torch.cuda, "set_rng_state", lambda state, _: generator.update(state=state))
        patch.setattr(torch.cuda, "manual_seed", lambda seed: generator.update(state=seed))
        yield generator
