"""The files that one image can give. Its top level is light, since the command's help is made from it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from bgsub.still.settings import MATCH_THRESHOLD

if TYPE_CHECKING:
    from bgsub.still.result import Segmentation

CLASS_FIELD = "{class}"
# Stands for that field once names are filled in. No path can hold it, so no name is mistaken for it.
CLASS_MARK = "\0"
DEFAULT_OUTPUT = "{stem}.segments.png"

_EXACT = (".png", ".tif", ".tiff")
_PICTURE = (*_EXACT, ".webp", ".jpg", ".jpeg", ".bmp")
_NUMBERS = (*_EXACT, ".npy")


class Wish(NamedTuple):
    """Which class an output is for, and the threshold of a mask."""

    label: int | None = None
    threshold: float = MATCH_THRESHOLD


class Kind(NamedTuple):
    """One kind of output. In an image, a float of `white` is the brightest."""

    help: str
    suffixes: tuple[str, ...]
    make: Callable[["Segmentation", Wish], Any]
    white: float = 1.0
    for_each_class: bool = False


KINDS = {
    "output": Kind("Each class in its mean colour.", _PICTURE, lambda r, _: r.mean_colours()),
    "labels": Kind("The classes as the numbers 0 to k-1.", _NUMBERS, lambda r, _: r.labels),
    "palette": Kind(
        "The classes in colours that are easy to tell apart.", _PICTURE, lambda r, _: r.palette()
    ),
    "boundaries": Kind("The image with the classes' borders drawn.", _PICTURE, lambda r, _: r.boundaries()),
    "regions": Kind("The regions as 16-bit numbers from 0.", _NUMBERS, lambda r, _: r.regions),
    "region_boundaries": Kind(
        "The image with the regions' borders drawn.", _PICTURE, lambda r, _: r.boundaries(r.regions)
    ),
    "cutout": Kind(
        "One class with alpha.",
        (*_EXACT, ".webp"),
        lambda r, wish: r.cutout(wish.label or 0),
        for_each_class=True,
    ),
    "probabilities": Kind(
        "One class's probability or membership; all classes as .npy.",
        _NUMBERS,
        lambda r, wish: r.probabilities(wish.label),
        for_each_class=True,
    ),
    "distances": Kind(
        "Deviations from each pixel's class; 5 is white.", _NUMBERS, lambda r, _: r.distances(), white=5
    ),
    "costs": Kind("The unary costs, as .npy.", (".npy",), lambda r, _: r.costs()),
    "match": Kind("The probability of being one of the model's colours.", _NUMBERS, lambda r, _: r.match()),
    "mask": Kind(
        "The mask of where that is above --threshold.", _NUMBERS, lambda r, wish: r.mask(wish.threshold)
    ),
    "summary": Kind("Colours, shares and iterations, as .json.", (".json",), lambda r, _: r.summary()),
    "report": Kind("A picture of the fit; needs the report extra.", _PICTURE, lambda r, _: r.report()),
}
