"""Operations for test suites to compare on the GPU and on the CPU."""

from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

SIDE = 16


def image(x: Any) -> Any:
    return x.reshape(1, 4, 8, 8)


def positive_definite(x: Any) -> Any:
    return x @ x.T + SIDE * torch.eye(SIDE, device=x.device)


def labels(x: Any) -> Any:
    return torch.arange(SIDE, device=x.device)


def heads(x: Any) -> Any:
    return x.reshape(1, 2, 8, 16)


# Each takes a square matrix. Any dozen in a row use several libraries.
OPERATIONS: dict[str, Callable[[Any], Any]] = {
    "add": lambda x: x + x.T,
    "matmul": lambda x: x @ x,
    "softmax": lambda x: x.softmax(1),
    "conv2d": lambda x: functional.conv2d(image(x), x[:9].reshape(4, 4, 3, 3)),
    "sort": lambda x: x.sort(1).values,
    "fft": lambda x: torch.fft.fft(x).abs(),
    "layer_norm": lambda x: functional.layer_norm(x, [SIDE]),
    "cumsum": lambda x: x.cumsum(0),
    "cholesky": lambda x: torch.linalg.cholesky(positive_definite(x)),
    "max_pool": lambda x: functional.max_pool2d(image(x), 2),
    "topk": lambda x: x.topk(3).values,
    "gelu": lambda x: functional.gelu(x),
    "bmm": lambda x: torch.bmm(x.reshape(4, 8, 8), x.reshape(4, 8, 8)),
    "cross_entropy": lambda x: functional.cross_entropy(x, labels(x)),
    "batch_norm": lambda x: functional.batch_norm(image(x), None, None, training=True),
    "gather": lambda x: x.gather(1, labels(x).reshape(SIDE, 1)),
    "solve": lambda x: torch.linalg.solve(positive_definite(x), x),
    "interpolate": lambda x: functional.interpolate(image(x), scale_factor=2.0, mode="bilinear"),
    "embedding": lambda x: functional.embedding(labels(x), x),
    "attention": lambda x: functional.scaled_dot_product_attention(heads(x), heads(x), heads(x)),
    "variance": lambda x: x.var(0),
    "rfft2": lambda x: torch.fft.rfft2(x).abs(),
    "where": lambda x: torch.where(x > 0, x, x.T),
    "conv1d": lambda x: functional.conv1d(x[None], x.reshape(4, SIDE, 4)),
    "exp": lambda x: x.exp(),
    "log1p": lambda x: x.abs().log1p(),
    "tanh": lambda x: x.tanh(),
    "sigmoid": lambda x: x.sigmoid(),
    "erf": lambda x: x.erf(),
    "atan2": lambda x: torch.atan2(x, x.T),
    "pow": lambda x: x**3,
    "clamp": lambda x: x.clamp(-0.5, 0.5),
    "inverse": lambda x: torch.linalg.inv(positive_definite(x)),
    "singular_values": lambda x: torch.linalg.svdvals(x),
    "eigenvalues": lambda x: torch.linalg.eigvalsh(positive_definite(x)),
    "qr": lambda x: torch.linalg.qr(x).R.abs(),
    "log_determinant": lambda x: torch.logdet(positive_definite(x)),
    "norm": lambda x: torch.linalg.vector_norm(x, dim=1),
    "logsumexp": lambda x: x.logsumexp(0),
    "median": lambda x: x.median(1).values,
    "argmax": lambda x: x.argmax(1),
    "unique": lambda x: x.detach().round().long().unique(),
    "nonzero": lambda x: (x > 0).nonzero(),
    "masked_select": lambda x: x[x > 0],
    "index_add": lambda x: x.index_add(0, labels(x), x),
    "cat": lambda x: torch.cat([x, x.T]),
    "flip": lambda x: x.flip(0),
    "roll": lambda x: x.roll(3, 1),
    "tril": lambda x: x.tril(),
    "linear": lambda x: functional.linear(x, x, x[0]),
    "matrix_vector": lambda x: torch.mv(x, x[0]),
    "dot": lambda x: torch.dot(x[0], x[1]),
    "distances": lambda x: torch.cdist(x[:8], x[8:]),
    "conv_transpose": lambda x: functional.conv_transpose2d(image(x), x[:9].reshape(4, 4, 3, 3)),
    "avg_pool": lambda x: functional.avg_pool2d(image(x), 2),
    "group_norm": lambda x: functional.group_norm(image(x), 2),
    "pad": lambda x: functional.pad(image(x), [1, 1, 1, 1], mode="reflect"),
    "unfold": lambda x: functional.unfold(image(x), 3),
    "mse_loss": lambda x: functional.mse_loss(x, x.T),
    "silu": lambda x: functional.silu(x),
}


def compare_with_cpu(name: str) -> None:
    operation, matrix = OPERATIONS[name], torch.randn(SIDE, SIDE)
    result = operation(matrix.cuda().requires_grad_())
    if result.requires_grad:
        result.sum().backward()
    # Convolutions round to TensorFloat-32.
    torch.testing.assert_close(result.detach().cpu(), operation(matrix), rtol=0.05, atol=0.05)
