"""Data read in chunks against the same data in memory. The sizes are shrunk, so that chunks' edges are everywhere."""

import tracemalloc
from dataclasses import replace

import dask.array as da
import numpy as np
import pytest

import cxkit as cx
from cx_ext.common.context_counts import Levels
from cxkit._core.data import stored, words
from cxkit._core.data.symbols import StoredSymbols, as_symbols
from cxkit.symbolic import causal_states, cssr, markov_chain, processes, vlmm
from cxkit.symbolic._trees import deepening, penalised
from cxkit.symbolic._trees.contexts import Contexts, levels_of


@pytest.fixture
def shrink(monkeypatch):
    def to(chunk=701, large=2000):
        monkeypatch.setattr(stored, "CHUNK", chunk)
        monkeypatch.setattr(stored, "LARGE", large)

    return to


@pytest.fixture(params=["mapped", "dask"])
def store(request, tmp_path):
    def put(array):
        if request.param == "dask":
            return da.from_array(array, chunks=1500)
        np.save(path := tmp_path / f"{len(list(tmp_path.iterdir()))}.npy", array)
        return np.load(path, mmap_mode="r")

    return put


def with_gaps(x, seed=0):
    x = x.astype(float)
    x[np.random.default_rng(seed).integers(len(x), size=30)] = np.nan
    x[:3] = x[701] = x[1401] = x[2000:3600] = np.nan
    return x


X = processes.foulkes().sample(9000, rng=0)
Y = np.roll(X, 1) ^ (np.random.default_rng(0).random(len(X)) < 0.2)
FORMS = {
    "bytes": lambda put, x: put(x),
    "late symbol": lambda put, x: put(np.append(x[:-40] * np.int64(1000) - 7, [-(2**40)] * 40)),
    "letters": lambda put, x: put(np.array(["b", "aa"])[x]),
    "swapped": lambda put, x: put((x * 3).astype(">i4")),
    "gaps": lambda put, x: put(with_gaps(x, int(x.sum())) / 2),
    "trials": lambda put, x: cx.trials(put(x[:1402]), x[:0], x[1402:1404], put(x[1404:] > 0).astype(x.dtype)),
}


def everything(x, y):
    omit, info = {"nan_policy": "omit"}, cx.info
    machine, tree = cssr(x, 4, **omit), vlmm(x, max_depth=8, **omit)
    exact = machine.evidence.counts.tolist(), tree.contexts, markov_chain(x, **omit).contexts
    numbers = [
        machine.log_likelihood(y, **omit),
        tree.log_likelihood(y, **omit),
        info.entropy(x, given=y, method="grassberger", **omit),
        info.mutual_information(x, y, **omit),
        info.transfer_entropy(x, y, history=2, lag=3, delay=2, **omit),
        info.active_storage(x, history="auto", method="plugin", **omit),
        *info.mi_function(x, [-900, 0, 1], y=y, **omit),
        *info.block_entropies(x, 5, method="miller-madow", **omit),
    ]
    return exact, numbers


@pytest.mark.parametrize(
    ("form", "store"), [*((form, "mapped") for form in FORMS), ("gaps", "dask"), ("trials", "dask")], indirect=["store"]
)
def test_results_equal_those_in_memory(form, store, shrink, monkeypatch):
    exact, numbers = everything(*(FORMS[form](np.asarray, each) for each in (X, Y)))
    shrink()
    for module in ("cxkit._core.data.symbols", "cxkit._core.entropies.variables"):
        monkeypatch.setattr(f"{module}.as_samples", None)  # which would load the data
    monkeypatch.setattr(StoredSymbols, "codes", None)
    found = everything(*(FORMS[form](store, each) for each in (X, Y)))
    assert found[0] == exact
    assert found[1] == pytest.approx(numbers, rel=1e-11)


