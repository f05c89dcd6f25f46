"""From each pixel's score to a smooth mask: ICM, opening and closing."""

import numpy as np

from bgsub.cleanup.icm import icm, potts_penalties
from bgsub.cleanup.morphology import closed, opened
from bgsub.video.model.pooling import EVEN, SCORE_STEP
from bgsub.video.settings import ModelSettings

# The step of colour at which an outline starts to get cheap.
CONTRAST = 20.0
_MAX_SWEEPS = 4
_CHANGED_SHARE = 5e-4

# The data term of background and foreground, for each score.
_COSTS = np.stack([np.zeros(256), (EVEN - np.arange(256)) * SCORE_STEP], axis=1).astype(np.float32)


def smooth(
    labels: np.ndarray, score: np.ndarray, colours: np.ndarray, settings: ModelSettings, threads: int
) -> np.ndarray:
    """Turn the labels (0 or 1) that the score favours into a mask. It may reuse their memory."""
    if not settings.cleanup:
        return np.negative(labels, out=labels)
    if settings.beta:
        penalties = potts_penalties(settings.beta, CONTRAST)
        icm(
            labels,
            score,
            _COSTS,
            colours,
            penalties,
            neighbours=settings.neighbours,
            max_sweeps=_MAX_SWEEPS,
            tolerance=_CHANGED_SHARE,
            threads=threads,
        )
    mask = np.negative(labels, out=labels)
    if settings.opening > 1:
        mask = opened(mask, settings.opening)
    return closed(mask, settings.closing) if settings.closing > 1 else mask
