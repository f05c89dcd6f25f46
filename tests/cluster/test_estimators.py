"""What the three estimators share, k-means, fuzzy c-means, and the choice of K."""

import numpy as np
import pytest
import sklearn.cluster
import sklearn.metrics
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from bgsub import FuzzyCMeans, GaussianMixture, KMeans, choose_k

CENTRES = np.array([[0, 0, 0], [10, 0, 5], [20, 10, 0], [30, -5, 10]])
every_estimator = pytest.mark.parametrize("make", [GaussianMixture, KMeans, FuzzyCMeans])


def blobs(n=1000):
    rng = np.random.default_rng(0)
    return CENTRES[rng.integers(4, size=n)] + rng.normal(size=(n, 3))


def centres_of(fit):
    centres = fit.means_ if isinstance(fit, GaussianMixture) else fit.cluster_centers_
    return centres[np.argsort(centres[:, 0])]


X = blobs()


@every_estimator
def test_threads_change_no_byte(make):
    data = blobs(50_000)
    one, three = (make(4, threads=threads).fit(data) for threads in (1, 3))
    assert centres_of(one) == pytest.approx(CENTRES, abs=0.05)
    assert np.array_equal(centres_of(one), centres_of(three))
    assert np.array_equal(one.predict(data), three.predict(data))


@every_estimator
def test_a_weight_counts_as_repeats_and_zero_as_absence(make):
    counts = np.random.default_rng(0).integers(0, 4, len(X))
    data = np.where(counts[:, None] > 0, X, 1e6)
    weighted, repeated = make(4).fit(data, sample_weight=counts), make(4).fit(X.repeat(counts, axis=0))
    assert centres_of(weighted) == pytest.approx(centres_of(repeated), abs=1e-3)


@every_estimator
def test_float32_far_from_the_origin_and_a_constant_column(make):
    fit = make(4).fit(np.column_stack([X + 1e6, np.full(len(X), 7)]).astype(np.float32))
    assert fit.converged_
    assert centres_of(fit) == pytest.approx(np.column_stack([CENTRES + 1e6, [7] * 4]), abs=0.3)


@every_estimator
@pytest.mark.parametrize("distinct", [1, 2])
def test_fewer_distinct_points_than_clusters(make, distinct):
    data = np.tile([[0.1, 0.7], [0.3, 0.0]][:distinct], (30, 1))
    fit = make(4).fit(data)
    assert fit.converged_
    assert np.isfinite(centres_of(fit)).all()
    assert len(set(fit.predict(data))) == distinct


@every_estimator
def test_restarts_keep_the_best(make):
    data = np.random.default_rng(0).uniform(size=(300, 2))
    gains = [
        make(7, n_init=6, random_state=seed).fit(data).score(data)
        - make(7, random_state=seed).fit(data).score(data)
        for seed in range(5)
    ]
    assert min(gains) > -1e-3
    assert max(gains) > 2e-3


@every_estimator
@pytest.mark.parametrize(
    ("data", "weights", "words"),
    [
        ([1, 2, 3], None, "shape"),
        (np.empty((0, 2)), None, "empty"),
        ([[1], [np.nan]], None, "NaN"),
        ([[1], [np.inf]], None, "infinity"),
        ([["a"], ["b"]], None, "real numbers"),
        ([[1]], None, "only 1 samples"),
        ([[1], [2]], [1], "sample_weight"),
        ([[1], [2]], [1, -1], "negative"),
        ([[1], [2]], [0, 0], "all zero"),
    ],
)
def test_wrong_data_is_named(make, data, weights, words):
    with pytest.raises((ValueError, TypeError), match=words):
        make(2).fit(data, sample_weight=weights)


@every_estimator
def test_wrong_use_is_named(make):
    with pytest.raises(ValueError, match="not fitted"):
        make(2).predict(X)
    with pytest.raises(ValueError, match="at least 1"):
        make(0).fit(X)
    for method in ("predict", "score"):
        with pytest.raises(ValueError, match="2 features"):
            getattr(make(2).fit(X), method)(X[:, :2])


