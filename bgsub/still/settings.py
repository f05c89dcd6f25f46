"""The settings of still-image segmentation: each one's default, range and help."""

import dataclasses
import math
from collections.abc import Iterable

from bgsub.settings import Settings, setting
from bgsub.threads import MAX_THREADS

MAX_CLASSES = 255
MATCH_THRESHOLD = 0.5


@dataclasses.dataclass(frozen=True)
class FitSettings(Settings):
    """What decides the classes. A trained model keeps these."""

    k: int | str = setting("auto", "Number of colour classes.", low=1, high=MAX_CLASSES, choices=("auto",))
    method: str = setting(
        "gmm", "Gaussian mixture, k-means or fuzzy c-means.", choices=("gmm", "kmeans", "fcm")
    )
    space: str = setting(
        "lab", "Colour space. ab and hue ignore shading.", choices=("lab", "rgb", "ab", "hsv", "hue")
    )
    position: float = setting(0.0, "Weight of a pixel's place against its colour.", low=0, high=100)
    start: str = setting("k-means++", "How classes start; otsu gives two.", choices=("k-means++", "otsu"))
    covariance: str = setting(
        "full", "Shape of the mixture's classes.", choices=("full", "diag", "spherical", "tied")
    )
    covariance_floor: float = setting(1.0, "Added to each variance; lightness spans 100.", low=1e-6, high=1e4)
    fuzziness: float = setting(2.0, "The fuzzifier m of fcm.", low=1.001, high=10)
    criterion: str = setting(
        "auto",
        "How k=auto chooses.",
        choices=("auto", "bic", "aic", "elbow", "davies-bouldin", "silhouette"),
    )
    max_k: int = setting(12, "Most classes that k=auto tries.", low=2, high=64)
    min_share: float = setting(0.0, "Merge classes under this share of the picture.", low=0, high=1)
    restarts: int = setting(3, "Starts to try; the best is kept.", low=1, high=100)
    max_iter: int = setting(100, "Most iterations of a fit; 0 keeps the start.", low=0, high=10_000)
    random_state: int = setting(0, "Seed of the starts.", low=0, high=2**32 - 1)


@dataclasses.dataclass(frozen=True)
class SegmentSettings(FitSettings):
    """The keywords of `segment`, and the options of the same names."""

    blur: float = setting(0.0, "Sigma in pixels of a Gaussian filter applied first.", low=0, high=100)
    superpixels: int = setting(0, "Classify about this many superpixels, not pixels.", low=0, high=100_000)
    beta: float = setting(1.0, "Smoothness of the labels (ICM); 0 turns it off.", low=0, high=1000)
    data_weight: float = setting(1.0, "Weight of colour against smoothness.", low=0.001, high=1000)
    neighbours: int = setting(8, "Neighbours of a pixel in ICM.", choices=(4, 8))
    priors: str = setting("fitted", "Class priors: fitted, equal, or a list such as 3,1,1.")
    contrast: float = setting(
        math.inf, "Step in levels of 255 across which ICM smooths less; inf for none.", low=1
    )
    levels: int = setting(1, "Coarse-to-fine passes of ICM; more remove larger specks.", low=1, high=6)
    max_sweeps: int = setting(8, "Most sweeps of ICM in a pass.", low=1, high=1000)
    opening: int = setting(0, "Remove parts of a class thinner than this, in pixels.", low=0, high=99)
    closing: int = setting(0, "Fill gaps in a class thinner than this, in pixels.", low=0, high=99)
    median: int = setting(0, "Width in pixels of a median filter on the labels.", low=0, high=99)
    merge: float = setting(0.5, "How readily regions merge: 0 gives many, 1 gives one.", low=0, high=1)
    threads: int | None = setting(None, "Threads to use; all cores by default.", low=1, high=MAX_THREADS)

    def __post_init__(self) -> None:
        if not isinstance(self.priors, str) and isinstance(self.priors, Iterable):
            object.__setattr__(self, "priors", ",".join(map(str, self.priors)))
        super().__post_init__()
        if self.start == "otsu" and self.k not in (2, "auto"):
            raise ValueError(f"start='otsu' makes two classes, so k cannot be {self.k}")
        self.listed_priors()

    def listed_priors(self) -> list[float] | None:
        """The numbers in `priors`, if it is a list."""
        if self.priors in ("fitted", "equal"):
            return None
        try:
            numbers = [float(word) for word in self.priors.replace(",", " ").split()]
        except ValueError:
            numbers = []
        if not numbers or not all(0 < number < math.inf for number in numbers):
            raise ValueError(f"priors must be 'fitted', 'equal' or positive numbers, not {self.priors!r}")
        return numbers
