"""The tuned update of the per-pixel mixtures, against plain NumPy and against a known mixture."""

import numba
import numpy as np
import pytest

from bgsub.lanes import LANES, load
from bgsub.video.model import mixture
from bgsub.video.model.features import FEATURES

MODES = 3
FLOORS = np.array([mixture.LUMA_FLOOR, mixture.CHROMA_FLOOR, mixture.GRADIENT_FLOOR])


@numba.njit
def step(tile, samples, rates):
    sample = (
        load(samples, (0, 0)),
        load(samples, (1, 0)),
        load(samples, (2, 0)),
        load(samples, (3, 0)),
        load(samples, (4, 0)),
    )
    mixture.em_step(tile, sample, load(rates, (0,)), 1.0)


def squared_lengths(residuals):
    blue, green, red, across, down = residuals.T
    grey = (blue + 2 * green + red) / 4
    return np.stack([grey**2, (blue - grey) ** 2 + (red - grey) ** 2, across**2 + down**2], axis=1)


def plain_step(modes, sample, rate):
    """One pixel's `(mode, field)` table after a sample, and whether two modes were nearly as likely."""
    modes = modes.astype(float)
    means, variances, weights = modes[:, :FEATURES], modes[:, FEATURES:-1], modes[:, -1]
    squares = squared_lengths(sample - means)
    distances = (squares / (variances + FLOORS)).sum(axis=1)
    costs = distances + np.log((variances + FLOORS).prod(axis=1) / weights.clip(1e-30) ** 2)
    costs[(weights == 0) | (distances >= mixture.MATCH_DISTANCE) | (rate == 1)] = np.inf
    best = costs.argmin()
    weights *= 1 - rate
    if np.isfinite(costs[best]):
        weights[best] += rate
        share = rate / weights[best]
        means[best] += share * (sample - means[best])
        variances[best] = (1 - share) * (variances[best] + share * squares[best])
    elif rate:
        variances[0] += (variances[0] + 2) * rate * mixture.WIDENING
        modes[-1] = *sample, *[mixture.NEW_VARIANCE] * 3, rate
    weights[weights < mixture.PRUNED_WEIGHT * rate] = 0
    return modes[np.argsort(-weights, kind="stable")], np.sum(costs < costs[best] + 0.15) > 1


def draw(rng, centres, shares, deviation):
    """A sample for each lane from one mixture."""
    chosen = centres[rng.choice(len(centres), LANES, p=shares)]
    return np.ascontiguousarray(rng.normal(chosen, deviation).T, np.float32)


def test_the_kernel_is_the_plain_update():
    rng, tile = np.random.default_rng(0), np.zeros((MODES, mixture.FIELDS, LANES), np.float32)
    centres, compared = rng.uniform(0, 120, (5, FEATURES)), 0
    for index in range(300):
        samples = draw(rng, centres, [0.5, 0.3, 0.1, 0.05, 0.05], 4)
        rates = (
            rng.choice([0, 0.01, 0.1, 0.3, 1], LANES, p=[0.1, 0.3, 0.4, 0.19, 0.01])
            if index
            else np.ones(LANES)
        )
        expected = [plain_step(tile[..., lane], samples[:, lane], rates[lane]) for lane in range(LANES)]
        step(tile.ravel(), samples, rates.astype(np.float32))
        for lane, (modes, close_call) in enumerate(expected):
            # The kernel's logarithm is rough, so it may settle a close call either way.
            if not close_call:
                alive, compared = modes[:, -1] > 0, compared + 1
                assert tile[:, -1, lane] == pytest.approx(modes[:, -1], abs=1e-5)
                assert tile[alive, :, lane] == pytest.approx(modes[alive], rel=1e-3, abs=1e-2)
    assert compared > 4500


def test_online_em_recovers_a_known_mixture():
    rng, tile = np.random.default_rng(0), np.zeros((MODES, mixture.FIELDS, LANES), np.float32)
    centres = np.array([[60, 80, 100, 0, 5], [180, 150, 40, -20, 0]])
    for index in range(4000):
        step(tile.ravel(), draw(rng, centres, [0.7, 0.3], 4), np.full(LANES, 1 / (index + 1), np.float32))
    learned = np.median(tile, axis=2)
    assert learned[:2, :FEATURES] == pytest.approx(centres, abs=0.2)
    assert learned[:, -1] == pytest.approx([0.7, 0.3, 0], abs=0.02)
    # What independent noise of that deviation comes to in luma, chroma and gradient.
    assert learned[:2, FEATURES:-1] == pytest.approx(np.tile([6, 28, 32], (2, 1)), rel=0.1)
