from typing import Any

from numpy.typing import NDArray

def arma_means(
    x: NDArray[Any], lengths: NDArray[Any], ar: NDArray[Any], ma: NDArray[Any], means: NDArray[Any]
) -> None: ...
def garch_variances(
    squares: NDArray[Any],
    lengths: NDArray[Any],
    omega: float,
    alpha: NDArray[Any],
    beta: NDArray[Any],
    relative: bool,
    variances: NDArray[Any],
) -> None: ...
def gamma_taps(x: NDArray[Any], lengths: NDArray[Any], mu: float, taps: NDArray[Any]) -> None: ...
