"""A stand-in for a framework's compiler. A test installs it under the name of one of the real one's files."""

import base64
import ctypes
import hashlib

driver = ctypes.CDLL("./libcuda.so.1")
KEPT = []


def compile_only(source):
    KEPT.append(bytes(source, "ascii").ljust(1 << 20))


def load(source):
    module, constants = ctypes.c_void_p(), ctypes.c_void_p()
    driver.cuModuleLoadData(ctypes.byref(module), source.encode().ljust(256))
    driver.cuMemAlloc_v2(ctypes.byref(constants), ctypes.c_size_t(4096))
    KEPT.append(constants)
    return module


def build(source):
    """The code is loaded from a new file for each source, which is named as Inductor's are."""
    compile_only(source)
    name = "c" + base64.b32encode(hashlib.sha256(source.encode()).digest())[:51].decode().lower()
    names = {"load": load, "source": source}
    code = compile("module = load(source)", f"/cache/{name[1:3]}/{name}.py", "exec")
    exec(code, names)  # noqa: S102
    return names["module"]
