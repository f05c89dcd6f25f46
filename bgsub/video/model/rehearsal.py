"""A program that compiles the model's later stages into the cache, while a first run compiles the others."""

import numpy as np

from bgsub.video.model.engine import Engine
from bgsub.video.model.scaling import Geometry, enlarge
from bgsub.video.model.state import State
from bgsub.video.settings import ModelSettings

if __name__ == "__main__":
    geometry, settings = Geometry(64, 64, 2), ModelSettings()
    score = np.zeros(geometry.padded, np.uint8)
    score[8:24, 8:24] = 120  # faint, so that the search for plain objects runs too
    picture, frame = np.zeros((*score.shape, 3), np.uint8), np.zeros((*geometry[:2], 3), np.uint8)
    Engine(State.blank(*score.shape, settings.modes), geometry.scale).rehearse(score, settings)
    enlarge(score, picture, frame, geometry)