def test_what_needs_every_sample_loads_it(store, shrink):
    def results(put):
        gappy, noise = put(with_gaps(X)), put(np.random.default_rng(0).normal(size=len(X)))
        sparse = put(np.random.default_rng(0).normal(0, 300, len(X)).astype(int))
        return [
            *processes.coin().surprisal(gappy, nan_policy="omit"),
            *cx.info.entropy(put(X), local=True),
            *replace(as_symbols(put(X + 1)), alphabet=np.arange(2)).codes,
            cx.info.mutual_information(noise, put(X)),
            cx.info.mutual_information(sparse, put(X)),
            cx.info.mutual_information(put(X), Y.tolist()),
            cx.info.multi_information(put(np.column_stack([X, Y, X ^ Y]))),
            cx.info.entropy_rate(put(X)),
            cx.symbolic.ctw(put(X)).log_evidence,
            causal_states(put(X)).entropy_rate,
        ]

    expected = results(np.asarray)
    shrink()
    np.testing.assert_allclose(results(store), expected, rtol=1e-10)


def same_trees(a, b):
    return all(np.array_equal(getattr(a, name), getattr(b, name)) for name in Contexts.__dataclass_fields__)


@pytest.mark.parametrize("seed", range(12))
def test_long_contexts_are_counted_exactly(seed, shrink, monkeypatch):
    rng = np.random.default_rng(seed)
    k, depth = int(rng.choice([1, 2, 3, 300])), int(rng.choice([0, 1, 5, 30, 256]))
    x = np.where(rng.random(3000) < rng.choice([0.02, 0.9]), rng.integers(k, size=3000), 0)
    symbols = as_symbols(cx.trials(*np.split(x, np.sort(rng.integers(3000, size=rng.integers(9))))))
    expected = Contexts.stack(Levels(symbols.codes, symbols.bounds, symbols.k, depth, 2, 0.5), symbols.k)
    shrink(int(rng.integers(100, 900)), 10)
    monkeypatch.setattr(stored, "HUGE", 10)
    monkeypatch.setattr(words, "FLAT", 64)
    assert same_trees(Contexts.stack(words.all_levels(symbols, depth, 2, 0.5), symbols.k), expected)
    # Here every context is common, so the search must find them all, in however many passes.
    monkeypatch.setattr(deepening, "WORDS_PER_PASS", 1500)
    assert same_trees(Contexts.stack(levels_of(symbols, depth, 2, 0.5), symbols.k), expected)


def test_rare_contexts_are_followed_while_they_matter(shrink, monkeypatch):
    x = processes.even().sample(200_000, rng=0)
    expected, order = vlmm(x), markov_chain(x).order
    shrink(50_000)
    monkeypatch.setattr(stored, "HUGE", 10)
    monkeypatch.setattr(words, "FLAT", 64)
    monkeypatch.setattr(deepening, "COMMON", 1)
    assert expected.order > 15
    assert vlmm(x).contexts == expected.contexts
    assert markov_chain(x).order == order > 5


@pytest.mark.parametrize("store", ["mapped"], indirect=True)
def test_searches_miss_nothing_that_they_can_afford(store, shrink, monkeypatch):
    cyclic, lagged = processes.rrxor().sample(30_000, rng=0), np.random.default_rng(0).random((3000, 8)) < 0.05
    lagged = np.logical_xor.accumulate(lagged).ravel()  # only the eighth symbol back matters
    expected = vlmm(cyclic), vlmm(lagged), vlmm(lagged, method="context")
    shrink(10_000)
    monkeypatch.setattr(words, "FLAT", 64)
    monkeypatch.setattr(penalised, "PART", 4000)
    assert vlmm(store(cyclic)).contexts == expected[0].contexts
    assert vlmm(store(lagged)).contexts == expected[1].contexts
    assert vlmm(store(lagged), method="context").contexts == expected[2].contexts
    assert markov_chain(store(lagged)).order == 8


