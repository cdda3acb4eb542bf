"""Usage: backlog.py bad|good. Released buffers live on until their commands have run."""

import sys

import pyopencl as cl

context = cl.create_some_context(interactive=False)
queue, gate = cl.CommandQueue(context), cl.UserEvent(context)
flags, image = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR, bytes(2 << 20)
for _ in range(100):
    buffer = cl.Buffer(context, flags, hostbuf=image)  # backlog
    waits = [gate] if sys.argv[1] == "bad" else []
    cl.enqueue_fill_buffer(queue, buffer, b"1", 0, len(image), wait_for=waits)
    buffer.release()
    if not waits:
        queue.finish()
gate.set_status(cl.command_execution_status.COMPLETE)
queue.finish()
if sys.argv[2:]:
    cl.Buffer(context, cl.mem_flags.READ_WRITE, 1 << 50)  # too large
