"""Usage: cases.py CASE... Leaks through libfoo, and prints the frames that Python itself sees.

Each line of output is a function's name and its callers, in the form of a report's `python`.
"""

import asyncio
import atexit
import ctypes
import json
import os
import signal
import sys
import threading
import time

foo = ctypes.CDLL("./libfoo.so")


def show(name):
    frames, frame = [], sys._getframe(1)
    while frame:
        file = frame.f_code.co_filename.replace("\udcff", "\ufffd")
        frames.append({"file": file, "line": frame.f_lineno, "function": frame.f_code.co_name})
        frame = frame.f_back
    os.write(1, json.dumps([f"foo_{name}", frames]).encode() + b"\n")


def leak(name):
    function = getattr(foo, f"foo_{name}")
    for call in range(200):
        function(call), call == 0 and show(name)


def define(source, file, function):
    scope = {"leak": leak, "foo": foo, "show": show}
    exec(compile(source, file, "exec"), scope)  # noqa: S102
    return scope[function]


def plain():
    leak("plain")


def long_function():
    """Its line table has long steps in code and in lines, and one backwards."""
    wide = "    x = [" + "str(x), " * 200 + "]\n"
    call = "    leak(" + "\n" * 300 + "'long_function')\n"
    define("def run(x):\n" + wide + "\n" * 5000 + call + wide, "long.py", "run")(0)


def generator():
    def inner():
        yield
        yield leak("generator")

    def outer():
        yield from inner()

    return [value for value in outer()]


def coroutine():
    async def inner():
        await asyncio.sleep(0)
        leak("coroutine")

    async def outer():
        await inner()

    asyncio.run(outer())


def constructor():
    """Once the call is hot, the interpreter puts a frame of its own under `__init__`."""

    class Model:
        def __init__(self, step):
            if step == 5000:
                leak("constructor")

    for step in range(5001):
        Model(step)


def handler():
    try:
        raise KeyError
    except KeyError:
        leak("handler")


def names():
    for name, file, function in [
        ("latin", "/home/zoé/entraîné.py", "étape"),
        ("chinese", "/数据/<b>训练&`.py", "步骤"),
        ("astral", "🚀\x1b[31m.py", "𠮷"),
        ("undecodable", "bad\udcff.py", "step"),
    ]:
        source = f"def {function}():\n for i in range(200): foo.foo_{name}(i), i or show('{name}')"
        define(source, file, function)()


def recursion(depth=5000):
    sys.setrecursionlimit(6000)
    return recursion(depth - 1) if depth else leak("recursion")


def package():
    source = """def descend(depth):
        if depth: return descend(depth - 1)
        for call in range(200): foo.foo_package(call), call or show('package')"""
    define(source, "/venv/lib/python3.12/site-packages/deep.py", "descend")(100)


def threads():
    running = [threading.Thread(target=leak, args=[f"thread{i}"]) for i in range(3)]
    for thread in running:
        thread.start()
    for thread in running:
        thread.join()


def native_thread():
    assert foo.on_native_thread(foo.foo_native_thread) == 0
    os.write(1, b'["foo_native_thread", []]\n')


def at_exit():
    atexit.register(leak, "at_exit")


def child():
    """It has the lines that its parent has recorded already, and is killed."""
    if os.fork() == 0:
        leak("child")
        os.kill(os.getpid(), signal.SIGKILL)
    os.wait()


def daemons():
    """They are still making calls while the interpreter shuts down, as is a finalizer."""

    class Late:
        def __del__(self, function=foo.foo_daemon):
            function(0)

    def call_for_ever():
        while True:
            foo.foo_daemon(0)

    sys.late = Late()
    for _ in range(4):
        threading.Thread(target=call_for_ever, daemon=True).start()
    time.sleep(0.1)


for case in sys.argv[1:]:
    globals()[case]()
