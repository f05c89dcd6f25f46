"""The F-measure of the masks: by sequence, at another size and rate, and with each stage taken out.

Run `python scripts/benchmarks/accuracy.py [DATA] [--only PART...] [--plot FILE.png]`.
"""

import argparse
import functools
import statistics
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import cv2
import numpy as np
from model import race
from pipeline import DATA, table

import bgsub
from bgsub.evaluation.masks import MaskScores, Sequence, find_sequences
from bgsub.video.model import blobs, burial, features, learning, lighting, plain, stillness

# Mean F and million pixels a second on one thread, as published with the labelled sequences.
PEERS = {
    "MOG2": (0.525, 44),
    "MOG2, cleaned": (0.569, 41),
    "KNN, cleaned": (0.622, 30),
    "GSOC": (0.654, 15),
    "SuBSENSE": (0.708, 2.3),
    "PAWCS": (0.747, 1.0),
}


class Decoded(Sequence):
    """A sequence that is read once, and played at every `step`th frame."""

    step = 1

    @functools.cached_property
    def items(self) -> list[Any]:
        return list(super().__iter__())

    def __iter__(self) -> Iterator[Any]:
        return iter(self.items[:: self.step])


def sequences(data: Path) -> Iterator[Decoded]:
    return (Decoded(found.folder, found.name) for found in find_sequences(data / "labelled"))


def plainly(sequence: Decoded, **settings: Any) -> MaskScores:
    return sequence.score(bgsub.Subtractor(**settings).apply)


def enlarged(sequence: Decoded) -> MaskScores:
    """The mask is read at the centre of each pixel of the truth."""
    subtractor = bgsub.Subtractor()
    return sequence.score(lambda frame: subtractor.apply(cv2.resize(frame, None, fx=3, fy=3))[1::3, 1::3])


def sparse(sequence: Decoded) -> MaskScores:
    with mock.patch.object(sequence, "step", 3):
        return plainly(sequence, fps=10)


def in_grey(sequence: Decoded) -> MaskScores:
    subtractor = bgsub.Subtractor()
    return sequence.score(lambda frame: subtractor.apply(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)))


def by_sequence(data: Path) -> None:
    rows = {
        sequence.name: [
            *plainly(sequence)[2:],
            *(variant(sequence).f_measure for variant in (enlarged, sparse, in_grey)),
            sequence.score(cv2.createBackgroundSubtractorMOG2().apply).f_measure,
        ]
        for sequence in sequences(data)
    }
    rows["mean"] = np.mean(list(rows.values()), axis=0)
    head = ["sequence", "precision", "recall", "F", "enlarged 3x", "every third frame", "in grey", "MOG2"]
    table(head, ([name, *(f"{value:.3f}" for value in values)] for name, values in rows.items()))


def replacing(module: Any, name: str, stand_in: Callable[..., Any]) -> Callable[[Decoded], MaskScores]:
    """Score with `stand_in(function, *arguments)` in the place of a stage."""

    def score(sequence: Decoded) -> MaskScores:
        with mock.patch.object(module, name, functools.partial(stand_in, getattr(module, name))):
            return plainly(sequence)

    return score


def without_gradients(extract: Any, rows: np.ndarray, planes: np.ndarray, *band: int) -> None:
    extract(rows, planes, *band)
    planes[features.ACROSS :] = features.FLAT


def unsteered(learn: Any, state: Any, scratch: Any, *arguments: Any) -> None:
    learn(state, scratch._replace(guarded=np.zeros_like(scratch.guarded)), *arguments)


def all_sure(grade: Any, runs: np.ndarray, sums: np.ndarray, *arguments: Any) -> None:
    sums[:, blobs.OUTLINE] = 1e9
    grade(runs, sums, *arguments)


ABLATIONS: dict[str, Callable[[Decoded], MaskScores]] = {
    "nothing": plainly,
    "the mask's steering of learning": replacing(learning, "learn", unsteered),
    "gradient features": replacing(features, "extract", without_gradients),
    "local gain and the noise factor": replacing(lighting, "follow", lambda *_: lighting.Conditions()),
    "grades by outline": replacing(blobs, "grade", all_sure),
    "the ghost test": replacing(stillness, "dismiss_ghosts", lambda _, *a: np.zeros(len(a[2]), bool)),
    "shifted objects": replacing(burial, "bury", lambda *_: None),
    "plain objects": replacing(plain, "add_plain_objects", lambda *_: None),
    "stabilising": functools.partial(plainly, stabilize=False),
    "ICM": functools.partial(plainly, beta=0),
    "hole filling": functools.partial(plainly, fill_holes=False),
}


def ablation(data: Path) -> None:
    scores = [[variant(sequence) for variant in ABLATIONS.values()] for sequence in sequences(data)]

    def row(name: str, own: tuple[MaskScores, ...]) -> list[str]:
        loss, where = max((a[0].f_measure - b.f_measure, b.name) for a, b in zip(scores, own, strict=True))
        worst = f"{where}, {loss:.3f}" if loss >= 0.0005 else ""
        return [name, f"{statistics.mean(score.f_measure for score in own):.3f}", worst]

    table(["without", "mean F", "largest loss"], map(row, ABLATIONS, zip(*scores, strict=True)))


def plot(data: Path, path: Path) -> None:
    """Our point is measured here, on each sequence's last frames. The peers' are the published ones."""
    from matplotlib.figure import Figure

    measured = [
        (plainly(sequence).f_measure, *race([frame for _, frame, _ in sequence][-400:]))
        for sequence in sequences(data)
    ]
    f_measure, ours, mog2 = np.mean(measured, axis=0)
    points = {name: (speed / PEERS["MOG2"][1], score) for name, (score, speed) in PEERS.items()}
    figure = Figure((6.4, 3.6), 130, layout="constrained")
    axes = figure.subplots()
    for name, point in {**points, "bgsub": (mog2 / ours, f_measure)}.items():
        axes.plot(*point, "o", color="tab:green" if name == "bgsub" else "tab:gray", markersize=8)
        axes.annotate(name, point, (8, -3), textcoords="offset points")
    axes.set(xscale="log", xlim=(0.015, 6), ylim=(0.5, 0.9), ylabel="mean F-measure")
    axes.set_xlabel("speed against MOG2, at about 320x240 on one thread")
    axes.set_xticks(ticks := [0.03, 0.1, 0.3, 1, 3], [f"{tick:g}x" for tick in ticks])
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path)
    print(f"{path}: F {f_measure:.3f} at {mog2 / ours:.1f} times MOG2's speed")


PARTS = {"sequences": by_sequence, "ablation": ablation}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=DATA)
    parser.add_argument("--only", nargs="*", choices=PARTS, default=list(PARTS))
    parser.add_argument("--plot", type=Path, metavar="FILE.png")
    options = parser.parse_args()
    for part in options.only:
        PARTS[part](options.data)
    if options.plot:
        plot(options.data, options.plot)


if __name__ == "__main__":
    main()
