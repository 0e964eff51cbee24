"""The training loop."""

import math
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from . import checkpoint
from .crops import Crops
from .device import choose_device, quickest_type
from .export import export, load_exported
from .job import Job, Recipe, Refusal, tell
from .muon import Muon
from .networks import build, load_imagenet
from .schedule import Schedule
from .threads import choose_threads

_RATES = {"muon": 0.006, "adamw": 0.004, "adam": 0.001, "sgd": 0.05, "rmsprop": 0.001}
_DECAYS = {"muon": 0.02, "adamw": 0.02, "sgd": 1e-4}
# The share of the rate for weights that already know something, and that know photographs too.
_LEARNT_RATE, _PHOTOGRAPH_RATE = 0.25, 0.1
_AS_GOOD = 0.01  # of held-out mean IoU: within this, a later epoch is kept, as it has seen more
_MOST_WINDOWS = 512
_REPORT_SECONDS, _THREAD_SECONDS, _SAVE_SECONDS = 0.5, 5, 60


def fit(job: Job, folder: Path) -> None:
    torch.set_num_threads(job.threads)
    trainer = Trainer(job, folder)
    trainer.run()
    counts = trainer.confusion(trainer.crops.held_out_windows(_MOST_WINDOWS))
    network = trainer.network.cpu().eval()
    with torch.no_grad():
        checked = network(torch.from_numpy(np.load(folder / "check.npy"))).softmax(1)
    np.save(folder / "checked.npy", checked.numpy())
    graph, halo = export(network)
    (folder / "network.onnx").write_bytes(graph.SerializeToString())
    schedule = trainer.schedule
    used = {
        "device": trainer.device.type,
        "network": trainer.job.recipe.network,
        "optimiser": trainer.job.recipe.optimiser,
        "chip": trainer.job.recipe.chip,
        "batch": trainer.batch,
        "mixed_precision": trainer.precision != torch.float32,
    }
    used |= {
        "learning_rate": trainer.rate,
        "steps": schedule.step,
        "minutes": schedule.seconds / 60,
    }
    used |= {"best_epoch": schedule.kept}
    shape = {"halo": halo, "stride": network.stride}
    tell("done", counts=counts.tolist(), history=schedule.history, used=used, **shape)


def loss_of(scores: torch.Tensor, labels: torch.Tensor, kind: str) -> torch.Tensor:
    """Unlabelled pixels (-1) add nothing. With two classes, cross-entropy is the binary one."""
    logs = scores.float().contiguous().flatten(2).log_softmax(1)
    truth = (
        labels.flatten(1)[:, None] == torch.arange(logs.shape[1], device=logs.device)[:, None]
    ).float()
    sizes = truth.sum((0, 2))
    loss = -(logs * truth).sum() / sizes.sum().clamp(min=1) * (kind != "dice")
    if kind == "cross-entropy":
        return loss
    shares = logs.exp() * (labels.flatten(1)[:, None] >= 0)
    dice = 2 * (shares * truth).sum((0, 2)) / (shares.sum((0, 2)) + sizes).clamp(min=1e-6)
    return loss + ((1 - dice) * (sizes > 0)).sum() / (sizes > 0).sum().clamp(min=1)


def _settled(job: Job, device: torch.device) -> Recipe:
    """Return the recipe with the choices that wait on the device and on the starting weights."""
    recipe, resnet = job.recipe, job.recipe.network.startswith("resnet")
    if resnet and device.type == "cpu" and job.cpu_chip:
        # With few steps, many small views teach it more than a few large ones.
        recipe = replace(recipe, chip=job.cpu_chip)
    if recipe.optimiser == "auto":
        # Muon learns faster, but with few labels it spoils what weights already know.
        recipe = replace(recipe, optimiser="adamw" if resnet or job.start else "muon")
    return recipe


