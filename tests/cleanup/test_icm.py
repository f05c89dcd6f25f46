"""ICM lowers the energy that it states, down to a local minimum."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bgsub.cleanup.icm import energy, icm, potts_penalties


def problem(seed, shape, k, guided, beta=1.0):
    rng = np.random.default_rng(seed)
    index, costs = rng.integers(50, size=shape, dtype=np.int32), rng.uniform(0, 4, (50, k)).astype(np.float32)
    guide = rng.integers(60, size=(3 * guided, *shape), dtype=np.uint8)
    terms = index, costs, guide, potts_penalties(beta, 30 if guided else math.inf)
    return costs.argmin(axis=1).astype(np.uint8)[index], terms


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    seed=st.integers(0, 10_000),
    shape=st.tuples(st.integers(1, 12), st.integers(1, 20)),
    k=st.integers(2, 4),
    guided=st.booleans(),
    beta=st.sampled_from([0.2, 1.0, 20.0]),
    neighbours=st.sampled_from([4, 8]),
    cheapest=st.booleans(),
)
def test_energy_falls_as_reported_to_a_local_minimum(seed, shape, k, guided, beta, neighbours, cheapest):
    labels, terms = problem(seed, shape, k, guided, beta)
    if not cheapest:
        labels[:] = 0
    before = energy(labels, *terms, neighbours)
    sweeps = icm(labels, *terms, neighbours=neighbours, max_sweeps=500, tolerance=0, starts_cheapest=cheapest)
    after = energy(labels, *terms, neighbours)
    assert min(sweep.energy_drop for sweep in sweeps) >= 0
    assert before - after == pytest.approx(sum(sweep.energy_drop for sweep in sweeps), abs=1e-2)
    for place, label in itertools.product(np.ndindex(shape), range(k)):
        other = labels.copy()
        other[place] = label
        assert energy(other, *terms, neighbours) > after - 1e-3


def test_the_energy_of_a_known_case():
    labels, costs = np.array([[0, 1], [0, 0]], np.uint8), np.array([[1, 10]], np.float32)
    terms = np.zeros((2, 2), np.int32), costs, np.empty((0, 2, 2), np.uint8), potts_penalties(2.0)
    assert energy(labels, *terms, 4) == pytest.approx(13 + 4)
    assert energy(labels, *terms, 8) == pytest.approx(13 + 4 + 2 / math.sqrt(2))


def test_threads_change_nothing_in_an_image_of_many_stripes():
    start, terms = problem(0, (1100, 1000), 3, guided=False)
    one, three = start.copy(), start.copy()
    sweeps = [
        icm(labels, *terms, neighbours=8, max_sweeps=2, tolerance=0, threads=n)
        for labels, n in ((one, 1), (three, 3))
    ]
    assert sweeps[0] == sweeps[1]
    assert np.array_equal(one, three)
    drop = energy(start, *terms, 8) - energy(one, *terms, 8)
    assert drop == pytest.approx(sum(sweep.energy_drop for sweep in sweeps[0]), rel=1e-4)
