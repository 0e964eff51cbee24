"""Checks that need torch, on the device in LANDFUSE_TEST_DEVICE or else on the CPU.

`test_inside_torch.py` runs each in the training Python. With no arguments, this file runs them all.
"""

import os
import re
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from onnx.reference import ReferenceEvaluator
from torch.nn import functional

sys.path.append(str(Path(__file__).parents[2] / "models"))
from unet import threads
from unet.crops import Crops
from unet.device import quickest_type
from unet.export import export
from unet.fit import Trainer, loss_of
from unet.job import AUGMENTATIONS, Job, Recipe
from unet.muon import Muon, orthogonal
from unet.networks import build

DEVICE = os.environ.get("LANDFUSE_TEST_DEVICE", "cpu")


def job_in(folder, labelled=1.0, **settings):
    """One chip whose band repeats its label, with its east quarter held out."""
    rng = np.random.default_rng(0)
    classes = np.kron(rng.integers(0, 3, (10, 12)), np.ones((8, 8), int))
    labels = np.where(rng.random(classes.shape) < labelled, classes + 3 * (np.arange(96) >= 72), -1)
    classes.astype(np.float16).tofile(folder / "values.bin")
    labels.astype(np.int16).tofile(folder / "labels.bin")
    anchors = np.c_[
        np.zeros((labels >= 0).sum(), int), np.argwhere(labels >= 0), labels[labels >= 0]
    ]
    np.savez(
        folder / "index.npz", chips=[[0, 80, 96]], anchors=anchors, weights=np.ones(len(anchors))
    )
    return Job(Recipe("compact", chip=32, **settings), 3, 1, [], [None], 1.0, DEVICE), labels


def labels_stay_on_their_pixels_under_every_augmentation(folder):
    for labelled in (1.0, 0.1):
        for augment in [(), *zip(AUGMENTATIONS), AUGMENTATIONS]:
            job, _ = job_in(folder, labelled, augment=augment)
            images, labels = Crops(job, folder, torch.device(DEVICE)).training(
                16, np.random.default_rng(1)
            )
            assert (labels >= 0).any() and labels.max() < 3
            assert (images[:, 0] == labels)[labels >= 0].all(), augment


def scoring_sees_each_held_out_pixel_once(folder):
    job, stored = job_in(folder)
    crops = Crops(job, folder, torch.device(DEVICE))
    _, labels = crops.held_out(crops.held_out_windows(99))
    assert labels[labels >= 0].bincount().tolist() == np.bincount(stored.ravel())[3:].tolist()


def the_loss_is_torchs_cross_entropy_and_ignores_unlabelled_pixels(_):
    scores, labels = torch.randn(2, 4, 8, 8, requires_grad=True), torch.randint(-1, 4, (2, 8, 8))
    expected = functional.cross_entropy(scores, labels, ignore_index=-1)
    assert torch.allclose(loss_of(scores, labels, "cross-entropy"), expected)
    loss_of(scores, labels, "both").backward()
    assert (scores.grad.abs().sum(1) > 0).equal(labels >= 0)
    perfect = 50.0 * functional.one_hot(labels.clamp(min=0)).permute(0, 3, 1, 2)
    assert loss_of(perfect, labels, "both") < 1e-5


def muon_keeps_a_gradients_directions_and_evens_out_their_lengths(_):
    torch.manual_seed(0)
    for rows, columns in ((16, 144), (64, 16), (32, 32)):
        left, _, right = torch.linalg.svd(torch.randn(rows, columns), full_matrices=False)
        lengths = torch.logspace(0, -1.5, len(right))
        for scale in (1e-9, 1.0, 1e9):
            found = left.T @ orthogonal((left * lengths * scale @ right).to(DEVICE)).cpu() @ right.T
            assert ((found.diag() > 0.6) & (found.diag() < 1.25)).all()
            assert (found - found.diag().diag()).abs().max() < 1e-3
    assert not orthogonal(torch.zeros(16, 16)).any()


