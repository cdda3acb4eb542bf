"""Usage: jobs.py FRAMEWORK JOB. Prints the bytes in use at the end."""

import importlib
import sys

framework = importlib.import_module(sys.argv[1])
Tensor, model, kept = framework.Tensor, framework.Model(4), []
MIB = 1 << 20


def healthy():
    for _ in range(300):
        kept[:] = [*kept[-7:], model(Tensor(MIB))]


def outputs():
    for _ in range(300):
        batch = Tensor(MIB)
        kept.append(model(batch))  # outputs


def in_regions():
    import gputrack

    for _ in range(300):
        with gputrack.region("step"):
            batch = Tensor(MIB)
            kept.append(model(batch))  # in_regions


def losses():
    for _ in range(300):
        model(Tensor(MIB))
        kept.append(Tensor(4))  # losses


def one_line():
    for _ in range(50):
        kept.append(Tensor(256 * Tensor(4096).size))  # one_line


def local_list():
    results = []
    for _ in range(300):
        model(Tensor(4096))
        results.append(Tensor(MIB))  # local_list


def local_weights():
    weights = [Tensor(MIB) for _ in range(100)]
    for _ in range(300):
        model(Tensor(4096))
    return len(weights)


def weights_dropped_early():
    local_weights()
    for _ in range(3000):
        model(Tensor(4096))


def large_model():
    model(Tensor(MIB))
    kept.append(framework.Model(200))


def one_backward_pass():
    model(Tensor(MIB))
    framework.pool.backward()


def gradients_dropped():
    for _ in range(50):
        one_backward_pass()
        framework.pool.zero_grad()


def gradients_kept():
    for _ in range(50):
        one_backward_pass()


def ever_larger():
    for step in range(1, 200):
        Tensor(step * 4096)


def ever_larger_and_emptied():
    for step in range(1, 200):
        Tensor(step * 4096)
        if step < 40:
            framework.pool.empty_cache()


def failed_captures(fails=1):
    for _ in range(40):
        framework.pool.capture(16 * MIB, fails)
        framework.pool.empty_cache()


def captures():
    failed_captures(fails=0)


globals()[sys.argv[2]]()
print(framework.cuda.memory_allocated())
