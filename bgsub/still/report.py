"""One picture of how an image was segmented. It needs matplotlib, the `report` extra."""

import importlib.util
from typing import TYPE_CHECKING

import cv2
import numpy as np

from bgsub.errors import Error
from bgsub.still.features import AXES, features_of
from bgsub.still.picture import reduced
from bgsub.still.render import distinct_colours, painted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from bgsub.still.result import Segmentation

_PANEL_PIXELS = 400_000
_DOTS = 4000
_OBJECTIVES = {"gmm": "mean log-likelihood", "kmeans": "inertia", "fcm": "fuzzy objective"}
_SCORES = {"auto": "share of the variance unexplained", "elbow": "inertia", "bic": "BIC", "aic": "AIC"}


def require_matplotlib() -> None:
    """Raise Error, with the remedy, where matplotlib is not installed."""
    if importlib.util.find_spec("matplotlib") is None:
        raise Error("the report needs matplotlib: pip install 'bgsub[report]'")


def report_of(result: "Segmentation") -> np.ndarray:
    """The input, the labels before and after ICM, the curves, and the classes in colour space, as BGR."""
    require_matplotlib()
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    figure = Figure(figsize=(15, 8), layout="constrained")
    panels = figure.subplot_mosaic("aaaabbbbcccc;dddeeefffggg")
    colours = distinct_colours(result.k)
    _show(panels["a"], result.picture.opaque(), "Input")
    _show(panels["b"], painted(result.raw_labels, colours), f"{result.k} classes before ICM")
    _show(panels["c"], painted(result.labels, colours), "After ICM")
    _line(panels["d"], result.history, "Convergence", "iteration", _OBJECTIVES[result.settings.method])
    _line(panels["e"], result.energies if result.sweeps else [], "ICM", "sweep", "energy")
    _k_curve(panels["f"], result)
    _colour_space(panels["g"], result, colours[:, ::-1] / 255)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return cv2.cvtColor(np.asarray(canvas.buffer_rgba()), cv2.COLOR_RGBA2BGR)


def _show(axes: "Axes", bgr: np.ndarray, title: str) -> None:
    axes.imshow(reduced(bgr, _PANEL_PIXELS)[..., ::-1])
    axes.set_title(title)
    axes.set_axis_off()


def _line(axes: "Axes", values: list[float], title: str, x: str, y: str, first: int = 0) -> None:
    if not values:
        axes.text(0.5, 0.5, f"{title}: not run", ha="center")
        axes.set_axis_off()
        return
    axes.plot(range(first, first + len(values)), values, marker=".")
    axes.set(title=title, xlabel=x, ylabel=y)
    axes.locator_params(axis="x", integer=True)
    axes.ticklabel_format(axis="y", useOffset=False, scilimits=(-4, 8))


def _k_curve(axes: "Axes", result: "Segmentation") -> None:
    curve = result.k_curve
    score = "" if curve is None else _SCORES.get(curve.criterion, curve.criterion)
    _line(axes, [] if curve is None else curve.scores, "Choice of K", "K", score, first=1)
    if curve is not None:
        axes.axvline(curve.best, color="grey", linestyle="--")


def _colour_space(axes: "Axes", result: "Segmentation", inks: np.ndarray) -> None:
    """Some pixels, and each class's contours at one and two deviations, on the two axes that vary most."""
    picture, names = result.picture, AXES[result.settings.space]
    places = np.arange(result.labels.size) if picture.visible is None else np.flatnonzero(picture.visible)
    pixels = picture.bgr.reshape(-1, 3)[places[:: len(places) // _DOTS | 1]]
    features = features_of(picture.colours(pixels.astype(np.float32)), result.settings.space)
    shown = np.sort(np.argsort(features.var(axis=0))[-2:])
    axes.scatter(features[:, shown[0]], features[:, shown[1]], c=pixels[:, ::-1] / 255, s=4, linewidths=0)
    turns = np.linspace(0, 2 * np.pi, 60)
    circle = np.array([np.cos(turns), np.sin(turns)])
    _, means, covariances = result.model.gaussians
    for mean, covariance, ink in zip(means, covariances, inks, strict=True):
        contour = np.linalg.cholesky(covariance[np.ix_(shown, shown)]) @ circle
        for deviations, width in ((1, 2), (2, 1)):
            axes.plot(*(mean[shown, None] + deviations * contour), color=ink, linewidth=width)
    axes.set(title="Classes in colour space", xlabel=names[shown[0]], ylabel=names[shown[1]])
