import multiprocessing
import os
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from cxkit._core.parallel.jobs import run_jobs
from cxkit.symbolic import causal_states, processes


def analysis(workers):
    x = processes.rrxor().sample(40_000, rng=0)
    machine = causal_states(x, workers=workers)
    return machine.probabilities.tolist(), machine.check(x, n_resamples=9, workers=workers).fit.null.tolist()


def test_results_do_not_depend_on_workers():
    expected = analysis(1)
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as processes_, ThreadPoolExecutor(3) as threads:
        assert all(analysis(workers) == expected for workers in (None, 3, map, threads, processes_))
        assert list(threads.map(analysis, [2, 2, 2])) == [expected] * 3


@pytest.mark.skipif(sys.platform != "linux", reason="fork is safe only there")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_works_after_fork():
    expected = analysis(2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(analysis, (2,)).get(120) == expected


def test_an_error_in_a_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        run_jobs(lambda x: 1 / x, [1, 0, 2], 2, job_size=1, label="")
    with pytest.raises(ValueError, match="workers must be at least 1"):
        run_jobs(abs, [1], 0, job_size=1, label="")


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_ctrl_c_stops_endless_work():
    code = (
        "from cxkit.symbolic import *; m = processes.foulkes(); x = m.sample(10**5); print(flush=True)\n"
        "while True: m.check(x, n_resamples=20_000, workers=2)"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in process.communicate(timeout=120)[1]


def test_blas_has_one_thread_while_ours_run():
    def blas_threads(_=None):
        return min(library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas")

    def nested(_):
        return max(run_jobs(blas_threads, range(2), 2, job_size=0, label="")), blas_threads()

    if not threadpool_info():
        pytest.skip("this BLAS cannot be controlled")
    with threadpool_limits(2, "blas"):
        assert run_jobs(nested, range(4), 2, job_size=0, label="") == [(1, 1)] * 4
        assert blas_threads() == 2
