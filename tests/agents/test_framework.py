import _thread
import copy
import pickle
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from cxkit import agents
from cxkit.agents import SIR, Agent, Columns, Continuous, Grid, Model, sweep


class Creature(Agent):
    energy = 0

    def step(self):
        self.walk()
        self.energy += len(self.neighbors()) + self.random_neighbor().id + self.model.rng.random()
        if (draw := self.random.random()) < 0.1:
            self.remove()
        elif draw < 0.2:
            self.spawn(position=getattr(self.space, "random_vacancy", lambda _: None)(self.random))


class Creatures(Model):
    def setup(self, space, n=30):
        self.space = space
        for _ in range(n):
            Creature(self)

    def observe(self):
        return {"n": len(self.agents), "energy": self.agents.get("energy").sum()}


class Branching(Model):
    def setup(self, birth=0.1):
        self.birth, self.agents = birth, Columns(200, age=0)

    def step(self):
        self.agents.age += 1
        self.agents.spawn(self.rng.random(len(self.agents)) < self.birth, age=0)
        self.agents.remove(self.rng.random(len(self.agents)) < 0.1)


RATES = {"infection": 0.5, "recovery": 0.05, "death": 0.02, "infected": 5}
MODELS = {
    "grid": lambda rng: Creatures(Grid(9), 60, rng=rng),
    "continuous": lambda rng: Creatures(Continuous(6), rng=rng),
    "network": lambda rng: Creatures(nx.cycle_graph(99), rng=rng),
    "columns": lambda rng: Branching(rng=rng),
    "sir": lambda rng: SIR(400, **RATES, aversion=0.3, symptoms=0.5, false_symptoms=0.1, rng=rng),
    "sir on a grid": lambda rng: SIR(400, **RATES, space=Grid(20), rng=rng),
    "sir moving": lambda rng: SIR(400, **RATES, space=Continuous(1), movement=0.1, rng=rng),
    "aggregate": lambda rng: agents.AggregateSIR(400, **RATES, rng=rng),
    "equations": lambda rng: agents.DeterministicSIR(400 + rng, **RATES),
    "minority": lambda rng: agents.MinorityGame(50, memory=3, rng=rng),
    "kuramoto": lambda rng: agents.Kuramoto(500, coupling=3, rng=rng),
    "kuramoto on a grid": lambda rng: agents.Kuramoto(100, coupling=3, space=Grid(10), rng=rng),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_run_is_the_same_however_it_is_split_pickled_or_watched(name):
    whole, model = MODELS[name](1).run(20), MODELS[name](1)
    assert whole.index.tolist() == list(range(21))
    assert not whole.equals(MODELS[name](2).run(20))
    assert_frame_equal(model.run(0), whole[:1], check_exact=True, check_dtype=False)
    assert_frame_equal(model.run(5, every=2), whole.loc[[0, 2, 4, 5]], check_exact=True)
    model = pickle.loads(pickle.dumps(model)).step(3).step()
    assert_frame_equal(model.run(4, observe=lambda m: m.observe()), whole.loc[9:13], check_exact=True)
    assert_frame_equal(copy.deepcopy(model).run(7), whole.loc[13:], check_exact=True)
    assert_frame_equal(model.run(7), whole.loc[13:], check_exact=True)


def test_long_chains_of_agents_pickle():
    model = Model()
    last = None
    for _ in range(5000):
        last = Agent(model, before=last, friends={last})
    for agent in model.agents[:3000]:
        agent.remove()
    again = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(last))))
    assert again.before is again.model.agents[-2]
    assert again.friends == {again.before}
    assert again.model.agents[0].before.before.removed


@pytest.mark.parametrize("values", [[1, 2], [0.5, 2.0], [1, 2.5], [True, False], [2**70, 1], ["a", 1], [None, 1.5]])
def test_attributes_come_out_as_they_went_in(values):
    model = Model()
    for value in values:
        Agent(model, value=value)
    assert model.agents.get("value").tolist() == values


def test_births_wait_and_the_dead_lose_their_turn():
    model, turns = Model(rng=0), []
    first = [Agent(model, items=[]) for _ in range(4)]

    def act(agent):
        turns.append(agent.id)
        assert agent.spawn().items is not agent.items
        first[agent.id + 1].remove()

    model.agents.do(act, shuffle=False)
    assert turns == [0, 2]
    assert model.agents.get("id").tolist() == [0, 2, 4, 5]
    first[1].remove()
    assert len(model.agents) == 4
    with pytest.raises(ValueError, match="was removed"):
        first[1].walk()


