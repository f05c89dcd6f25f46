"""The Gaussian maths of both drivers, batch EM and the per-pixel model, as scalar functions.

They hold no constants of a fixed width, so float32 callers stay in float32.
"""

from bgsub.jit import inline


@inline
def distance_term(residual: float, precision: float) -> float:
    """One independent axis's share of the squared Mahalanobis distance."""
    return residual * residual * precision


@inline
def deviance(distance: float, log_determinant: float) -> float:
    """Minus twice the log density, less the `d log(2 pi)` that all components share."""
    return distance + log_determinant


@inline
def online_weight(weight: float, responsibility: float, rate: float) -> float:
    """A component's weight after one step of online EM."""
    return weight + rate * (responsibility - weight)


@inline
def online_share(new_weight: float, responsibility: float, rate: float) -> float:
    """The share of a component's statistics that the new data takes in that step."""
    return rate * responsibility / new_weight


@inline
def online_mean(mean: float, residual: float, share: float) -> float:
    """The mean after that step. `residual` is the new data's mean less the old mean."""
    return mean + share * residual


@inline
def online_covariance(covariance: float, residual_product: float, share: float) -> float:
    """One entry of the covariance after that step, for new data at one point.

    `residual_product` is the product of the two axes' residuals from the old mean. For a batch, add
    `share` times the batch's own covariance.
    """
    widened = covariance + share * residual_product
    return widened - share * widened
