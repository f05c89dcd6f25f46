"""The Gaussian mixture, against scikit-learn and against known mixtures."""

import pickle

import numpy as np
import pytest
import sklearn.base
import sklearn.mixture
from hypothesis import given, settings
from hypothesis import strategies as st

import bgsub
from bgsub import GaussianMixture
from bgsub.media.archive import read_archive, write_archive

KINDS = ["full", "diag", "spherical", "tied"]
WEIGHTS = np.array([0.5, 0.3, 0.2])
MEANS = np.array([[0.0, 0], [6, 1], [12, -5]])
COVARIANCES = np.array([[[1, 0.6], [0.6, 1]], [[0.5, 0], [0, 2]], [[2, -1], [-1, 1.5]]])


def drawn(n=6000, seed=0):
    rng = np.random.default_rng(seed)
    parts = zip(MEANS, COVARIANCES, rng.multinomial(n, WEIGHTS), strict=True)
    return rng.permutation(np.vstack([rng.multivariate_normal(*part) for part in parts]))


X = drawn()


def assert_recovered(mixture):
    order = np.argsort(mixture.means_[:, 0])
    assert mixture.weights_[order] == pytest.approx(WEIGHTS, abs=0.02)
    assert mixture.means_[order] == pytest.approx(MEANS, abs=0.12)
    assert mixture.covariances_[order] == pytest.approx(COVARIANCES, abs=0.2)


@pytest.mark.parametrize("start", ["kmeans", "k-means++", "random"])
def test_a_known_mixture_is_recovered(start):
    mixture = GaussianMixture(3, init_params=start, n_init=4).fit(X)
    assert mixture.converged_
    assert_recovered(mixture)


@pytest.mark.parametrize("kind", KINDS)
def test_agrees_with_scikit_learn_from_the_same_start(kind):
    data = np.random.default_rng(1).normal(size=(3000, 5)) ** 3 @ np.triu(np.ones((5, 5)))
    precisions = {
        "full": [np.eye(5)] * 3,
        "diag": np.ones((3, 5)),
        "spherical": np.ones(3),
        "tied": np.eye(5),
    }
    start = {"weights_init": WEIGHTS, "means_init": data[:3], "precisions_init": np.array(precisions[kind])}
    ours, theirs = (
        make(3, covariance_type=kind, **start).fit(data)
        for make in (GaussianMixture, sklearn.mixture.GaussianMixture)
    )
    assert ours.n_iter_ == theirs.n_iter_
    for name in ("weights_", "means_", "covariances_", "precisions_", "lower_bound_"):
        assert getattr(ours, name) == pytest.approx(getattr(theirs, name), rel=1e-6, abs=1e-8)
    for name in ("score", "bic", "aic", "predict", "predict_proba", "score_samples"):
        assert np.allclose(getattr(ours, name)(data), getattr(theirs, name)(data), rtol=1e-6)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 1000), st.integers(1, 5), st.lists(st.sampled_from(KINDS), min_size=1, max_size=4))
def test_em_never_lowers_the_likelihood(seed, d, kinds):
    rng = np.random.default_rng(seed)
    data = rng.normal(size=(400, d)) + rng.integers(3, size=(400, d)) * 3
    mixture = GaussianMixture(len(kinds), covariance_type=kinds, init_params="random", tol=0, max_iter=25)
    history = mixture.fit(data, sample_weight=rng.uniform(0.5, 2, 400)).history_
    assert np.diff(history).min() > -1e-8


def test_each_component_keeps_its_own_kind():
    kinds = ["full", "diag", "spherical", "tied", "tied"]
    full, diagonal, spherical, tied, also_tied = GaussianMixture(5, covariance_type=kinds).fit(X).covariances_
    assert full[0, 1] != 0 == diagonal[0, 1] == spherical[0, 1]
    assert diagonal[0, 0] != diagonal[1, 1]
    assert spherical[0, 0] == spherical[1, 1]
    assert np.array_equal(tied, also_tied)


def test_fixed_parameters_stay_and_are_not_counted():
    start = {"weights_init": [0.4, 0.4, 0.2], "means_init": MEANS + 1, "covariances_init": [np.eye(2)] * 3}
    mixture = GaussianMixture(3, fixed={"means": [0], "weights": [1], "covariances": [2]}, **start).fit(X)
    assert mixture.means_[0].tolist() == [1, 1]
    assert mixture.means_[2] == pytest.approx(MEANS[2], abs=0.2)
    assert mixture.covariances_[0] == pytest.approx(COVARIANCES[0] + 1, abs=0.2)
    assert np.array_equal(mixture.covariances_[2], np.eye(2))
    assert (mixture.weights_[1], mixture.weights_.sum()) == pytest.approx((0.4, 1))
    assert mixture.n_parameters_ == 1 + 4 + 6
    assert np.array_equal(GaussianMixture(3, fixed=["means"], **start).fit(X).means_, MEANS + 1)


