"""Training as it is usually written. Usage: trainers.py JOB healthy|leak STEPS

Unless a job says otherwise, its leak keeps 1 MiB of tensors on each step.
"""

import copy
import os
import random
import tempfile
from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from twins import JOB, LEAKING, keep_if_leaking, steps


def network(width: int = 512, depth: int = 4) -> Any:
    layers = [part for _ in range(depth) for part in (nn.Linear(width, width), nn.GELU())]
    return nn.Sequential(*layers).cuda()


def fit(model: Any, count: int, rows: Callable[[int], int] = lambda _: 512) -> None:
    optimiser = torch.optim.AdamW(model.parameters())
    for step in range(count):
        output = model(torch.randn(rows(step), 512, device="cuda"))
        output.square().mean().backward()
        optimiser.step()
        optimiser.zero_grad()
        keep_if_leaking(output[:512].detach().clone())


def lightning_with_validation() -> None:
    import lightning

    class Model(lightning.LightningModule):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.net = network()

        def training_step(self, batch: Any, _: int) -> Any:
            output = self.net(batch)
            keep_if_leaking(output.detach())
            loss = output.square().mean()
            self.log("loss", loss, on_epoch=True, batch_size=512)
            return loss

        def validation_step(self, batch: Any, _: int) -> None:
            self.log("error", self.net(batch).abs().mean(), batch_size=512)

        def configure_optimizers(self) -> Any:
            return torch.optim.Adam(self.parameters())

    trainer = lightning.Trainer(
        max_steps=steps(),
        default_root_dir=tempfile.mkdtemp(),
        enable_progress_bar=False,
        devices=1,
        plugins=[lightning.fabric.plugins.environments.LightningEnvironment()],
    )
    loaders = [
        torch.utils.data.DataLoader(torch.randn(count, 512, 512), batch_size=None)
        for count in (25, 4)
    ]
    trainer.fit(Model(), *loaders)


def transformers_trainer() -> None:
    """A hook makes the leak, so no line of the program's own makes its tensors."""
    import transformers

    config = transformers.GPT2Config(vocab_size=2048, n_embd=256, n_layer=2, n_head=4)
    config.bos_token_id = config.eos_token_id = 0
    model = transformers.GPT2LMHeadModel(config)
    layer = model.transformer.h[1].mlp.c_fc
    layer.register_forward_hook(lambda _, __, output: keep_if_leaking(output.detach()))
    rows = [{"input_ids": ids, "labels": ids} for ids in torch.randint(2048, (400, 64))]
    arguments = transformers.TrainingArguments(
        tempfile.mkdtemp(), max_steps=steps(), bf16=True, report_to=[], disable_tqdm=True
    )
    transformers.Trainer(model, arguments, train_dataset=rows).train()


def timm_with_average() -> None:
    """Mixed precision, a moving average of the weights, and loader workers with pinned memory."""
    import timm

    pictures = torch.utils.data.TensorDataset(torch.randn(256, 3, 64, 64))
    batches = torch.utils.data.DataLoader(pictures, 16, num_workers=2, pin_memory=True)
    model = timm.create_model("resnet18", num_classes=1 << 15).cuda()
    average, scaler = timm.utils.ModelEmaV3(model), torch.amp.GradScaler()
    optimiser = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9)
    for _ in range(steps() // 16):
        for (batch,) in batches:
            with torch.autocast("cuda"):
                scores = model(batch.cuda(non_blocking=True))
            scaler.scale(scores.float().square().mean()).backward()
            scaler.step(optimiser)
            scaler.update()
            optimiser.zero_grad()
            average.update(model)
            keep_if_leaking(scores.detach())


def compiled() -> None:
    fit(torch.compile(network()), steps())


def on_two_ranks(work: Callable[[], None]) -> None:
    store = tempfile.mktemp()
    rank = int(os.fork() == 0)
    torch.distributed.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    work()
    torch.distributed.destroy_process_group()
    if rank == 0:
        os.wait()


def two_ranks() -> None:
    on_two_ranks(lambda: fit(nn.parallel.DistributedDataParallel(network(depth=1)), steps()))


def sharded() -> None:
    from torch.distributed.fsdp import fully_shard

    store = torch.distributed.HashStore()
    torch.distributed.init_process_group("nccl", store=store, rank=0, world_size=1)
    model = network()
    for layer in [*model[::2], model]:
        fully_shard(layer)
    fit(model, steps())
    torch.distributed.destroy_process_group()


def longer_batches() -> None:
    """The pool grows with each longest batch so far, up to a bound."""
    random.seed(int(os.environ.get("SEED", "1")))
    fit(
        network(),
        steps(),
        lambda step: min(48000, 512 + int(random.lognormvariate(8.7, 0.6)) + 16 * step),
    )


def last_copies() -> None:
    """After training, the weights are copied once on the device, once in half, and once to the host."""
    model = network(depth=24)
    fit(model, steps())
    weights = model.state_dict()
    globals()["copies"] = (
        {name: tensor.clone() for name, tensor in weights.items()},
        [tensor.half() for tensor in weights.values()],
        [tensor.cpu() for tensor in weights.values()],
    )


def best_so_far() -> None:
    """A snapshot of the best model replaces the one before, ever more rarely."""
    model, best = network(depth=12), 0.0
    for _ in range(steps() // 10):
        fit(model, 10)
        if (score := random.random()) > best:
            best, globals()["snapshot"] = score, copy.deepcopy(model)


def folds() -> None:
    """Each step trains a model of its own. The leak keeps its 2 MiB of weights and their gradients."""
    batch = torch.randn(64, 512, device="cuda")
    for _ in range(steps()):
        model = nn.Sequential(*[nn.Linear(512, 512, bias=False) for _ in range(2)]).cuda()
        optimiser = torch.optim.SGD(model.parameters(), 1e-3)
        for _ in range(20):
            optimiser.zero_grad()
            model(batch).square().mean().backward()
            optimiser.step()
        keep_if_leaking(model)


def then_evaluation() -> None:
    """Only the short evaluation after the training leaks."""
    model = network()
    optimiser = torch.optim.SGD(model.parameters(), 1e-3)
    for _ in range(10 * steps()):
        optimiser.zero_grad()
        model(torch.randn(512, 512, device="cuda")).square().mean().backward()
        optimiser.step()
    with torch.no_grad():
        for _ in range(steps()):
            keep_if_leaking(model(torch.randn(512, 512, device="cuda")))


def replay_buffer() -> None:
    """A buffer of 64 samples evicts at random. In the leak it has no bound."""
    model, samples = network(), list[Any]()
    optimiser = torch.optim.Adam(model.parameters())
    for _ in range(steps()):
        samples.append(torch.randn(512, 512, device="cuda"))
        if len(samples) > 64 and not LEAKING:
            samples.pop(random.randrange(len(samples)))
        optimiser.zero_grad()
        model(random.choice(samples)).square().mean().backward()
        optimiser.step()


if __name__ == "__main__":
    random.seed(0)
    torch.set_num_threads(1)
    globals()[JOB]()