@pytest.mark.parametrize(("k", "X"), [(6, X), (20, np.random.default_rng(0).normal(size=(1000, 9)))])
def test_kmeans_agrees_with_scikit_learn_from_the_same_start(k, X):
    ours, theirs = (make(k, init=X[:k], n_init=1, tol=0).fit(X) for make in (KMeans, sklearn.cluster.KMeans))
    assert np.array_equal(ours.labels_, theirs.labels_)
    assert ours.transform(X) == pytest.approx(theirs.transform(X))
    assert (ours.inertia_, ours.score(X)) == pytest.approx((theirs.inertia_, theirs.score(X)))
    assert np.diff(ours.history_).max() < 1e-9


def test_centres_take_any_number_of_features_and_a_mixture_refuses_too_many():
    wide = np.repeat(np.eye(3), 2, axis=0).repeat(20_000, axis=1)
    assert KMeans(3).fit_transform(wide).min(axis=1) == pytest.approx(0)
    with pytest.raises(ValueError, match="too many"):
        GaussianMixture(3).fit(wide)


@every_estimator
def test_an_estimator_serves_in_scikit_learn_s_pipelines_and_searches(make):
    pipeline = Pipeline([("scale", StandardScaler()), ("cluster", make(4))])
    search = GridSearchCV(pipeline, {"cluster__max_iter": [0, 50]}, cv=2).fit(X.astype(object))
    assert (
        sklearn.metrics.adjusted_rand_score(search.predict(X), make(4).fit_predict(X.astype(object))) > 0.99
    )


def test_an_empty_cluster_is_refilled():
    fit = KMeans(4, init=[*CENTRES[:3], [1e5, 0, 0]]).fit(X)
    assert centres_of(fit) == pytest.approx(CENTRES, abs=0.2)


@pytest.mark.parametrize("m", [1.3, 2, 3.5])
def test_fuzzy_steps_follow_the_textbook(m):
    centres = X[:4] + 0.5
    for _ in range(3):
        squared = np.square(X[:, None] - centres).sum(axis=2)
        memberships = 1 / ((squared[:, :, None] / squared[:, None]) ** (1 / (m - 1))).sum(axis=2)
        before, centres = centres, (memberships**m).T @ X / (memberships**m).sum(axis=0)[:, None]
    fit = FuzzyCMeans(4, m, init=X[:4] + 0.5, max_iter=2).fit(X)
    assert fit.cluster_centers_ == pytest.approx(before)
    assert fit.predict_proba(X) == pytest.approx(memberships)
    assert fit.objective_ == pytest.approx((memberships**m * squared).sum())


@pytest.mark.parametrize("m", [1.000001, 1.01, 2])
def test_memberships_are_finite_on_a_centre_and_for_m_near_one(m):
    fit = FuzzyCMeans(4, m, init=X[:4] * 1e4, max_iter=50).fit(X * 1e4)
    assert fit.predict_proba(X * 1e4).sum(axis=1) == pytest.approx(1)
    assert fit.predict_proba(fit.cluster_centers_) == pytest.approx(np.eye(4))


def test_m_must_be_above_one():
    with pytest.raises(ValueError, match="above 1"):
        FuzzyCMeans(2, m=1).fit(X)


@pytest.mark.parametrize("criterion", ["bic", "aic", "elbow", "davies-bouldin", "silhouette"])
def test_each_criterion_finds_the_true_k(criterion):
    curve = choose_k(X, range(1, 9), criterion)
    assert (curve.best, curve.ks, len(curve.scores)) == (4, list(range(1, 9)), 8)


@pytest.mark.parametrize(
    ("criterion", "peer"),
    [
        ("silhouette", sklearn.metrics.silhouette_score),
        ("davies-bouldin", sklearn.metrics.davies_bouldin_score),
    ],
)
def test_scores_agree_with_scikit_learn(criterion, peer):
    assert choose_k(X, [4], criterion).scores == pytest.approx([peer(X, KMeans(4).fit(X).labels_)])
