"""Times the core kernels from C, on one thread, for each instruction set. See docs/kernels.md."""

import argparse
import json
import math
import os
import platform
import statistics
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import cxkit as cx
from cx_ext.simd import dispatch
from cxkit._core.files import write_text

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent))

from compiled import load  # noqa: E402
from kernels import Case, cases  # noqa: E402

BATCHES = 7
#: Far more than any cache holds.
STREAM_BYTES = 1 << 29


def tell_perf(fifo: str | None, command: str) -> None:
    if fifo:
        Path(fifo).write_text(f"{command}\n")


def seconds_of(job: Any, seconds: float, fifo: str | None = None) -> list[float]:
    """The time of one run in each batch. Sizing the batches also warms the caches."""
    times = 1
    while (taken := job.repeat(times)) < 0.002:
        times *= 4
    times = math.ceil(times * seconds / BATCHES / taken)
    tell_perf(fifo, "enable")
    batches = [job.repeat(times) / times for _ in range(BATCHES)]
    tell_perf(fifo, "disable")
    return batches


def measure(case: Case, seconds: float, fifo: str | None) -> dict[str, Any]:
    ns = [1e9 * time / case.elements for time in seconds_of(case.make(), seconds, fifo)]
    facts = {"name": case.name, "isa": dispatch.isa, "element": case.element, "bytes": case.bytes}
    return facts | {"ns": min(ns), "median_ns": statistics.median(ns)}


def measure_apart(isa: str, arguments: argparse.Namespace) -> list[dict[str, Any]]:
    """The instruction set is chosen at import, so each has a process of its own."""
    command = [sys.executable, __file__, "--child", "--seconds", str(arguments.seconds), *arguments.names]
    command += ["--perf-control", arguments.perf_control] if arguments.perf_control else []
    output = subprocess.run(command, env=os.environ | {"CXKIT_ISA": isa}, stdout=subprocess.PIPE, check=True).stdout
    return json.loads(output)


def machine(loops: Any) -> dict[str, Any]:
    processor = platform.processor() or platform.machine()
    with suppress(OSError, IndexError):
        processor = Path("/proc/cpuinfo").read_text().split("model name")[1].splitlines()[0].strip("\t :")
    read, copy = (STREAM_BYTES / min(seconds_of(loops.Memory(STREAM_BYTES // n, n > 1), 0.2)) / 1e9 for n in (1, 2))
    return {"processor": processor, "system": platform.platform(), "read_gb_per_s": read, "copy_gb_per_s": copy}


def show(run: dict[str, Any], isas: list[str]) -> None:
    facts = run["machine"]
    print(f"{facts['processor']}: reads {facts['read_gb_per_s']:.1f} GB/s, copies {facts['copy_gb_per_s']:.1f} GB/s")
    print(f"\n| Kernel | ns per | {' | '.join(isas)} | Memory |\n|---|---|{'--:|' * (len(isas) + 1)}")
    for name in dict.fromkeys(result["name"] for result in run["results"]):
        results = [result for result in run["results"] if result["name"] == name]
        times = [result["ns"] for result in results] + [results[0]["bytes"] / facts["read_gb_per_s"]]
        cells = [f"{time:.3g}" if time < 100 else f"{time:,.0f}" for time in times]
        print(f"| {name} | {results[0]['element']} | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="run the kernels whose names contain one of these (default: all)")
    parser.add_argument("--isa", action="append", choices=dispatch.available, help="may be repeated (default: all)")
    parser.add_argument("--seconds", type=float, default=0.3, help="for each kernel and instruction set (default: 0.3)")
    parser.add_argument("--json", metavar="FILE", help="write the results here too")
    parser.add_argument("--perf-control", metavar="FIFO", help="have perf count the timed loops alone")
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if not 0 < arguments.seconds <= 3600:
        parser.error("--seconds must be above 0, and at most 3600")
    if arguments.perf_control and not Path(arguments.perf_control).is_fifo():
        parser.error("--perf-control needs the named pipe that perf has as --control fifo:FIFO")
    if arguments.json and not Path(arguments.json).parent.is_dir():
        parser.error(f"there is no folder {Path(arguments.json).parent}")
    loops = load("c/loops.pyx")
    known = cases(loops)
    for name in arguments.names:
        if not any(name in case.name for case in known):
            parser.error(f"no kernel's name contains {name!r}; they are {', '.join(case.name for case in known)}")
    if arguments.child:
        chosen = [case for case in known if any(name in case.name for name in arguments.names or [""])]
        print(json.dumps([measure(case, arguments.seconds, arguments.perf_control) for case in chosen]))
        return
    isas = list(dict.fromkeys(arguments.isa or dispatch.available))
    results = [result for isa in isas for result in measure_apart(isa, arguments)]
    run = {"cxkit": cx.__version__, "machine": machine(loops), "results": results}
    show(run, isas)
    if arguments.json:
        write_text(arguments.json, json.dumps(run, indent=1))


if __name__ == "__main__":
    main()
