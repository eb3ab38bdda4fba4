"""What the three forms of the SIR model share."""

from cxkit._core.options import probability
from cxkit._core.results.style import counted
from cxkit.agents._models.builtin import BuiltIn


class Compartments(BuiltIn):
    """`infection`, `recovery` and `death` may be assigned between steps. They are checked when next used."""

    COLUMNS = ("susceptible", "infected", "recovered", "dead")
    infection: float
    recovery: float
    death: float

    def __repr__(self) -> str:
        counts = ", ".join(f"{n:,{'.0f' if n > 999 else '.3g'}} {name}" for name, n in BuiltIn.observe(self).items())
        return f"<{type(self).__name__} after {counted(self.steps, 'step')}: {counts}>"

    def _probabilities(self) -> tuple[float, ...]:
        probabilities = tuple(probability(getattr(self, name), name) for name in ("infection", "recovery", "death"))
        if probabilities[1] + probabilities[2] > 1 + 1e-12:
            raise ValueError(f"recovery and death must add up to at most 1, not {self.recovery} + {self.death}")
        return probabilities

    def _susceptible(self, population: float, infected: float, recovered: float) -> float:
        if infected + recovered > population * (1 + 1e-15 * isinstance(infected, float)):
            raise ValueError(f"{infected:,} infected and {recovered:,} recovered exceed the population, {population:,}")
        return max(population - infected - recovered, 0)
