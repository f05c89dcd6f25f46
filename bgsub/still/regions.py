"""Regions: superpixels, merged while neighbours look like parts of one thing."""

from collections.abc import Callable, Iterator

import numpy as np

from bgsub.cleanup.pieces import connected_pieces
from bgsub.still.border_model import BorderModel, shipped_model
from bgsub.still.features import lab_planes
from bgsub.still.picture import Picture, reduced
from bgsub.still.pixels import enlarged
from bgsub.still.region_graph import RegionGraph
from bgsub.still.settings import SegmentSettings
from bgsub.still.superpixels import superpixels

_WORKING_PIXELS = 160_000
_SUPERPIXELS = 900
_SMALLEST_SUPERPIXEL = 30
_SLIVER_DISCOUNT = 0.4  # a blurred edge is no region of its own
_PLAIN_STEP = 0.7  # least chance of a step between flat fields, which the networks take for stripes
_ROUND_SHARE = 0.25  # the weakest borders, as a share of the regions, that one round may remove


def regions_of(picture: Picture, settings: SegmentSettings) -> np.ndarray:
    """Connected regions as int32 numbers from 0. Hidden pixels form regions of their own."""
    full = picture.blurred(settings.blur).opaque()
    small = reduced(full, _WORKING_PIXELS)
    labels, graph = superpixel_graph(small)
    numbers = merged_numbers(graph, shipped_model(), settings.merge)
    regions = enlarged(numbers.astype(np.int32)[labels], small, full, settings.threads)
    # Enlarging leaves crumbs along the borders.
    crumb = 0 if small is full else 8 * full.size // small.size
    if picture.visible is not None:
        regions = np.where(picture.visible, regions, np.int32(-1))
        crumb = max(crumb, min(_SMALLEST_SUPERPIXEL, regions.size // 1000))
    return connected_pieces(regions, crumb)[0]


def superpixel_graph(bgr: np.ndarray) -> tuple[np.ndarray, RegionGraph]:
    """The superpixels that merging starts from, and their graph."""
    lab = lab_planes(bgr)
    pixels = lab[0].size
    wanted = min(_SUPERPIXELS, max(pixels // _SMALLEST_SUPERPIXEL, min(pixels, 64)))
    labels, count = superpixels(lab, wanted)
    return labels, RegionGraph.of(lab, labels, count)


def merged_numbers(graph: RegionGraph, model: BorderModel, limit: float) -> np.ndarray:
    """The region that each of the graph's ends in, once every border is likelier than `limit`."""
    numbers = np.arange(len(graph.regions))
    if graph.pairs.size:
        believed = graph.with_belief(model.first.chances(graph.features()))
        for _, renumbered in merge_rounds(believed, model.later.chances, limit, _PLAIN_STEP):
            numbers = renumbered[numbers]
    return numbers


def merge_rounds(
    graph: RegionGraph, judge: Callable[[np.ndarray], np.ndarray], limit: float, plain_step: float = 0.0
) -> Iterator[tuple[RegionGraph, np.ndarray]]:
    """Yield the graph before each round, and its regions' numbers after it.

    A round removes the weak borders that are the weakest of both their regions.
    `plain_step` is the least chance of a clear step between flat fields.
    """
    while graph.pairs.size:
        chances = judge(graph.features()) * np.where(graph.borders_slivers(), _SLIVER_DISCOUNT, 1)
        chances = np.maximum(chances, plain_step * graph.plain_steps())
        weak = np.argsort(chances, kind="stable")[: 1 + int(_ROUND_SHARE * len(graph.regions))]
        weak = weak[chances[weak] <= limit]
        if not len(weak):
            return
        ends, ranks = graph.pairs[:, weak], np.arange(len(weak))
        first_rank = np.full(len(graph.regions), len(weak))
        np.minimum.at(first_rank, ends.ravel(), np.tile(ranks, 2))
        merged, numbers = graph.merged(weak[(first_rank[ends] == ranks).all(axis=0)])
        yield graph, numbers
        graph = merged
