"""Inputs of over 2^31 symbols, from a temporary file of 2 GB: python -m bench._core.large [symbols]

It takes several minutes. Each call is checked against the process's known values. The memory is the peak of what the
process holds apart from mapped files, whose pages the system can drop; it is read from /proc, so on Linux only.
"""

import math
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np

from cxkit import info
from cxkit.symbolic import causal_states, cssr, markov_chain, processes, vlmm


def held() -> int:
    return 1024 * int(Path("/proc/self/status").read_text().split("RssAnon:")[1].split()[0])


def measured(name: str, call: Callable[[], Any], right: Callable[[Any], bool]) -> Any:
    peak, done = [held()], threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            peak[0] = max(peak[0], held())

    threading.Thread(target=watch, daemon=True).start()
    start = time.process_time()
    result = call()
    done.set()
    print(f"| {name} | {time.process_time() - start:.1f} s | {peak[0] / 1e9:.2f} GB |", flush=True)
    assert right(result), result
    return result


def in_blocks(path: Path, n: int, size: int = 1 << 25) -> da.Array:
    # Dask's from_array would copy a memory map into memory.
    def block(block_id: tuple[int]) -> np.ndarray:
        return np.fromfile(path, np.int8, size, offset=block_id[0] * size)

    return da.map_blocks(block, chunks=da.core.normalize_chunks(size, (n,)), meta=np.zeros(0, np.int8))


def run(n: int, path: Path) -> None:
    process = processes.golden_mean()
    single, rate = math.log2(3) - 2 / 3, 2 / 3

    def near(value: Any) -> Callable[[Any], bool]:
        return lambda found: np.allclose(found, value, rtol=0, atol=5 / math.sqrt(n))

    def is_golden(machine: Any) -> bool:
        return machine.n_states == 2 and near(rate)(machine.entropy_rate) and machine.evidence.counts.sum() > n - 99

    x = measured("`Machine.sample`", lambda: process.sample(n, rng=0), lambda x: len(x) == n and x[-999:].any())
    x = x.astype(np.int8, copy=False)
    x.tofile(path)
    measured("`transfer_entropy`, in memory", lambda: info.transfer_entropy(x, x, lag=2), near(0))
    measured("`cssr`, in memory", lambda: cssr(x, 5), is_golden)
    x = np.memmap(path, np.int8, "r")
    measured("`log_likelihood`", lambda: -process.log_likelihood(x) / n / math.log(2), near(rate))
    measured("`cssr`", lambda: cssr(x, 5), is_golden)
    measured("`cssr`, Dask array", lambda: cssr(in_blocks(path, n), 5), is_golden)
    measured("`vlmm`, `max_depth=16`", lambda: vlmm(x, max_depth=16), lambda tree: tree.contexts == [(0,), (1,)])
    measured("`vlmm`", lambda: vlmm(x), lambda tree: tree.contexts == [(0,), (1,)])
    measured("`markov_chain`", lambda: markov_chain(x), lambda tree: tree.order == 1)
    measured("`entropy`", lambda: info.entropy(x), near(single))
    measured("`mutual_information`", lambda: info.mutual_information(x[1:], x[:-1]), near(single - rate))
    measured("`active_storage`", lambda: info.active_storage(x, history=4), near(single - rate))
    measured("`block_entropies`", lambda: info.block_entropies(x, 8), near(single + rate * np.arange(8)))
    measured("`causal_states`", lambda: causal_states(x), is_golden)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        run(int(float(sys.argv[1])) if sys.argv[1:] else 2**31 + 10**6, Path(folder) / "symbols")