@pytest.mark.parametrize("store", ["mapped"], indirect=True)
@pytest.mark.parametrize("seed", range(8))
def test_a_rare_context_that_matters_only_when_long_is_found_in_a_store(seed, store, shrink, monkeypatch):
    rng = np.random.default_rng(seed)
    k, length = 2 + seed % 2, int(rng.integers(7, 12))
    x, word = rng.integers(k, size=60_000).astype(float), rng.integers(k, size=length)
    for turn, place in enumerate(range(100, len(x) - 100, 60)):
        x[place : place + length + 2] = turn % 2, *word, turn % 2
    x[rng.integers(len(x), size=50 * (seed // 4))] = np.nan
    expected = vlmm(x, nan_policy="omit")
    shrink(10_000)
    monkeypatch.setattr(words, "FLAT", 64)
    monkeypatch.setattr(penalised, "PART", 7000)
    assert expected.order > length
    assert same_trees(vlmm(store(x), nan_policy="omit")._nodes, expected._nodes)


def test_counts_past_32_bits():
    text, position = np.array([0, 1, 1, 0], np.uint16), np.array([1, 3])
    levels = words.Words(text, position, np.array([1, 1]), np.array([2**33 + 1, 5])).levels(2, 1, 1, -1)
    assert Contexts.stack(levels, 2).counts.tolist() == [5, 2**33 + 1, 2**33 + 1, 5]


@pytest.mark.parametrize("store", ["mapped"], indirect=True)
def test_memory_follows_the_chunk(store, shrink):
    x = store(processes.golden_mean().sample(2_000_000, rng=0).astype(np.int16) + 5)
    shrink(20_000)
    tracemalloc.start()
    try:
        assert cssr(x, 3).n_states == 2
        assert cx.info.active_storage(x, history=3) == pytest.approx(0.2516, abs=0.003)
        assert tracemalloc.get_traced_memory()[1] < 1_800_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("store", ["mapped"], indirect=True)
def test_memory_does_not_follow_the_width(store, shrink):
    x = store(np.random.default_rng(0).integers(2, size=(90_000, 4)).astype(float))
    expected = cx.info.entropy(np.array(x))
    shrink(100_000, 100_000)
    tracemalloc.start()
    try:
        assert cx.info.entropy(x) == pytest.approx(expected)
        assert tracemalloc.get_traced_memory()[1] < x.nbytes / 4
    finally:
        tracemalloc.stop()


def test_dask_blocks_are_computed_once_a_pass_and_may_be_masked_or_of_unknown_length(shrink):
    shrink()
    calls = []
    x = da.from_array(X, chunks=3000).map_blocks(lambda block: calls.append(len(block)) or block, meta=X[:0])
    assert cx.info.active_storage(x, history=2) == pytest.approx(cx.info.active_storage(X, history=2))
    assert calls == [3000] * 3
    assert cx.info.entropy(x[da.from_array(Y, chunks=3000) > 0]) == pytest.approx(cx.info.entropy(X[Y > 0]))
    masked = np.ma.masked_array(X, Y > 0)
    for n in (1000, 9000):
        lazy = da.from_array(masked[:n], chunks=400, asarray=False)
        assert cx.info.block_entropies(lazy, 2) == pytest.approx(cx.info.block_entropies(masked[:n], 2))


def test_errors(store, shrink, monkeypatch):
    shrink()
    x = X.astype(float)
    x[5000] = np.nan
    for call in (vlmm, cx.info.entropy):
        with pytest.raises(ValueError, match="nan at position 5000"):
            call(store(x))
        with pytest.raises(ValueError, match="gap"):
            call(store(x * np.nan), nan_policy="omit")
    with pytest.raises(ValueError, match="x has length 9000 but y has length 8999"):
        cx.info.mutual_information(store(X), store(X[1:]))
    noise = store(np.random.default_rng(0).normal(size=9000))
    with pytest.raises(ValueError, match="holds measurements"):
        vlmm(noise)
    monkeypatch.setattr("cxkit._core.entropies.choice.MAX_POINTS", 5000)
    with pytest.raises(ValueError, match="must be symbols"):
        cx.info.entropy(noise)
    monkeypatch.setattr(stored, "HUGE", 5000)
    monkeypatch.setattr(words, "MAX_WORDS", 100)
    with pytest.raises(ValueError, match="use shorter words"):
        cssr(store(X), 30)
