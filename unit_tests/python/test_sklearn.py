import pickle
import pickletools

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from conftest import decaying
from sklearn import decomposition
from sklearn.utils.estimator_checks import check_estimator

from rangeholder.sklearn import PCA, TruncatedSVD

ATTRIBUTES = ("components_", "singular_values_", "explained_variance_", "explained_variance_ratio_")


def samples(rows=400, cols=30):
    x = 20 * decaying(rows, cols, ratio=0.8) + 5
    return np.where(np.random.default_rng(1).random(x.shape) < 0.02, 0, x) if cols > 30 else x


def assert_same(ours, theirs, names, tol=1e-7):
    for name in names:
        assert np.allclose(getattr(ours, name), getattr(theirs, name), rtol=tol, atol=tol), name


@pytest.mark.parametrize(
    "estimator", [PCA(), PCA(1), PCA(0.9, whiten=True), TruncatedSVD(1), TruncatedSVD()], ids=repr
)
def test_scikit_learns_own_checks(estimator):
    check_estimator(estimator, on_skip=None)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array, sp.csc_matrix])
@pytest.mark.parametrize("n_components", [None, 4, 0.95, "mle"])
@pytest.mark.parametrize("whiten", [False, True])
def test_pca_agrees_with_the_full_solver(form, n_components, whiten):
    x = samples()
    theirs = decomposition.PCA(n_components, svd_solver="full", whiten=whiten).fit(x)
    ours = PCA(n_components, whiten=whiten)
    scores = ours.fit_transform(form(x))
    assert_same(ours, theirs, (*ATTRIBUTES, "mean_", "noise_variance_", "n_components_"), 1e-5)
    for found in (scores, ours.transform(form(x))):
        assert np.allclose(found, theirs.transform(x), atol=1e-5)
    assert np.allclose(ours.inverse_transform(scores), theirs.inverse_transform(scores), atol=1e-5)
    assert ours.score(x) == pytest.approx(theirs.score(x), rel=1e-5)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_the_exact_solvers_are_exact_on_a_large_matrix(form):
    x = samples(900, 500)
    theirs = decomposition.PCA(5, svd_solver="full").fit(x)
    for solver in ("full", "arpack"):
        ours = PCA(5, svd_solver=solver)
        if solver == "arpack" or form is np.asarray:
            assert np.allclose(ours.fit_transform(form(x)), theirs.transform(x), atol=1e-4)
    theirs = decomposition.TruncatedSVD(5, algorithm="arpack").fit(x)
    ours = TruncatedSVD(5, algorithm="arpack")
    assert np.allclose(ours.fit_transform(form(x)), theirs.transform(x), atol=1e-2)
    assert_same(ours, theirs, ATTRIBUTES[1:], 1e-5)


def test_scores_lose_no_digits_to_a_large_mean():
    x = np.round(samples() * 64) / 64
    near, far = PCA(3).fit(x), PCA(3).fit(x + 2.0**40)
    shift = (far.mean_ - 2.0**40 - near.mean_) @ near.components_.T
    assert np.allclose(far.transform(x + 2.0**40) + shift, near.transform(x), atol=1e-5)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("n_components", [None, 4, 0.95])
def test_batches_of_any_size_give_the_pca_of_all_rows_through_pickles(form, n_components):
    x = samples()
    ours = PCA(n_components)
    for rows in np.split(x, [1, 3, 150]):
        ours = pickle.loads(pickle.dumps(ours.partial_fit(form(rows))))
    theirs = decomposition.PCA(n_components, svd_solver="full").fit(x)
    assert ours.n_samples_seen_ == 400
    assert_same(ours, theirs, (*ATTRIBUTES, "mean_", "noise_variance_"), 2e-3)
    modules = {
        text for _, text, _ in pickletools.genops(pickle.dumps(ours)) if isinstance(text, str)
    }
    assert {name for name in modules if "rangeholder" in name} == {"rangeholder.sklearn"}


def test_partial_fit_goes_on_from_fit():
    x = samples()
    theirs = decomposition.PCA().fit(x)
    assert_same(PCA().fit(x[:100]).partial_fit(x[100:]), theirs, (*ATTRIBUTES, "mean_"), 1e-6)
    cut = PCA(10).fit(x[:300]).partial_fit(x[300:])
    assert np.allclose(
        cut.explained_variance_ratio_[:5], theirs.explained_variance_ratio_[:5], 1e-3
    )


def test_data_frames_keep_their_names():
    frame = pd.DataFrame(samples(50, 3), columns=list("abc"))
    pca = PCA(2).set_output(transform="pandas")
    assert list(pca.fit_transform(frame).columns) == ["pca0", "pca1"]
    with pytest.raises(ValueError, match="feature names"):
        pca.transform(frame[list("cba")])