def test_turns_come_in_every_order():
    model, turns = Model(rng=0), []
    for _ in range(3):
        Agent(model)
    for _ in range(600):
        model.agents.do(lambda agent: turns.append(agent.id))
    counts = np.unique(np.reshape(turns, (-1, 3)), axis=0, return_counts=True)[1]
    assert len(counts) == 6
    assert counts.min() > 70


def test_selections_and_frames_of_objects():
    model = Model()
    model.space = Grid(3)
    Agent(model, position=(0, 1), kind="rock"), Creature(model, position=(2, 2), kind="cat")
    assert [len(model.agents.select(x)) for x in (Creature, Agent, lambda a: a.id > 5)] == [1, 2, 0]
    assert model.agents.select(kind="cat")[0].id == 1
    expected = {"position_0": [0, 2], "position_1": [1, 2], "kind": ["rock", "cat"], "energy": [np.nan, 0]}
    assert_frame_equal(model.agents.to_frame(), pd.DataFrame(expected, pd.Index([0, 1], name="id")))


def test_records_are_copies_and_may_be_frames():
    model = Branching(birth=0, rng=0)
    ages = model.run(2, observe=lambda m: {"ages": m.agents.age}).ages
    assert [set(row) for row in ages] == [{0}, {1}, {2}]
    frame = model.run(2, observe=lambda m: m.agents.to_frame())
    assert list(frame) == ["id", "age"]
    assert (frame.age == frame.index).all()
    assert frame.loc[4].id.tolist() == model.agents.id.tolist()


def test_steps_count_once_and_a_finished_model_stops():
    class Short(Branching):
        def step(self):
            super().step()
            self.finished = self.agents.age.max() == 5

    plain = Model()
    Agent(plain)
    assert plain.step(2).run(1).index.tolist() == [2, 3]
    model = Short(rng=0)
    assert model.run(100, every=2).index.tolist() == [0, 2, 4, 5]
    assert model.step().steps == 5


def test_a_subclass_of_a_compiled_model_is_honoured():
    class Lockdown(SIR):
        def step(self):
            self.infection = 0.9 * (self.steps < 4)
            super().step()

    susceptible = Lockdown(1000, **RATES, rng=0).run(10).susceptible
    assert susceptible[3] > susceptible[4] == susceptible[10]


def test_columns_keep_their_rows_together():
    given = np.arange(3)
    herd = Columns(3, size=given, state="S", velocity=np.zeros((3, 2)))
    herd.size += 1
    herd.state[0] = "infected"
    herd.add(2, size=0.5, velocity=(1, 2))
    herd.remove([1, 1])
    herd.spawn([0, 0], size=[7, 8])
    assert given.tolist() == [0, 1, 2]
    assert herd.id.tolist() == [0, 2, 3, 4, 5, 6]
    assert herd.size.tolist() == [1, 3, 0.5, 0.5, 7, 8]
    assert herd["state"].tolist() == ["infected", "S", "S", "S", "infected", "infected"]
    assert herd.to_frame().velocity_1.tolist() == [0, 0, 2, 2, 0, 0]
    herd.flag = np.zeros(6, np.int8)
    for flag, kind in ((1, np.int8), (300, np.int64)):
        herd.spawn([0], flag=flag)
        assert (herd.flag[-1], herd.flag.dtype) == (flag, kind)
    herd.remove(np.ones(8, bool))
    herd.spawn(herd.size > 0)
    assert len(herd) == len(herd.to_frame()) == 0


def test_columns_branch_at_the_expected_rate():
    final = sweep(Branching, {"birth": 0.2}, replicates=40, steps=10, every=10, rng=0).query("step == 10").agents
    assert final.mean() == pytest.approx(200 * (1.2 * 0.9) ** 10, abs=4 * final.sem())


def peak(frame):
    return {"peak": frame.infected.max(), "when": frame.infected.idxmax()}


def test_a_sweep_is_the_same_for_any_workers():
    def result(workers):
        parameters = {"space": [Grid(9), Continuous(4)], "n": range(5, 7)}
        return sweep(Creatures, parameters, replicates=3, steps=4, rng=0, workers=workers).drop(columns="space")

    expected = result(1)
    assert list(expected) == ["n_parameter", "replicate", "step", "n", "energy"]
    assert expected.query("step == 4").energy.nunique() == 12
    with ThreadPoolExecutor(2) as threads, ProcessPoolExecutor(2) as processes:
        for workers in (None, 3, map, threads, processes, processes.map):
            assert_frame_equal(result(workers), expected, check_exact=True)


def test_replicates_are_independent_and_batches_change_nothing():
    def result(workers):
        parameters = {"population": 50, "infection": 0.5, "recovery": 0, "infected": 25}
        return sweep(SIR, parameters, replicates=1100, steps=1, rng=0, workers=workers)

    assert_frame_equal(runs := result(1), result(map))
    cases, chance = runs.query("step == 1").infected.to_numpy() - 25, 0.5 * 25 / 49
    assert cases.var() == pytest.approx(25 * chance * (1 - chance), rel=0.15)
    assert abs(np.corrcoef(cases[1:], cases[:-1])[0, 1]) < 0.1


