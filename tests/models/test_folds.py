import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from landfuse.core.classes import Legend, make_classes
from landfuse.models.folds import BY_BLOCK, BY_PATCH, FOLDS, NOT_VALIDATED, spatial_folds
from landfuse.models.samples import Pixels, Samples

polygons = st.tuples(
    st.integers(0, 3), st.integers(1, 60), st.integers(0, 500), st.integers(0, 500)
)


@given(st.lists(polygons, min_size=1, max_size=30))
def test_polygons_stay_whole_and_every_fold_leaves_every_class_to_train_on(drawn):
    code, size, x, y = np.array(drawn).T
    patch = np.repeat(np.arange(len(drawn)), size)
    place = np.c_[x[patch], y[patch]] + np.random.default_rng(0).random((len(patch), 2))
    pixels = Pixels(
        np.zeros((len(patch), 1)),
        code[patch],
        patch,
        place,
        np.arange(len(patch)),
        np.zeros((len(patch), 0, 1)),
    )
    legend = Legend(make_classes(dict.fromkeys(code.tolist(), "")))
    samples = Samples(pixels, legend, np.ones(len(legend.codes)), 500**2, [])
    folds = spatial_folds(samples)
    for number in range(FOLDS):
        assert set(pixels.code[folds.fold != number]) == set(code)
    for at, how in enumerate(folds.held_out):
        members = samples.classes == at
        assert (folds.fold[members] < 0).all() == (how == NOT_VALIDATED)
        if how in (BY_BLOCK, BY_PATCH):
            assert len(set(zip(patch[members], folds.fold[members], strict=True))) == len(
                set(patch[members])
            )
