"""Agent models against the same ones in Mesa. Times cover making the model, its steps, and a table of each step.

The two draw different random numbers, so their answers must agree to within the scatter between seeds.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import mesa
import networkx as nx
import numpy as np
from mesa import discrete_space
from mesa.experimental.continuous_space import ContinuousSpace, ContinuousSpaceAgent

from bench.cases import Footprint, Race
from cxkit.agents import SIR, Agent, Columns, Continuous, Grid, Model

DISEASE = {"infection": 0.4, "recovery": 0.1, "death": 0.02}


class MesaModel(mesa.Model):
    def __init__(self, size: Any, seed: int) -> None:
        super().__init__(seed=seed)
        self.setup(size)
        self.collector = mesa.DataCollector({"value": type(self).value})

    def run(self, steps: int) -> Any:
        self.collector.collect(self)
        for _ in range(steps):
            self.step()
            self.collector.collect(self)
        return self.collector.get_model_vars_dataframe()


# The epidemic. Mesa's version visits only the susceptible and the infected, and draws from a plain list.


class MesaPerson(mesa.Agent):
    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.state = "S"

    def step(self) -> None:
        model = self.model
        if self.state == "S":
            while (other := model.random.choice(model.living)) is self:
                pass
            if other.state == "I" and model.random.random() < DISEASE["infection"]:
                model.changes.append((self, "I"))
        elif (draw := model.random.random()) < DISEASE["recovery"] + DISEASE["death"]:
            model.changes.append((self, "D" if draw < DISEASE["death"] else "R"))


class MesaSIR(MesaModel):
    def setup(self, n: int) -> None:
        self.living = list(MesaPerson.create_agents(self, n))
        self.active, self.susceptible = self.agents.select(lambda _: True), n - n // 100
        for person in self.living[: n // 100]:
            person.state = "I"

    def step(self) -> None:
        self.changes: list[Any] = []
        self.active.do("step")
        for person, state in self.changes:
            person.state = state
            if state == "I":
                self.susceptible -= 1
            else:
                self.active.remove(person)
        self.living = [person for person in self.living if person.state != "D"]

    def value(self) -> float:
        return self.susceptible / len(self.agents)


def epidemic(n: int, steps: int) -> Any:
    return SIR(n, **DISEASE, infected=n // 100, rng=0).run(steps).susceptible / n


# Wealth exchange, well mixed: each agent that has a coin gives one to another. The value is the share with none.


class MesaTrader(mesa.Agent):
    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.wealth = 1

    def give(self) -> None:
        while (other := self.random.choice(self.model.traders)) is self:
            pass
        self.wealth -= 1
        other.wealth += 1


class MesaWealth(MesaModel):
    def setup(self, n: int) -> None:
        self.traders = list(MesaTrader.create_agents(self, n))

    def step(self) -> None:
        for trader in [trader for trader in self.traders if trader.wealth]:
            trader.give()

    def value(self) -> float:
        return sum(not trader.wealth for trader in self.traders) / len(self.traders)


class Trader(Agent):
    def give(self) -> None:
        self.wealth -= 1
        self.random_neighbor().wealth += 1


class ObjectWealth(Model):
    def setup(self, n: int) -> None:
        for _ in range(n):
            Trader(self, wealth=1)

    def step(self) -> None:
        for trader in [trader for trader in self.agents if trader.wealth]:
            trader.give()

    def observe(self) -> Any:
        return {"value": (self.agents.get("wealth") == 0).mean()}


class ColumnWealth(Model):
    def setup(self, n: int) -> None:
        self.agents, self.others = Columns(n, wealth=1), self.space.neighbors(n)

    def step(self) -> None:
        gives = self.agents.wealth > 0
        self.agents.wealth += np.bincount(self.others.pick(self.rng)[gives], minlength=len(gives)) - gives

    def observe(self) -> Any:
        return {"value": 1 - np.count_nonzero(self.agents.wealth) / len(self.agents)}


# Schelling's model: those with under half their neighbours alike move to empty sites. The value is the mean share.


class Resident:
    def look(self) -> None:
        others = self.others()
        self.alike = sum(other.kind == self.kind for other in others) / len(others) if others else 1


class MesaResident(Resident, discrete_space.CellAgent):
    def others(self) -> Any:
        return list(self.cell.neighborhood.agents)


class MesaSchelling(MesaModel):
    def setup(self, side: int) -> None:
        self.grid = discrete_space.OrthogonalMooreGrid((side, side), torus=True, capacity=1, random=self.random)
        for i, cell in enumerate(self.random.sample(self.grid.all_cells.cells, side**2 * 4 // 5)):
            resident = MesaResident(self)
            resident.cell, resident.kind = cell, i % 2
        self.agents.do("look")

    def step(self) -> None:
        for resident in self.agents.select(lambda resident: resident.alike < 0.5):
            resident.cell = self.grid.select_random_empty_cell()
        self.agents.do("look")

    def value(self) -> float:
        return np.mean(self.agents.get("alike"))


class ObjectResident(Resident, Agent):
    others = Agent.neighbors


class ObjectSchelling(Model):
    def setup(self, side: int) -> None:
        self.space = Grid(side)
        for i in range(side**2 * 4 // 5):
            ObjectResident(self, position=self.space.random_vacancy(self.random), kind=i % 2)
        self.agents.do("look", shuffle=False)

    def step(self) -> None:
        for resident in self.agents.select(lambda resident: resident.alike < 0.5):
            resident.position = self.space.random_vacancy(self.random)
        self.agents.do("look", shuffle=False)

    def observe(self) -> Any:
        return {"value": self.agents.get("alike").mean()}


class ColumnSchelling(Model):
    def setup(self, side: int) -> None:
        self.space, n = Grid(side), side**2 * 4 // 5
        self.agents = Columns(
            n, position=self.space.random_positions(n, self.rng, distinct=True), kind=np.arange(n) % 2
        )
        self.look()

    def look(self) -> None:
        ones = self.space.neighbors(self.agents.position).mean(self.agents.kind)
        self.agents.alike = np.where(self.agents.kind, ones, 1 - ones)

    def step(self) -> None:
        moves, position = self.agents.alike < 0.5, self.agents.position
        position[moves] = self.space.random_vacancies(moves.sum(), self.rng, taken=position[~moves])
        self.look()

    def observe(self) -> Any:
        return {"value": self.agents.alike.mean()}


# The voter model on a network: all copy a neighbour at once. The value is the share that has just changed its mind.


class MesaVoter(discrete_space.FixedAgent):
    def listen(self) -> None:
        self.heard = self.cell.neighborhood.select_random_cell().agents[0].opinion


class Voting:
    changed = 0.0

    def adopt(self) -> None:
        changes = 0
        for voter in self.agents:
            changes += voter.opinion != voter.heard
            voter.opinion = voter.heard
        self.changed = changes / len(self.agents)

    def value(self) -> float:
        return self.changed

    def observe(self) -> Any:
        return {"value": self.changed}


class MesaVoting(Voting, MesaModel):
    def setup(self, graph: Any) -> None:
        for cell in discrete_space.Network(graph, random=self.random).all_cells:
            voter = MesaVoter(self)
            voter.cell, voter.opinion = cell, self.random.random() < 0.5

    def step(self) -> None:
        self.agents.do("listen")
        self.adopt()


class Voter(Agent):
    def listen(self) -> None:
        self.heard = self.random_neighbor().opinion


class ObjectVoting(Voting, Model):
    def setup(self, graph: Any) -> None:
        self.space = graph
        for node in self.space.sites:
            Voter(self, position=node, opinion=self.random.random() < 0.5)

    def step(self) -> None:
        self.agents.do("listen", shuffle=False)
        self.adopt()


class ColumnVoting(Voting, Model):
    def setup(self, graph: Any) -> None:
        self.space = graph
        self.agents, self.near = Columns(len(graph), opinion=self.rng.random(len(graph)) < 0.5), self.space.neighbors()

    def step(self) -> None:
        heard = self.agents.opinion[self.near.pick(self.rng)]
        self.changed, self.agents.opinion = np.count_nonzero(heard != self.agents.opinion) / len(heard), heard


# Vicsek's flock, at 2 birds a unit of area, starting in line. The value is the length of the mean heading.

NOISE, SPEED = 1.0, 0.3


class Bird:
    def look(self) -> None:
        mean = sum((other.heading for other in self.others()), self.heading)
        angle = math.atan2(mean.imag, mean.real) + self.random.uniform(-NOISE, NOISE)
        self.turned = complex(math.cos(angle), math.sin(angle))


class MesaBird(Bird, ContinuousSpaceAgent):
    def others(self) -> Any:
        return self.get_neighbors_in_radius(1)[0]

    def fly(self) -> None:
        self.heading = self.turned
        self.position = self.position + np.array((SPEED * self.heading.real, SPEED * self.heading.imag))


class MesaFlock(MesaModel):
    def setup(self, n: int) -> None:
        side = math.sqrt(n / 2)
        space = ContinuousSpace([[0, side], [0, side]], torus=True, random=self.random, n_agents=n)
        for position in self.rng.random((n, 2)) * side:
            bird = MesaBird(space, self)
            bird.position, bird.heading = position, 1 + 0j

    def step(self) -> None:
        self.agents.do("look")
        self.agents.do("fly")

    def value(self) -> float:
        return abs(np.mean(self.agents.get("heading")))


class ObjectBird(Bird, Agent):
    others = Agent.neighbors

    def fly(self) -> None:
        self.heading = self.turned
        self.move((SPEED * self.heading.real, SPEED * self.heading.imag))


class ObjectFlock(Model):
    def setup(self, n: int) -> None:
        self.space = Continuous(math.sqrt(n / 2))
        for _ in range(n):
            ObjectBird(self, heading=1 + 0j)

    def step(self) -> None:
        self.agents.do("look", shuffle=False)
        self.agents.do("fly", shuffle=False)

    def observe(self) -> Any:
        return {"value": abs(self.agents.get("heading").mean())}


class ColumnFlock(Model):
    def setup(self, n: int) -> None:
        self.space = Continuous(math.sqrt(n / 2))
        self.agents = Columns(n, position=self.space.random_positions(n, self.rng), heading=np.tile([1.0, 0], (n, 1)))

    def step(self) -> None:
        birds = self.agents
        x, y = (birds.heading + self.space.neighbors(birds.position, 1).sum(birds.heading)).T
        angle = np.arctan2(y, x) + self.rng.uniform(-NOISE, NOISE, len(birds))
        birds.heading = np.column_stack([np.cos(angle), np.sin(angle)])
        birds.position = self.space.move(birds.position, SPEED * birds.heading)

    def observe(self) -> Any:
        return {"value": np.hypot(*self.agents.heading.mean(axis=0))}


def values(model: Callable[..., Any], size: Any, steps: int) -> Any:
    return (model(size, seed=0) if issubclass(model, MesaModel) else model(size, rng=0)).run(steps).value


def within(tolerance: float) -> Callable[[Any, Any], bool]:
    """The mean gap between two runs' values, each of which is a share."""
    return lambda ours, theirs: len(ours) == len(theirs) and abs(np.mean(ours.to_numpy() - theirs)) < tolerance


