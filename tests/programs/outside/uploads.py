"""Usage: uploads.py events|times|images|images_and_markers. Keeps those of each upload."""

import sys

import numpy
import pyopencl

context = pyopencl.Context(pyopencl.get_platforms()[0].get_devices())
queue, kept = pyopencl.CommandQueue(context), []
buffer = pyopencl.Buffer(context, pyopencl.mem_flags.READ_WRITE, 1 << 20)

for step in range(200):
    image = numpy.empty(1 << 20, numpy.uint8)
    event = pyopencl.enqueue_copy(queue, buffer, image, is_blocking=False)
    marker = pyopencl.enqueue_marker(queue)
    queue.finish()
    choices = {"events": event, "times": step, "images": image}
    kept.append(choices.get(sys.argv[1], (image, marker)))
