"""What an autoregression cannot predict of a series. Its size shows changes of variance, and its tails show jumps."""

import math

import numpy as np

from cxkit._core.types import Array

#: The order is chosen by BIC, up to this and with so many samples for each lag. It is fitted on FITTED rows at most.
MAX_ORDER, SAMPLES_PER_LAG, FITTED = 16, 20, 4096
#: The degrees of freedom of Student's distributions, and the steps that fit the scale of each.
TAILS, SCALE_STEPS = np.array([1.5, 3, 5, 10, 25]), 4


def innovations(values: Array) -> Array:
    """One for each sample. The first few, which have no past, are predicted from their future."""
    most = max(min(MAX_ORDER, len(values) // SAMPLES_PER_LAG), 1)
    windows = np.lib.stride_tricks.sliding_window_view(values, most + 1)[:: len(values) // FITTED + 1]
    lagged = np.roll(windows[:, ::-1], -1, axis=1)  # lags 1 to `most`, then the value itself
    lagged -= lagged.mean(axis=0)
    gram = lagged.T @ lagged
    # The last row of the Cholesky factor holds what each further lag explains.
    root = np.linalg.cholesky(gram + (1e-13 * np.trace(gram) + 1e-200) * np.eye(most + 1))
    left = np.cumsum(root[-1, ::-1] ** 2)[::-1]
    order = int(np.argmin(len(lagged) * np.log(left) + math.log(len(lagged)) * np.arange(most + 1)))
    weights = np.append(1, -np.linalg.solve(root[:order, :order].T, root[-1, :order]))
    errors = np.convolve(values, weights, "valid")
    backward = np.correlate(values[:FITTED], weights, "valid")
    return np.concatenate([backward[:order] - backward.mean(), errors - errors.mean()])


def gain_of_heavy_tails(errors: Array) -> float:
    """The deviance that the best Student's distribution gains over the normal one."""
    squares = errors**2 / (np.mean(errors**2) or 1)
    # If most errors are 0, a scale that went to 0 would gain without limit.
    least = max(float(np.median(squares)) / 4, 1e-4)
    nu, scales = TAILS[:, None], np.full((len(TAILS), 1), 8 * least)
    for _ in range(SCALE_STEPS):
        weights = 1 / (nu * scales + squares)
        scales = np.maximum((weights @ squares / weights.sum(axis=1))[:, None], least)
    constants = [math.log(math.pi * one) + 2 * (math.lgamma(one / 2) - math.lgamma((one + 1) / 2)) for one in TAILS]
    student = constants + np.log(scales[:, 0]) + (TAILS + 1) * np.log1p(squares / (nu * scales)).mean(axis=1)
    return max(len(errors) * float(math.log(2 * math.pi) + 1 - student.min()), 0)
