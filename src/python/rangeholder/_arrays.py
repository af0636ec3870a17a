"""Takes arrays of any library as the compiled calls need them, and gives results back in kind."""

import sys
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rangeholder._library import kernels

Array = Any
"""A NumPy array, or an array of the library that the input came from."""

Place = tuple[int, int] | None
"""A CUDA device and a stream on it, or None for the host."""

SCALARS = {np.dtype(name): name for name in ("float32", "float64", "complex64", "complex128")}
_HOST_DEVICES = (1, 3)  # DLPack's numbers for plain and for pinned memory.
_CUDA_DEVICES = (2, 13)  # For device and for managed memory.
_LARGEST_EXACT_INTEGER = 2**53


@dataclass(frozen=True, slots=True)
class Kind:
    """The library that an array came from, and its GPU if it has one."""

    library: str = "numpy"
    device: int | None = None

    @property
    def place(self) -> Place:
        """On a GPU, a call waits for the stream that the library is using now."""
        if self.device is None:
            return None
        module = sys.modules[self.library]
        if self.library == "torch":
            return self.device, module.cuda.current_stream(self.device).cuda_stream
        if self.library == "cupy":
            return self.device, module.cuda.get_current_stream().ptr
        return self.device, 0

    def wrap(self, result: Any) -> Array:
        """A result of the compiled calls as an array of this kind, in the same memory."""
        if self.library == "numpy" or result is None:
            return result
        module = sys.modules[self.library]
        if self.library == "torch" and self.device is None:
            return module.from_numpy(result)
        return module.from_dlpack(result)

    def empty(self, rows: int, cols: int, dtype: str) -> Any:
        """A column-major matrix for the compiled calls to fill, and for `wrap`."""
        if self.device is None:
            return np.empty((rows, cols), dtype, order="F")
        return kernels(dtype).empty(self.place, rows, cols)


NUMPY = Kind()
_TORCH = Kind("torch")


class Dense(NamedTuple):
    """An array that is ready for one of the compiled calls."""

    data: Any
    shape: tuple[int, ...]
    dtype: str
    kind: Kind


def scalar_for(name: str, wanted: str | None = None) -> str:
    """The scalar type to compute in, for data of the type so named."""
    if wanted is not None:
        if name.startswith("complex") and not wanted.startswith("complex"):
            raise TypeError(f"the array is {name}, and {wanted} would drop its imaginary parts")
        return wanted
    if name in SCALARS.values():
        return name
    if name.startswith(("int", "uint", "bool", "object")):
        return "float64"
    if name.startswith(("float16", "bfloat16", "float8")):
        return "float32"
    raise TypeError(f"an array of type {name} cannot be factored; convert it to float64")


def _type_name(array: Any) -> str:
    return str(array.dtype).rpartition(".")[2]


def check_exact_for_centering(array: Any) -> None:
    """Rounding wide integers loses the very digits that centring keeps."""
    if not _type_name(array).endswith(("int64", "i8", "u8")) or 0 in array.shape:
        return
    if max(int(array.max()), -int(array.min())) > _LARGEST_EXACT_INTEGER:
        raise ValueError(
            "the integers have more digits than float64 holds, and centring would keep the digits "
            "that are lost; subtract a row from all of them first"
        )


def _usable(array: np.ndarray[Any, Any]) -> bool:
    """Whether the library can step through the entries where they are."""
    size = array.itemsize
    flags = array.flags
    if not flags.aligned or (size > 4 and array.dtype.kind == "c" and array.ctypes.data % size):
        return False
    return flags.forc or all(stride > 0 and stride % size == 0 for stride in array.strides)


def _from_numpy(array: np.ndarray[Any, Any], kind: Kind, dtype: str | None, center: bool) -> Dense:
    name = SCALARS.get(array.dtype)
    if name is None or (dtype is not None and dtype != name):
        if array.dtype.kind in "SUVMm":
            raise TypeError(f"an array of type {array.dtype} cannot be factored")
        if center:
            check_exact_for_centering(array)
        name = scalar_for(array.dtype.name, dtype)
        array = array.astype(name)
    elif not _usable(array):
        array = array.copy(order="K")
    return Dense(array, array.shape, name, kind)


