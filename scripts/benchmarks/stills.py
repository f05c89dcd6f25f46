"""Stills and the clustering core, beside scikit-learn, scikit-fuzzy, OpenCV and scikit-image.

    python scripts/benchmarks/stills.py [DATA] [--parts small large ...]

The peers take minutes on the large photos.
"""

import argparse
import copy
import itertools
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from pipeline import DATA, table

import bgsub
from bgsub.evaluation.regions import labelled_stills, score_regions
from bgsub.still.outputs import KINDS, Wish
from bgsub.still.settings import SegmentSettings

K = 5
FLOOR = SegmentSettings.covariance_floor
COMPARED = ["ms", "peer's ms", "speed", "cost against the peer's"]
PEERS = {"gmm": "scikit-learn", "fcm": "scikit-fuzzy", "kmeans": "cv2.kmeans"}
COPY = "import cv2; cv2.imwrite('0.png', cv2.imread('0.jpg'))"
# A child's peak memory starts at its parent's, so a small process stands between.
LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def timed(work: Callable[..., Any], *arguments: Any, repeats: int = 1, **keywords: Any) -> tuple[float, Any]:
    """The median of the seconds that the calls took, and the last result."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = work(*arguments, **keywords)
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds), result


def titled_table(title: str, header: list[str], rows: Iterable[list[str]]) -> None:
    print(f"{title}\n")
    table(header, rows)


def compared(own: float, peer: float, excess: float) -> list[str]:
    return [f"{own * 1e3:.1f}", f"{peer * 1e3:,.0f}", f"{peer / own:,.1f}x", f"{excess:+.2%}"]


def photos(data: Path, count: int) -> list[np.ndarray]:
    return [image for _, image, _ in itertools.islice(labelled_stills(data / "stills"), count)]


def resized(photo: np.ndarray, megapixels: float) -> np.ndarray:
    """The photo at another size. A larger one gets noise, so that it has a real photo's many colours."""
    scale = (megapixels * 1e6 / photo[..., 0].size) ** 0.5
    image = cv2.resize(
        photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC if scale > 1 else cv2.INTER_AREA
    )
    if scale <= 1:
        return image
    cv2.setRNGSeed(0)
    return cv2.add(image, cv2.randn(np.empty(image.shape, np.int8), (0, 0, 0), (2, 2, 2)), dtype=cv2.CV_8U)


def busy(images: list[np.ndarray], megapixels: float) -> np.ndarray:
    """Photos side by side, so that a large picture has detail down to each pixel."""
    count = math.ceil((megapixels * 1e6 / images[0][..., 0].size) ** 0.5)
    tiles = itertools.cycle(image for image in images if image.shape == images[0].shape)
    return resized(
        np.vstack([np.hstack([next(tiles) for _ in range(count)]) for _ in range(count)]), megapixels
    )