class Trainer:
    def __init__(self, job: Job, folder: Path) -> None:
        self.device = choose_device(job.device)
        torch.manual_seed(job.recipe.seed)
        network = build(job)
        if job.start:
            load_exported(network, job.start, job.start_classes)
        elif job.recipe.network.startswith("resnet") and not load_imagenet(network, job):
            job = replace(job, recipe=replace(job.recipe, network="compact"))
            network = build(job)
        recipe = _settled(job, self.device)
        self.job = job = replace(job, recipe=recipe)
        self.imagenet = recipe.network.startswith("resnet") and not job.start
        self.photograph = self.imagenet and len(job.colours) == job.channels
        if self.photograph and self.device.type == "cpu":
            # These already suit the image, and take a third of each step.
            for name in ("conv1", "bn1", "layer1"):
                network.encoder[name].requires_grad_(False)
        self.network = network.to(self.device, memory_format=torch.channels_last)
        self._to_training()
        self.crops = Crops(job, folder, self.device)
        # On a CPU, more and smaller steps learn more in the same time.
        # Muon has a cost for each step, and gains more from a steady gradient.
        more = 8 if self.device.type == "cuda" else 2 if recipe.optimiser == "muon" else 1
        self.batch = recipe.batch or more * int(np.clip((256 / recipe.chip) ** 2, 4, 16))
        self.precision = quickest_type(self.device) if recipe.mixed_precision else torch.float32
        self.rate = recipe.learning_rate or _RATES[recipe.optimiser]
        self.optimiser = self._optimiser(recipe)
        self.scaler = torch.amp.GradScaler("cuda", enabled=self.precision == torch.float16)
        self.schedule = Schedule()
        self.best: checkpoint.Weights = {}
        saved = checkpoint.load(Path(job.checkpoint)) if job.checkpoint else None
        # It is another network's if the weights could be downloaded only one of the two times.
        if saved and saved[1].keys() == network.state_dict().keys():
            self.schedule, now, self.best, state = saved
            self.network.load_state_dict(now)
            self.optimiser.load_state_dict({**self.optimiser.state_dict(), "state": state})
            # The fused optimisers need their state laid out in memory as the weights are.
            for weight, kept in self.optimiser.state.items():
                kept |= {k: torch.empty_like(weight).copy_(v) for k, v in kept.items() if v.ndim}
            tell("info", text=f"Resuming an interrupted run from {self.schedule.done:.0%}.")

    def _to_training(self) -> None:
        """On a colour photograph, ImageNet's batch statistics beat those of a few chips."""
        self.network.train()
        if self.photograph:
            self.network.encoder.eval()

    def _optimiser(self, recipe: Recipe) -> torch.optim.Optimizer:
        groups: dict[float, list[torch.nn.Parameter]] = {}
        for name, weight in self.network.named_parameters():
            learnt = (
                not name.startswith("head.")
                if self.job.start
                else self.imagenet and name.startswith("encoder.")
            )
            share = _PHOTOGRAPH_RATE if self.photograph else _LEARNT_RATE
            groups.setdefault(share if learnt else 1.0, []).append(weight)
        parts = [{"params": weights, "share": share} for share, weights in groups.items()]
        decay = recipe.weight_decay
        decay = _DECAYS.get(recipe.optimiser, 0) if decay is None else decay
        if recipe.optimiser == "muon":
            # Its sums of squares would underflow in float16.
            precision = torch.float32 if self.precision == torch.float16 else self.precision
            return Muon(parts, self.rate, decay, precision)
        if recipe.optimiser == "sgd":
            return torch.optim.SGD(parts, self.rate, momentum=0.9, weight_decay=decay)
        if recipe.optimiser == "rmsprop":
            return torch.optim.RMSprop(parts, self.rate, weight_decay=decay)
        adam = torch.optim.AdamW if recipe.optimiser == "adamw" else torch.optim.Adam
        return adam(parts, self.rate, weight_decay=decay, fused=True)

    def run(self) -> None:
        """Train until the schedule ends, and leave the network with the best epoch's weights."""
        schedule, recipe, budget = self.schedule, self.job.recipe, 60 * self.job.minutes
        # On a CPU, about a twentieth of the time goes on scoring.
        affordable = 300 * self.job.minutes / recipe.epochs * (128 / recipe.chip) ** 2
        most = _MOST_WINDOWS if self.device.type == "cuda" else int(np.clip(affordable, 24, 256))
        windows = self.crops.held_out_windows(most)
        began = time.monotonic() - schedule.seconds
        reported = saved = schedule.seconds
        losses: list[torch.Tensor] = []
        timed = -math.inf
        while not schedule.finished:
            if self.device.type == "cpu" and schedule.seconds - timed > _THREAD_SECONDS:
                choose_threads(self.job.threads, self.precision)
                timed = schedule.seconds
            losses.append(self._step())
            schedule.advance(recipe, time.monotonic() - began, budget)
            over = schedule.epoch_is_over(recipe)
            if over or schedule.seconds - reported > _REPORT_SECONDS:
                # Reading a loss waits for the GPU, so it is not done at every step.
                loss, reported = torch.stack(losses).mean().item(), schedule.seconds
                if not math.isfinite(loss):
                    raise Refusal(
                        f"Training broke down at step {schedule.step}: the loss is no longer a "
                        f"number. Lower the learning rate (now {self.rate:g}), or leave it unset."
                    )
                tell("progress", done=schedule.done)
            if over:
                self._end_epoch(loss, windows, budget)
                losses.clear()
            if (
                self.job.checkpoint
                and (over or reported - saved > _SAVE_SECONDS)
                and not schedule.finished
            ):
                path, saved = Path(self.job.checkpoint), reported
                checkpoint.save(
                    path, schedule, self.network.state_dict(), self.best, self.optimiser
                )
            if over:
                tell("epoch", **schedule.history[-1])
        self.network.load_state_dict(self.best)

    def _step(self) -> torch.Tensor:
        recipe = self.job.recipe
        for group in self.optimiser.param_groups:
            group["lr"] = self.rate * group["share"] * self.schedule.rate(recipe)
        while True:
            # Seeded by the step, so that a resumed run draws what the first would have drawn.
            rng = np.random.default_rng([recipe.seed, self.schedule.step])
            if recipe.dropout:
                torch.manual_seed(int(rng.integers(2**31)))
            self.optimiser.zero_grad()
            try:
                images, labels = self.crops.training(self.batch, rng)
                loss = loss_of(self._scores(images), labels, recipe.loss)
                self.scaler.scale(loss).backward()
                break
            except RuntimeError as error:
                if "memory" not in str(error):
                    raise
            if self.batch <= 2:
                raise Refusal(
                    "Even a batch of 2 does not fit in memory. Choose a smaller chip size."
                )
            self.batch = max(self.batch // 2, 2)
            tell("warning", text=f"Memory ran out, so the batch is now {self.batch} chips.")
        self.scaler.step(self.optimiser)
        self.scaler.update()
        return loss.detach()

    def _scores(self, images: torch.Tensor) -> torch.Tensor:
        if self.precision == torch.float32:
            return self.network(images)
        with torch.autocast(self.device.type, self.precision):
            return self.network(images)

    @torch.no_grad()
    def confusion(self, windows: np.ndarray) -> np.ndarray:
        """Return counts of held-out pixels, by the answer and by the label."""
        classes = self.job.classes
        self.network.eval()
        counts = torch.zeros(classes * classes, dtype=torch.long)
        for first in range(0, len(windows), self.batch):
            images, labels = self.crops.held_out(windows[first : first + self.batch])
            pairs = (self._scores(images).max(1).indices * classes + labels)[labels >= 0]
            counts += torch.bincount(pairs.cpu(), minlength=classes * classes)
        self._to_training()
        return counts.view(classes, classes).numpy()

    def _end_epoch(self, loss: float, windows: np.ndarray, budget: float) -> None:
        schedule, counts = self.schedule, self.confusion(windows)
        present = counts.sum(axis=0) > 0
        union = (counts.sum(axis=0) + counts.sum(axis=1) - counts.diagonal())[present]
        score = float((counts.diagonal()[present] / union).mean()) if present.any() else None
        best = max((entry["score"] or 0 for entry in schedule.history), default=0)
        if score is None or score >= best - _AS_GOOD:
            schedule.kept = schedule.epoch + 1
            self.best = {name: value.clone() for name, value in self.network.state_dict().items()}
        schedule.end_epoch(self.job.recipe, score is None or score >= best)
        left = min(schedule.seconds * (1 / schedule.done - 1), budget - schedule.seconds)
        entry = {"epoch": schedule.epoch, "loss": loss, "score": score, "seconds": schedule.seconds}
        schedule.history.append({**entry, "seconds_left": max(left, 0)})