def _from_torch(tensor: Any, dtype: str | None, center: bool) -> Dense:
    """It does not go by way of NumPy, which would keep the tensor from ever being resized."""
    torch = sys.modules["torch"]
    if tensor.layout != torch.strided:
        raise TypeError("a sparse tensor cannot be factored; pass a SciPy sparse matrix")
    if not (tensor.is_cpu or tensor.is_cuda):
        raise TypeError(f"a tensor on the device '{tensor.device}' cannot be factored")
    if center:
        check_exact_for_centering(tensor)
    name = scalar_for(_type_name(tensor), dtype)
    tensor = tensor.detach().resolve_conj().resolve_neg().to(getattr(torch, name))
    if 0 in tensor.stride():
        tensor = tensor.contiguous()
    elif tensor.data_ptr() % tensor.element_size():
        tensor = tensor.clone()
    kind = _TORCH if tensor.is_cpu else Kind("torch", tensor.device.index)
    return Dense(torch.utils.dlpack.to_dlpack(tensor), tuple(tensor.shape), name, kind)


def _on_gpu(array: Any, kind: Kind, dtype: str | None, center: bool) -> Dense:
    if center:
        check_exact_for_centering(array)
    name = scalar_for(_type_name(array), dtype)
    if name != _type_name(array) or min(getattr(array, "strides", ()), default=1) <= 0:
        array = array.astype(name)
    place = kind.place
    assert place is not None
    legacy_default_stream = 1
    capsule = array.__dlpack__(stream=place[1] or legacy_default_stream)
    return Dense(capsule, tuple(array.shape), name, kind)


def _from_dlpack(array: Any, dtype: str | None, center: bool) -> Dense:
    device_type, device = array.__dlpack_device__()
    library = type(array).__module__.partition(".")[0]
    if hasattr(array, "__array_namespace__"):
        library = array.__array_namespace__().__name__
    gives_back = hasattr(sys.modules.get(library), "from_dlpack")
    if device_type in _HOST_DEVICES:
        # NumPy cannot take every type, such as bfloat16, through DLPack.
        host = np.asarray(array) if hasattr(array, "__array__") else np.from_dlpack(array)
        if host.dtype.name == "bfloat16":
            host = host.astype(np.float32)
        return _from_numpy(host, Kind(library) if gives_back else NUMPY, dtype, center)
    if device_type not in _CUDA_DEVICES or not gives_back:
        raise TypeError(f"a {type(array).__name__} on this device cannot be factored")
    return _on_gpu(array, Kind(library, int(device)), dtype, center)


def dense(array: Any, dtype: str | None = None, center: bool = False) -> Dense:
    """Prepare an array, with no copy where its type and strides allow."""
    if type(array) is np.ndarray:
        return _from_numpy(array, NUMPY, dtype, center)
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(array, torch.Tensor):
        return _from_torch(array, dtype, center)
    if isinstance(array, np.ndarray):
        if np.ma.is_masked(array):
            raise ValueError("the array has masked entries; fill them in or remove them first")
    elif hasattr(array, "__dlpack__"):
        return _from_dlpack(array, dtype, center)
    elif hasattr(array, "tocsr") or hasattr(array, "matvec"):
        raise TypeError(f"this call takes a dense array, and not a {type(array).__name__}")
    return _from_numpy(np.asarray(array), NUMPY, dtype, center)


def columns(
    array: Any, name: str, dtype: str | None = None, kind: Kind | None = None, center: bool = False
) -> Dense:
    """Prepare a matrix, or a vector as one column. It must be on the same device as `kind`."""
    found = dense(array, dtype, center)
    if len(found.shape) not in (1, 2):
        raise ValueError(f"{name} must have one or two dimensions, but has the shape {found.shape}")
    if kind is not None and found.kind.device != kind.device:
        raise ValueError(f"{name} is on another device than the arrays that came before it")
    return found
