"""The module API that CUDA's driver and HIP share, called through ctypes."""

import ctypes
import re
import weakref
from collections.abc import Callable, Sequence
from ctypes import byref, c_char_p, c_float, c_int, c_size_t, c_uint16, c_void_p
from typing import Any

from numpy.typing import NDArray

from kernels.errors import UnavailableError
from kernels.lowering import Launch
from kernels.targets import Vendor

_LIBRARIES: dict[Vendor, str] = {"nvidia": "libcuda.so.1", "amd": "libamdhip64.so"}

# A function is cuNAME or hipNAME, except for these.
_NAMES: dict[Vendor, dict[str, str]] = {
    "nvidia": {
        name: f"{name}_v2"
        for name in ("MemAlloc", "MemFree", "MemcpyHtoD", "MemcpyDtoH", "EventDestroy")
    },
    "amd": {
        "MemAlloc": "Malloc",
        "MemFree": "Free",
        "LaunchKernel": "ModuleLaunchKernel",
        "CtxSynchronize": "DeviceSynchronize",
        "GetErrorString": "DrvGetErrorString",
    },
}
_COMPUTE_CAPABILITY = (75, 76)


class Handle(c_void_p):
    """Memory, a module, a stream or an event. It is released when it is dropped."""


class Driver:
    """The first visible GPU of one vendor. Only `load` may be called from another thread."""

    def __init__(self, vendor: Vendor) -> None:
        self.vendor = vendor
        self._library = ctypes.CDLL(_LIBRARIES[vendor])
        self._context = c_void_p()
        self.call("Init", 0)
        self.call("DeviceGetName", name := ctypes.create_string_buffer(256), len(name), 0)
        self.name = name.value.decode()
        self.architecture = self._open_cuda() if vendor == "nvidia" else self._open_hip()

    def _open_cuda(self) -> str:
        self.call("DevicePrimaryCtxRetain", byref(self._context), 0)
        self.call("CtxSetCurrent", self._context)
        digits = [c_int(), c_int()]
        for digit, attribute in zip(digits, _COMPUTE_CAPABILITY, strict=True):
            self.call("DeviceGetAttribute", byref(digit), attribute, 0)
        return f"sm_{digits[0].value}{digits[1].value}"

    def _open_hip(self) -> str:
        # The structure's layout changes between releases, but it always holds the name.
        self.call("GetDeviceProperties", properties := ctypes.create_string_buffer(8192), 0)
        found = re.search(rb"gfx[0-9a-f]+", properties.raw)
        return found[0].decode() if found else "unknown"

    def _function(self, name: str) -> Any:
        prefix = "cu" if self.vendor == "nvidia" else "hip"
        return getattr(self._library, prefix + _NAMES[self.vendor].get(name, name))

    def call(self, name: str, *arguments: object) -> None:
        if status := self._function(name)(*arguments):
            self._function("GetErrorString")(status, byref(text := c_char_p()))
            cause = text.value.decode() if text.value else f"error {status}"
            raise UnavailableError(f"The GPU failed in {name}: {cause}.")

    def _create(self, name: str, release: str, *arguments: object) -> Handle:
        self.call(name, byref(handle := Handle()), *arguments)
        weakref.finalize(handle, self._function(release), c_void_p(handle.value)).atexit = False
        return handle

    def allocate(self, size: int) -> Handle:
        return self._create("MemAlloc", "MemFree", c_size_t(size))

    def upload(self, array: NDArray[Any], memory: Handle | None = None) -> Handle:
        memory = memory or self.allocate(array.nbytes)
        self.call("MemcpyHtoD", memory, c_void_p(array.ctypes.data), c_size_t(array.nbytes))
        return memory

    def download(self, memory: Handle, array: NDArray[Any]) -> None:
        self.call("CtxSynchronize")
        self.call("MemcpyDtoH", c_void_p(array.ctypes.data), memory, c_size_t(array.nbytes))

    def fill(self, memory: Handle, size: int, pattern: int, stream: Handle) -> None:
        """Set every 16 bits."""
        self.call("MemsetD16Async", memory, c_uint16(pattern), c_size_t(size // 2), stream)

    def stream(self) -> Handle:
        """A stream that waits for uploads, and runs beside the other streams."""
        return self._create("StreamCreate", "StreamDestroy", 0)

    def load(self, image: bytes, launch: Launch) -> "Function":
        if self._context:
            self.call("CtxSetCurrent", self._context)
        module = self._create("ModuleLoadData", "ModuleUnload", image)
        self.call("ModuleGetFunction", byref(entry := c_void_p()), module, launch.name.encode())
        return Function(self, module, entry, launch)

    def seconds(self, work: Callable[[], None]) -> float:
        """The device's time for what `work` puts on the default stream."""
        start, end = (self._create("EventCreate", "EventDestroy", 0) for _ in range(2))
        work()  # Keeps the device busy, so that the measured launch does not wait for Python.
        self.call("EventRecord", start, None)
        work()
        self.call("EventRecord", end, None)
        self.call("EventSynchronize", end)
        self.call("EventElapsedTime", byref(milliseconds := c_float()), start, end)
        return milliseconds.value / 1000


class Function:
    """A loaded kernel whose arguments are pointers and then two integers."""

    def __init__(self, driver: Driver, module: Handle, entry: c_void_p, launch: Launch) -> None:
        self._driver, self._module, self._entry, self.launch = driver, module, entry, launch

    def start(
        self,
        elements: int,
        pointers: Sequence[Handle],
        integers: tuple[int, int],
        stream: Handle | None = None,
    ) -> None:
        launch = self.launch
        values = [*pointers, *map(c_int, integers), *[c_void_p()] * launch.hidden_pointers]
        addresses = (c_void_p * len(values))(*map(ctypes.addressof, values))
        shape = (elements // launch.block, 1, 1, launch.threads, 1, 1, launch.shared_bytes)
        self._driver.call("LaunchKernel", self._entry, *shape, stream, addresses, None)