def test_weights_keep_their_minimum():
    weights = GaussianMixture(3, min_weight=0.25).fit(X).weights_
    assert (weights.min(), weights.sum()) == pytest.approx((0.25, 1))


def test_a_component_that_explains_nothing_is_seeded_again():
    assert_recovered(GaussianMixture(3, means_init=[[0, 0], [8, 0], [1e4, 1e4]], tol=1e-6).fit(X))


def test_a_component_that_collapses_onto_one_point_keeps_the_floor():
    mixture = GaussianMixture(4).fit(np.vstack([X, np.full((200, 2), 40)]))
    assert mixture.converged_
    assert mixture.diagnostics().determinants.min() == pytest.approx(1e-12, rel=0.01)
    assert mixture.diagnostics().effective_counts.min() == pytest.approx(200)


def test_tiny_units_are_not_drowned_by_the_floor():
    assert np.sort(GaussianMixture(3).fit(X * 1e-6).weights_)[::-1] == pytest.approx(WEIGHTS, abs=0.02)


def test_a_warm_start_goes_on():
    stepped = GaussianMixture(3, init_params="random", max_iter=3, tol=0, warm_start=True).fit(X).fit(X)
    assert stepped.means_ == pytest.approx(
        GaussianMixture(3, init_params="random", max_iter=6, tol=0).fit(X).means_
    )


def test_partial_fit_learns_from_batches_and_can_forget():
    mixture = GaussianMixture(3)
    for batch in np.split(X, 40):
        mixture.partial_fit(batch)
    assert_recovered(mixture)
    mixture.learning_rate = 0.3
    for batch in np.split(X + 1, 20):
        mixture.partial_fit(batch)
    assert np.sort(mixture.means_[:, 0]) == pytest.approx(MEANS[:, 0] + 1, abs=0.2)


def test_partial_fit_of_one_component_is_exact_even_row_by_row():
    mixture = GaussianMixture(1, reg_covar=1e-9).partial_fit(X[:10])
    for row in X[10:50]:
        mixture.partial_fit(row[None])
    assert mixture.covariances_[0] == pytest.approx(np.cov(X[:50].T, bias=True))


def test_samples_follow_the_mixture():
    rows, components = GaussianMixture(3).fit(X).sample(20_000)
    assert np.sort(np.bincount(components))[::-1] / 20_000 == pytest.approx(WEIGHTS, abs=0.02)
    assert_recovered(GaussianMixture(3).fit(rows))


@pytest.mark.parametrize("kind", [*KINDS, KINDS[:3]])
def test_saved_and_pickled_mixtures_go_on_alike(tmp_path, kind):
    mixture = GaussianMixture(3, covariance_type=kind, means_init=MEANS, fixed={"means": [0]}).fit(X)
    mixture.save(tmp_path / "m.npz")
    copies = GaussianMixture.load(tmp_path / "m.npz"), pickle.loads(pickle.dumps(mixture))
    expected = mixture.partial_fit(X[:99])
    for copy in copies:
        assert np.array_equal(copy.partial_fit(X[:99]).covariances_, expected.covariances_)
        assert copy.bic(X) == expected.bic(X)


def test_a_file_with_impossible_parameters_is_refused(tmp_path):
    GaussianMixture(3).fit(X).save(path := tmp_path / "m.npz")
    header, arrays = read_archive(path, "Gaussian mixture", 1)
    write_archive(path, "Gaussian mixture", 1, header, arrays | {"covariances": arrays["covariances"][:, :1]})
    with pytest.raises(bgsub.Error, match=r"m\.npz: is damaged"):
        GaussianMixture.load(path)


def test_scikit_learn_can_clone_it():
    assert (
        sklearn.base.clone(GaussianMixture(3, tol=0.1)).get_params()
        == GaussianMixture(3, tol=0.1).get_params()
    )


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ({"covariance_type": "round"}, "covariance_type"),
        ({"covariance_type": ["full"]}, "one for each"),
        ({"fixed": ["means"]}, "means_init"),
        ({"fixed": ["mean"]}, "fixed must be"),
        ({"weights_init": [1, 1, 1]}, "sum to 1"),
        ({"means_init": [[0, 0]]}, "shape"),
        ({"covariances_init": -COVARIANCES}, "positive definite"),
        ({"min_weight": 0.5}, "min_weight"),
    ],
)
def test_wrong_parameters_are_named(parameters, words):
    with pytest.raises(ValueError, match=words):
        GaussianMixture(3, **parameters).fit(X)