def cases() -> Iterator[Race | Footprint]:
    for n, target in ((100_000, 100), (1000, 20)):
        peers = {"Mesa": partial(values, MesaSIR, n, 60)}
        yield Race(f"SIR, {n:,} agents, 60 steps", partial(epidemic, n, 60), peers, within(2.5 / n**0.5), target)
    script = "import cxkit as cx; cx.agents.SIR(10**7, infection=0.4, recovery=0.1, infected=10**5{}).run(100)"
    yield Footprint("SIR, 10,000,000 agents", script.format(""), 1e9)
    yield Footprint("SIR, 10,000,000 agents on a grid", script.format(", space=cx.agents.Grid((2500, 4000))"), 1e9)
    yield Footprint("SIR, 10,000,000 agents in a plane", script.format(", space=cx.agents.Continuous(100)"), 1e9)

    graph = nx.random_regular_graph(6, 10_000, seed=0)
    for name, size, steps, tolerance, theirs, columns, objects in (
        ("Wealth exchange, 10,000 agents", 10_000, 100, 0.003, MesaWealth, ColumnWealth, ObjectWealth),
        ("Schelling, 100 x 100", 100, 30, 0.02, MesaSchelling, ColumnSchelling, ObjectSchelling),
        ("Voters, 10,000 nodes", graph, 100, 0.02, MesaVoting, ColumnVoting, ObjectVoting),
        ("Flock, 2,000 birds", 2000, 20, 0.03, MesaFlock, ColumnFlock, ObjectFlock),
    ):
        peers = {"Mesa": partial(values, theirs, size, steps)}
        for form, ours, target in (("columns", columns, 20), ("objects", objects, 1)):
            title = f"{name}, {steps} steps, as {form}"
            yield Race(title, partial(values, ours, size, steps), peers, within(tolerance), target)