def test_settings_as_rows_and_summaries():
    settings = pd.DataFrame({"population": [50, 90], "infection": [1.0, 0.5], "recovery": 0.1})
    full = sweep(SIR, settings, replicates=2, steps=30, rng=0)
    short = sweep(SIR, settings.to_dict("records"), replicates=2, steps=30, rng=0, summarize=peak)
    assert list(short) == [*settings, "replicate", "peak", "when"]
    assert short.peak.tolist() == full.groupby(["population", "replicate"]).infected.max().tolist()


def test_a_failed_run_names_its_setting():
    with pytest.raises(ValueError, match="infection must be") as caught:
        sweep(SIR, {"population": 9, "infection": [0.5, 1.5], "recovery": 0}, steps=1, workers=2)
    assert "1.5" in caught.value.__notes__[0]


class Forgetful(Model):
    def __init__(self):
        Agent(self)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (Forgetful, r"super\(\).__init__"),
        (lambda: Model().run(1), "no agents to step"),
        (lambda: Branching().run(-1), "steps must be"),
        (lambda: Branching().run(1.5), "steps must be an integer"),
        (lambda: Branching().run(1, every=0), "every must be"),
        (lambda: Branching().run(10**12), "past the limit"),
        (lambda: Branching().run(1, observe=lambda m: 3), "must return a dict"),
        (lambda: Branching().run(1, observe=lambda m: {"step": 3}), "named 'step'"),
        (lambda: Creatures(Grid), "space must be"),
        (lambda: Agent.__new__(Agent).remove(), r"super\(\).__init__"),
        (lambda: Creatures("grid"), "space must be"),
        (lambda: Creatures(Creatures(Grid(3)).space), "another model"),
        (lambda: Agent(Model(), position=(1, 1)), "assign the model's space"),
        (lambda: Agent(Model(), id=3), "sets its own 'id'"),
        (lambda: Agent(None), "must be its model"),
        (lambda: Columns(10**10), "n must be from"),
        (lambda: Columns(3, x=[1, 2]), "a row for each"),
        (lambda: Columns(3, remove=1), "cannot be named"),
        (lambda: Columns(2, x=[1, 2]).add(1), "need a value of x"),
        (lambda: Columns(2, x=1).add(1, y=2), "no column 'y'"),
        (lambda: Columns(2, x=1).add(1, x="a"), "cannot take"),
        (lambda: Columns(2).remove([True]), "mask of length 2"),
        (lambda: Columns(2).remove([-1]), "row numbers below 2"),
        (lambda: sweep(Branching(), {}, steps=1), "model must be"),
        (lambda: sweep(Branching, {"birth": []}, steps=1), "no values"),
        (lambda: sweep(Branching, [0.1], steps=1), "parameters must be"),
        (lambda: sweep(Branching, {"rng": 1}, steps=1), "would share"),
        (lambda: sweep(Branching, {"a": range(10**5), "b": range(10**5)}, steps=1), "settings times replicates"),
        (lambda: sweep(Branching, {}, replicates=10**6, steps=10**6), "past the limit"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


class Idle(Model):
    def step(self):
        pass


@pytest.mark.parametrize(("model", "parameters"), [(agents.Kuramoto, {"population": 100, "coupling": 1}), (Idle, {})])
def test_ctrl_c_ends_the_threads_of_a_sweep(model, parameters):
    before = set(threading.enumerate())
    threading.Timer(0.1, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        sweep(model, parameters, steps=10**12, every=10**12, replicates=2, workers=2)
    for thread in set(threading.enumerate()) - before:
        thread.join(30)
        assert not thread.is_alive()


@pytest.mark.parametrize("every", [1, 7, 150])
@pytest.mark.parametrize(
    ("model", "parameters"),
    [
        (agents.Kuramoto, {"coupling": 1}),
        (agents.MinorityGame, {"memory": 3}),
        *((kind, {"infection": 0.2, "recovery": 0.05, "infected": 5}) for kind in (SIR, agents.AggregateSIR)),
    ],
)
def test_a_sweep_in_pieces_is_a_plain_run(monkeypatch, model, parameters, every):
    monkeypatch.setattr("cxkit.agents._models.builtin.PIECE", 1)
    swept = sweep(lambda rng: model(101, **parameters, rng=0), {}, steps=200, every=every)
    assert_frame_equal(
        swept.drop(columns="replicate").set_index("step"), model(101, **parameters, rng=0).run(200, every=every)
    )
