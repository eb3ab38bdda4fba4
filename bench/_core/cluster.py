"""What a cluster of two local processes is sent: python -m bench._core.cluster

Each row gives the bytes from the client to the scheduler, and those that reach the workers, in copies of the input.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from distributed import Client, LocalCluster
from distributed.comm.tcp import TCP

import cxkit as cx


def calls(table: np.ndarray) -> dict[str, tuple[int, Callable[..., Any]]]:
    x, y, info = table[:, 0].copy(), table[:, 1].copy(), cx.info
    return {
        "`bootstrap`, 200 replicates": (
            x.nbytes,
            lambda **w: cx.inference.bootstrap(x, np.mean, block=100, n_resamples=200, rng=0, **w).replicates,
        ),
        "`pairwise`, 30 pairs": (
            table.nbytes,
            lambda **w: info.pairwise(table, info.transfer_entropy, method="gaussian", **w),
        ),
        "`significance`, 99 replicates": (
            2 * x.nbytes,
            lambda **w: info.significance(info.mutual_information, x, y, method="gaussian", n_resamples=99, **w).null,
        ),
        "`infer_network`, 6 nodes, 2 lags": (
            table.nbytes,
            lambda **w: info.infer_network(table, max_lag=2, alpha=0.3, method="gaussian", **w).adjacency,
        ),
        "`metropolis`, 4 chains": (
            x.nbytes,
            lambda **w: cx.montecarlo.metropolis(lambda m: -((m[0] - x[0]) ** 2), [0.0], 500, rng=0, **w).samples,
        ),
    }


def main() -> None:
    sent, write = [], TCP.write

    async def counted(comm: TCP, *arguments: Any, **options: Any) -> int:
        size = await write(comm, *arguments, **options)
        sent.append((comm.peer_address, size))
        return size

    TCP.write = counted
    http = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": http}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:

        def between_workers() -> int:
            logs = client.run(lambda dask_worker: list(dask_worker.transfer_incoming_log))
            return sum(entry["total"] for log in logs.values() for entry in log)

        for name, (size, call) in calls(np.random.default_rng(0).normal(size=(50_000, 6))).items():
            before = between_workers()
            sent.clear()
            found = call(workers=client)
            out = sum(n for peer, n in sent if peer == cluster.scheduler_address)
            onward = sum(n for _, n in sent) - out + between_workers() - before
            np.testing.assert_allclose(found, call(workers=1), rtol=1e-12)
            print(f"| {name} | {size / 1e6:.1f} MB | {out / size:.2f} | {onward / size:.2f} |", flush=True)


if __name__ == "__main__":
    main()
