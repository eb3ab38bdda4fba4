"""The report's figures."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from cxkit.report._links import Link


def plot_links(names: list[str], links: "list[Link]", ax: "Axes") -> None:
    """A link within a step is drawn both ways, at lag 0."""
    from cxkit.info import Network

    network = Network(names)
    for source, target, lags, bits in links:
        for edge in [(source, target), (target, source)][: 1 + (lags == (0,))]:
            network.lags[edge] = network.lags.get(edge, ()) + lags
            most = network.transfer_entropy.get(edge, 0)
            network.transfer_entropy[edge] = max(most, np.inf if bits is None else bits)
    network.plot(ax).set_title("Width shows information; numbers are lags" if links else "No links")