def night(image: np.ndarray) -> np.ndarray:
    cv2.setRNGSeed(0)
    noise = cv2.randn(np.empty(image.shape, np.int8), (0, 0, 0), (10, 10, 10))
    return cv2.add(image // 3, noise, dtype=cv2.CV_8U)


def lab_of(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image.astype(np.float32) / 255, cv2.COLOR_BGR2Lab).reshape(-1, 3)


def by_peer(method: str, image: np.ndarray) -> Any:
    """Convert, fit and label. Returns the fitted mixture, or the centres."""
    pixels = lab_of(image)
    if method == "gmm":
        from sklearn.mixture import GaussianMixture

        mixture = GaussianMixture(K, reg_covar=FLOOR, random_state=0)
        mixture.fit_predict(pixels)
        return mixture
    if method == "fcm":
        from skfuzzy import cmeans

        centres, memberships, *_ = cmeans(
            pixels.T, K, 2.0, error=0.005 * (len(pixels) / 154_401) ** 0.5, maxiter=100, seed=0
        )
        memberships.argmax(axis=0)
        return centres
    cv2.setRNGSeed(0)
    until = cv2.TERM_CRITERIA_EPS | cv2.TERM_CRITERIA_MAX_ITER, 100, 0.2
    return cv2.kmeans(pixels, K, None, until, 1, cv2.KMEANS_PP_CENTERS)[2]


def squared_distances(pixels: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return np.array([np.square(pixels - np.float32(centre)).sum(axis=1) for centre in centres])


def fuzzy_objective(pixels: np.ndarray, centres: np.ndarray) -> float:
    return float((1 / (1 / (squared_distances(pixels, centres) + 1e-12)).sum(axis=0)).sum(dtype=float))


def costs(method: str, image: np.ndarray, ours: Any, theirs: Any) -> tuple[float, float]:
    """Our cost over all pixels and the peer's, in plain NumPy and SciPy. Lower is better."""
    pixels, gaussians = lab_of(image), ours.model.gaussians
    if method == "fcm":
        return fuzzy_objective(pixels, gaussians.means), fuzzy_objective(pixels, theirs)
    if method == "kmeans":
        own = np.square(pixels - gaussians.means[ours.labels.ravel()]).sum()
        return own, squared_distances(pixels, theirs).min(axis=0).sum(dtype=float)
    from scipy.stats import multivariate_normal

    def cost(*parameters: np.ndarray) -> float:
        parts = [
            np.log(w) + multivariate_normal(m, c).logpdf(pixels) for w, m, c in zip(*parameters, strict=True)
        ]
        return -float(np.logaddexp.reduce(parts).mean())

    return cost(*gaussians), cost(theirs.weights_, theirs.means_, theirs.covariances_)


def against_peers(images: list[np.ndarray], methods: list[str]) -> None:
    def row(method: str) -> list[str]:
        by_peer(method, images[0][:50, :50])
        figures = []
        for image in images:
            own_seconds, ours = timed(bgsub.segment, image, K, method=method, beta=0, repeats=5)
            peer_seconds, theirs = timed(by_peer, method, image)
            own_cost, peer_cost = costs(method, image, ours, theirs)
            figures.append((own_seconds, peer_seconds, (own_cost - peer_cost) / abs(peer_cost)))
        return [method, PEERS[method], *compared(*np.mean(figures, axis=0))]

    title = f"K={K}, beta=0, the mean of {len(images)} at {images[0].size / 3e6:.2f} megapixels"
    titled_table(title, ["method", "peer", *COMPARED], map(row, methods))


def estimators() -> None:
    from skfuzzy import cmeans
    from sklearn.cluster import KMeans
    from sklearn.mixture import GaussianMixture

    contests = {
        "GaussianMixture": (GaussianMixture(K, random_state=0).fit, lambda fit, X: -fit.score(X)),
        "KMeans": (KMeans(K, n_init=1, random_state=0).fit, lambda fit, X: fit.inertia_),
        "FuzzyCMeans": (
            lambda X: cmeans(X.T, K, 2.0, error=0.005, maxiter=100, seed=0)[0],
            lambda fit, X: fuzzy_objective(X, getattr(fit, "cluster_centers_", fit)),
        ),
    }

    def contest(name: str, spread: float, seed: int) -> tuple[float, float, float]:
        rng = np.random.default_rng(seed)
        X = rng.normal(0, spread, (K, 8))[rng.integers(K, size=200_000)] + rng.normal(size=(200_000, 8))
        peer_fit, cost = contests[name]
        own, ours = timed(getattr(bgsub, name)(K).fit, X, repeats=5)
        peer, theirs = timed(peer_fit, X)
        return own, peer, cost(ours, X) / cost(theirs, X) - 1

    rows = (
        [name, clusters, *compared(*np.median([contest(name, spread, seed) for seed in range(3)], axis=0))]
        for name in contests
        for clusters, spread in (("apart", 5), ("overlapping", 1))
    )
    titled_table(
        f"200,000 x 8, K={K}, the median of three arrays", ["estimator", "clusters", *COMPARED], rows
    )


def regions(data: Path) -> None:
    from skimage.segmentation import felzenszwalb

    finders = {
        "bgsub.segment(image).regions": lambda image: bgsub.segment(image).regions,
        "Felzenszwalb": lambda image: felzenszwalb(image[..., ::-1], scale=400, sigma=0.8, min_size=600),
    }
    stills, figures = list(labelled_stills(data / "stills")), {name: [] for name in finders}
    for find in finders.values():
        find(stills[0][1])
    for (_, image, truths), (name, find) in itertools.product(stills, finders.items()):
        seconds, found = timed(find, image)
        figures[name].append((seconds * 1e3, *score_regions(found, truths)[1:]))
    formats = ".0f", ".1f", ".3f", ".3f", ".2f"
    rows = ([name, *map(format, np.mean(each, axis=0), formats)] for name, each in figures.items())
    titled_table(
        f"Regions of {len(stills)} photos",
        ["method", "ms", "regions", "covering", "Rand index", "variation"],
        rows,
    )
    print("\nOur weights were fitted to BSDS500 photos. `train_regions.py --folds 5` scores unseen ones.")


def sweep(sources: list[np.ndarray]) -> None:
    """Every setting and output, from a thumbnail to 24 megapixels."""
    sizes = 0.01, 0.15, 2.4, 24
    images = [busy(sources, size) for size in sizes]
    cases: list[dict[str, Any]] = [
        {},
        *({"k": k} for k in (2, 5, 32)),
        *({"method": method} for method in ("kmeans", "fcm")),
        *({"space": space} for space in ("rgb", "ab", "hsv", "hue")),
        *({"criterion": criterion} for criterion in ("bic", "silhouette")),
        *({"beta": 0}, {"start": "otsu"}, {"position": 0.5}, {"superpixels": 1000}, {"blur": 2}),
        *({"contrast": 20}, {"levels": 3}, {"opening": 5}, {"closing": 41}, {"median": 5}),
    ]
    forms = {
        "dark and noisy": night,
        "grey": lambda image: image[..., 1].copy(),
        "16-bit": lambda image: image * np.uint16(256),
        "float": lambda image: image / np.float32(255),
        "alpha": lambda image: np.dstack([image, np.tri(*image.shape[:2], dtype=np.uint8) * 255]),
    }

    def row(
        name: str, work: Callable[[Any], Any], make: Callable[[np.ndarray], Any] = np.asarray
    ) -> list[str]:
        work(make(resized(images[1], 0.6)))  # compiles what large pictures need too
        return [name, *(f"{timed(work, make(image))[0] * 1e3:,.0f}" for image in images)]

    def rows() -> Iterator[list[str]]:
        yield row("(one copy of the pixels)", np.copy)
        for case in cases:
            name = ", ".join(f"`{key}={value!r}`" for key, value in case.items()) or "defaults"
            yield row(name, lambda image, case=case: bgsub.segment(image, **case))
        for name, make in forms.items():
            yield row(name, bgsub.segment, make)
        results = {image.shape: bgsub.segment(image) for image in images}

        def fresh_result(image: np.ndarray) -> bgsub.Segmentation:
            return copy.copy(results.get(image.shape) or bgsub.segment(image))

        for name, kind in KINDS.items():
            yield row(f"then `{name}`", lambda result, kind=kind: kind.make(result, Wish(0)), fresh_result)

    titled_table("Milliseconds, by megapixels", ["case", *map(str, sizes)], rows())


def command(sources: list[np.ndarray]) -> None:
    """The whole command in a process of its own. The peak needs the `resource` module."""

    def row(case: str, images: list[np.ndarray], *arguments: str, cold: bool = False) -> list[str]:
        with tempfile.TemporaryDirectory() as folder:
            for number, image in enumerate(images):
                cv2.imwrite(f"{folder}/{number}.jpg", image)
            environment = os.environ | ({"NUMBA_CACHE_DIR": folder} if cold else {})
            printed = subprocess.check_output(
                [sys.executable, "-c", LAUNCHER, sys.executable, *arguments], cwd=folder, env=environment
            )
        seconds, peak = map(float, printed.split())
        megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
        return [case, f"{seconds:.1f}", f"{megabytes:,.0f}"]

    small, large = sources[:1], [busy(sources, 24)]
    segment = "-m", "bgsub", "segment", "-q", "."
    row("fills the usual cache", [busy(sources, 1)], *segment, "-o", "./", "--regions", "./")
    rows = [
        row("first run, which compiles", small, *segment, cold=True),
        row("first run with `--regions`", small, *segment, "--regions", "./", cold=True),
        row("0.15 megapixels", small, *segment),
        row(f"{len(sources)} such photos", sources, *segment),
        row("24 megapixels, mean colours", large, *segment),
        row("24 megapixels, `--labels`", large, *segment, "--labels", "./"),
        row("24 megapixels, `--regions`", large, *segment, "--regions", "./"),
        row("(OpenCV copies that JPEG to a PNG)", large, "-c", COPY),
    ]
    titled_table("bgsub segment", ["case", "seconds", "peak MB"], rows)


def main() -> None:
    parts: dict[str, Callable[[], None]] = {
        "command": lambda: command(photos(arguments.data, 50)),
        "small": lambda: against_peers(photos(arguments.data, 10), arguments.methods),
        "large": lambda: against_peers(
            [resized(p, 6) for p in photos(arguments.data, arguments.large)], arguments.methods
        ),
        "estimators": estimators,
        "regions": lambda: regions(arguments.data),
        "sweep": lambda: sweep(photos(arguments.data, 50)),
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", nargs="?", type=Path, default=DATA)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--methods", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--large", type=int, default=1, help="how many large photos")
    arguments = parser.parse_args()
    for part in arguments.parts:
        parts[part]()


if __name__ == "__main__":
    main()
