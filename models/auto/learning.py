"""Training the model that suits the labels best, with its recipe inside."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from ...core.errors import listed
from ...core.labels.layers import Labels, joint_legend
from ...core.progress import Progress
from ...core.raster import Raster
from ..folds import shared_folds
from ..learner import Learner
from ..model_file import load_model, save_model
from ..samples import draw_samples
from ..svm import Svm
from ..training import Trained, export
from ..unet.job import Recipe as NetworkRecipe
from ..unet_training import Run, train_unet
from .imagery import joined
from .recipe import FEATURE_SETS, PLAIN, WINDOWS, Recipe, with_components, with_windows
from .selection import can_judge_windows, choose
from .sites import Site
from .trials import NEIGHBOURS, balanced, for_trials, try_all

_CAP, _SVM_CAP = 5000, 1000  # pixels of each class
_MOST_WITH_NEIGHBOURS = 20_000


def learn(
    labelled: Sequence[tuple[Site, Labels]],
    recipe: Recipe,
    method: Sequence[Learner] | Run,
    seed: int,
    path: Path,
    progress: Progress,
) -> Recipe:
    """Write the model, and return the recipe of the bands that it needs."""
    sites, labels = [site for site, _ in labelled], [layer for _, layer in labelled]
    images = [joined(site.layers) for site in dict.fromkeys(sites) if site.layers]
    recipe = with_components(recipe, images, progress.part(0, 0.05))
    if lidar := sites[0].lidar:
        have = {band.name for band in lidar.bands}
        recipe = replace(recipe, lidar=[name for name in recipe.lidar if name in have])

    def scenes(steps: Recipe) -> list[Raster]:
        return [site.features(steps, progress.quiet()) for site in sites]

    plain = recipe.reduced_to(PLAIN)
    if isinstance(method, Run):
        info = train_unet(
            scenes(plain), labels, NetworkRecipe(seed=seed), method, path, None, progress
        )
        save_model(load_model(path).proto, replace(info, recipe=asdict(plain)), path)
        return plain
    recipe = with_windows(recipe, sites[0].features(plain, progress.quiet()))
    everything = scenes(recipe)
    sets: dict[str, list[int]] = {}
    names = [band.name for band in everything[0].bands]
    for key in FEATURE_SETS:
        bands = sites[0].features(recipe.reduced_to(key), progress.quiet()).bands
        if (chosen := [names.index(band.name) for band in bands]) not in sets.values():
            sets[key] = chosen
    stated = len(joint_legend(list(dict.fromkeys(labels))).classes)
    cap = min(max(_MOST_WITH_NEIGHBOURS // max(stated, 1), 100), 1500)
    drawn = draw_samples(everything, labels, cap, seed, progress.part(0.05, 0.2), NEIGHBOURS)
    trials = for_trials(drawn, _CAP)
    folds = shared_folds(trials)
    if not can_judge_windows(folds):
        sets.pop(WINDOWS, None)
    tried = try_all(trials, folds.fold, sets, method, seed, progress.part(0.2, 0.75))
    choice = choose(trials, folds.fold, tried)
    best = choice.best
    progress.info(
        f"Chosen among {choice.reasons['candidates']} candidates: {best.method} on "
        f"{listed((names[at] for at in sets[best.features]), 10)}."
    )
    recipe, trials = recipe.reduced_to(best.features), trials.of_bands(sets[best.features])
    learner = tried[best[:2]].learner
    cap, final = _SVM_CAP if isinstance(learner, Svm) else _CAP, scenes(recipe)
    samples = draw_samples(final, labels, cap, seed, progress.part(0.75, 0.8).quiet())
    fitted = learner.fit(samples.pixels.values, samples.classes, seed, progress.part(0.8, 0.97))
    raw = balanced(learner, samples.labelled, samples.classes, best.balance)
    trained = Trained(learner, fitted, samples, raw, trials, folds, choice.logs, choice.answers)
    proto, info = export(trained, final, {"pixels_per_class": cap, "seed": seed}, progress)
    info.validation["choice"] = choice.reasons | {"windows_tried": can_judge_windows(folds)}
    save_model(proto, replace(info, smoothing=best.smoothing, recipe=asdict(recipe)), path)
    return recipe
