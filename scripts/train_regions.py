"""Fit the border model behind `regions` to labelled photos and to drawn shapes.

python scripts/train_regions.py FOLDER              replaces the weights that the package ships
python scripts/train_regions.py FOLDER --folds 5    scores each photo with weights that never saw it
"""

import argparse
from collections.abc import Callable, Iterator
from typing import NamedTuple

import cv2
import numpy as np
from make_shapes import random_shapes

from bgsub.evaluation.regions import labelled_stills, score_regions
from bgsub.still.border_model import BorderModel, Network
from bgsub.still.region_graph import RegionGraph
from bgsub.still.regions import merge_rounds, merged_numbers, superpixel_graph
from bgsub.still.settings import SegmentSettings

HIDDEN = 32
STEPS = 3000
BATCH = 256
DECAY = 1e-3
SHAPE_PICTURES = 150
SHAPE_WEIGHT = 0.4  # of a drawn picture against a photo


class Example(NamedTuple):
    """A picture's graph and, for each truth, the pixels that each region shares with each true region."""

    graph: RegionGraph
    overlaps: list[np.ndarray]
    weight: float

    def parted(self) -> np.ndarray:
        """For each border, the share of the truths in which its two sides mostly lie in different regions."""
        homes = np.array([overlap.argmax(axis=1) for overlap in self.overlaps])
        return np.mean(homes[:, self.graph.pairs[0]] != homes[:, self.graph.pairs[1]], axis=0)


def example_of(image: np.ndarray, truths: list[np.ndarray], weight: float = 1) -> Example:
    labels, graph = superpixel_graph(image)
    sizes = [(len(graph.regions), int(truth.max()) + 1) for truth in truths]
    overlaps = [
        np.bincount((labels * size[1] + truth).ravel(), minlength=size[0] * size[1]).reshape(size)
        for truth, size in zip(truths, sizes, strict=True)
    ]
    return Example(graph, overlaps, weight)


def variants(image: np.ndarray, truths: list[np.ndarray], rng: np.random.Generator) -> Iterator[Example]:
    """The photo, a mirrored and smaller one, and a grey, noisy or tiny one."""
    yield example_of(image, truths)
    for scale, spoilt in ((rng.uniform(0.7, 0.95), False), (rng.uniform(0.3, 1), True)):
        other = cv2.resize(image[:, ::-1], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        if spoilt and rng.random() < 0.4:
            other = cv2.cvtColor(cv2.cvtColor(other, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
        elif spoilt:
            other = (other + rng.normal(0, rng.uniform(0, 8), other.shape)).clip(0, 255).astype(np.uint8)
        size = other.shape[1::-1]
        yield example_of(
            other, [cv2.resize(t[:, ::-1], size, interpolation=cv2.INTER_NEAREST_EXACT) for t in truths]
        )


def fitted(cases: list[tuple[np.ndarray, ...]], rng: np.random.Generator) -> Network:
    """Adam on the cross-entropy. A case holds features, targets and weights."""
    features, targets, weights = (np.concatenate(column) for column in zip(*cases, strict=True))
    mean, deviation = features.mean(axis=0, dtype=float), features.std(axis=0, dtype=float) + 1e-6
    inner = rng.normal(0, len(mean) ** -0.5, (len(mean), HIDDEN))
    network = Network(inner, np.zeros(HIDDEN), rng.normal(0, HIDDEN**-0.5, HIDDEN), np.zeros(1))
    firsts, seconds = ([np.zeros_like(array) for array in network] for _ in range(2))
    chances = weights.astype(float) / weights.sum(dtype=float)
    for step, batch in enumerate(rng.choice(len(features), (STEPS, BATCH), p=chances)):
        x = (features[batch] - mean) / deviation
        hidden, errors = network.hidden(x), (network.chances(x) - targets[batch]) / BATCH
        back = errors[:, None] * network.outer * (hidden > 0)
        slopes = (
            x.T @ back + DECAY * network.inner,
            back.sum(0),
            errors @ hidden + DECAY * network.outer,
            errors.sum(),
        )
        for array, first, second, slope in zip(network, firsts, seconds, slopes, strict=True):
            first += 0.1 * (slope - first)
            second += 0.01 * (slope**2 - second)
            array -= 0.01 * (1 - step / STEPS) * first / (np.sqrt(second / (1 - 0.99 ** (step + 1))) + 1e-8)
    inner = network.inner / deviation[:, None]
    network = network._replace(inner=inner, inner_bias=network.inner_bias - mean @ inner)
    return Network(*(array.astype(np.float32) for array in network))


def merging_cases(
    example: Example, judge: Callable[[np.ndarray], np.ndarray], rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, ...]]:
    """A sample of the borders that `judge` meets as it merges. Mistakes on large regions weigh more."""
    for graph, numbers in merge_rounds(example.graph, judge, limit=0.85):
        example = example._replace(graph=graph)
        weights = np.sqrt(graph.areas[graph.pairs].min(axis=0) / graph.areas.sum())
        weights *= np.minimum(graph.borders[:, 0] / 10, 1)
        kept = rng.random(len(weights)) < weights / 0.2
        yield graph.features()[kept], example.parted()[kept], example.weight * np.maximum(weights[kept], 0.2)
        order = np.argsort(numbers, kind="stable")
        starts = np.flatnonzero(np.diff(numbers[order], prepend=-1))
        example = example._replace(
            overlaps=[np.add.reduceat(each[order], starts) for each in example.overlaps]
        )


def trained(examples: list[Example], rng: np.random.Generator) -> BorderModel:
    """The later network learns twice: on the merges of a simple rule, and then on its own as well."""
    first = fitted(
        [(e.graph.features(), e.parted(), e.weight * e.graph.borders[:, 0]) for e in examples], rng
    )
    examples = [e._replace(graph=e.graph.with_belief(first.chances(e.graph.features()))) for e in examples]
    belief = examples[0].graph.borders.shape[1] - 2
    cases: list[tuple[np.ndarray, ...]] = []

    def simple_rule(features: np.ndarray) -> np.ndarray:
        return 0.6 * features[:, belief] + 0.3 * features[:, belief + 1]

    cases += [case for example in examples[::2] for case in merging_cases(example, simple_rule, rng)]
    later = fitted(cases, rng)
    cases += [case for example in examples[1::2] for case in merging_cases(example, later.chances, rng)]
    return BorderModel(first, fitted(cases, rng))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder")
    parser.add_argument("--folds", type=int)
    arguments = parser.parse_args()
    rng = np.random.default_rng(0)
    stills = list(labelled_stills(arguments.folder))
    photos = [list(variants(image, truths, rng)) for _, image, truths in stills]
    drawn = (random_shapes(rng) for _ in range(SHAPE_PICTURES))
    shapes = [example_of(image, [truth], SHAPE_WEIGHT) for image, truth in drawn]
    if not arguments.folds:
        trained([example for photo in photos for example in photo] + shapes, rng).save()
        return
    scores = []
    for fold in range(arguments.folds):
        seen = [example for n, photo in enumerate(photos) if n % arguments.folds != fold for example in photo]
        model = trained(seen + shapes, rng)
        for _, image, truths in stills[fold :: arguments.folds]:
            labels, graph = superpixel_graph(image)
            scores.append(
                score_regions(merged_numbers(graph, model, SegmentSettings.merge)[labels], truths)[1:]
            )
    print(
        "regions {:.1f}, covering {:.3f}, Rand index {:.3f}, variation {:.2f}".format(
            *np.mean(scores, axis=0)
        )
    )


if __name__ == "__main__":
    main()