def muon_steps_as_torchs_does_and_leaves_thin_layers_to_adamw(_):
    torch.manual_seed(0)
    wide, thin = torch.randn(32, 16, 3, 3), torch.randn(16, 3, 3, 3)
    ours = [w.clone(memory_format=torch.channels_last).to(DEVICE) for w in (wide, thin)]
    theirs = [wide.flatten(1).clone(), thin.clone()]  # torch's takes only matrices
    optimisers = (
        Muon([{"params": ours}], 0.01, 0.5, torch.float32),
        torch.optim.Muon(theirs[:1], 0.01, 0.5, 0.9, ns_steps=4, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(theirs[1:], 0.01, weight_decay=0.5),
    )
    for _ in range(4):
        for one, other in zip(ours, theirs, strict=True):
            one.grad = torch.randn_like(one)
            other.grad = one.grad.cpu().reshape(other.shape).clone()
        for optimiser in optimisers:
            optimiser.step()
    assert torch.allclose(ours[0].cpu().flatten(1), theirs[0], atol=3e-4)
    assert torch.allclose(ours[1].cpu(), theirs[1], atol=1e-6)


def mixed_precision_can_be_switched_off_and_gives_the_same_scores(folder):
    found = []
    for mixed in (True, False):
        trainer = Trainer(job_in(folder, mixed_precision=mixed)[0], folder)
        found.append(trainer._scores(trainer.crops.training(4, np.random.default_rng(0))[0]))
    assert [scores.dtype for scores in found] == [quickest_type(trainer.device), torch.float32]
    assert (found[0] - found[1]).abs().mean() < 0.02 * found[1].std()


def the_halo_covers_all_that_a_pixel_depends_on(_):
    for recipe in (
        Recipe("compact"),
        Recipe("resnet18"),
        Recipe("resnet50"),
        Recipe("plain", filters=4),
    ):
        network = build(Job(recipe, 2, 1, [], [None], 1.0)).eval()
        _, halo = export(network)
        # NaN spreads to every answer that reads it, whatever the weights.
        reach = 0
        for offset in range(network.stride):
            image = torch.zeros(1, 1, 32, 512)
            image[..., 256 + offset] = torch.nan
            with torch.no_grad():
                touched = network(image).isnan().any(2)[0, 0].nonzero()
            reach = max(reach, (touched - 256 - offset).abs().max().item())
        assert reach <= halo <= reach + network.stride, (recipe.network, reach, halo)


def the_batch_shrinks_when_memory_runs_out(folder):
    trainer = Trainer(job_in(folder, batch=16, epochs=1, epoch_steps=3)[0], folder)

    def small_device(_, inputs):
        if len(inputs[0]) > 5:
            raise torch.OutOfMemoryError("CUDA out of memory")

    trainer.network.register_forward_pre_hook(small_device)
    trainer.run()
    assert (trainer.batch, trainer.schedule.step) == (4, 3)


def threads_are_given_up_only_while_they_slow_training_down(_):
    state = torch.get_rng_state()
    threads.choose_threads(2, torch.float32)
    assert torch.get_rng_state().equal(state)
    for seconds, expected in (
        ({12: 1, 6: 2, 3: 4, 1: 12}, 12),
        ({12: 1.5, 6: 1, 3: 2, 1: 6}, 12),
        ({12: 50, 6: 2, 3: 4, 1: 12}, 6),
        ({12: 90, 6: 60, 3: 40, 1: 12}, 1),
    ):
        with mock.patch.object(threads, "_seconds", lambda count, _, s=seconds: s[count]):
            threads.choose_threads(12, torch.float32)
        assert torch.get_num_threads() == expected


def it_learns_and_exports_what_torch_computes(folder):
    job, _ = job_in(folder, batch=8, epochs=2, epoch_steps=60, augment=("flip",))
    trainer = Trainer(replace(job, minutes=30), folder)
    trainer.run()
    assert next(trainer.network.parameters()).device.type == DEVICE
    counts = trainer.confusion(trainer.crops.held_out_windows(99))
    assert counts.trace() / counts.sum() > 0.9
    network, image = trainer.network.cpu().eval(), torch.rand(1, 1, 16, 16) * 2
    with torch.no_grad():
        expected = network(image).numpy()
    graph, _ = export(network)
    evaluator = ReferenceEvaluator(graph, opsets={"": 17})
    (found,) = evaluator.run(["scores"], {"features": image.numpy()})
    assert np.allclose(found, expected, atol=1e-3)


if __name__ == "__main__":
    if sys.argv[1:]:
        globals()[sys.argv[1]](Path(sys.argv[2]))
    else:
        for check in re.findall(r"^def (\w+)\((?:folder|_)\):", Path(__file__).read_text(), re.M):
            with tempfile.TemporaryDirectory() as scratch:
                globals()[check](Path(scratch))
            print(f"Passed on {DEVICE}: {check}")
