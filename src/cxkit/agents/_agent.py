"""An agent as an object."""

import copy
from typing import Any, NoReturn, Self

import numpy as np

from cx_ext.agents.object_agents import Resident
from cxkit.agents._model import Model

OWN = ("model", "space", "random", "id", "_dice", "_position", "_site", "_slot", "_removed")


class Agent(Resident):
    """The base of a user's agents. Making one adds it to the model, and puts it in the model's space.

    It stands at `position`, by default a random one. Other keywords become its attributes. ``self.model``,
    ``self.space`` and ``self.random`` are the model's, and ``self.id`` counts births from 0. It looks round with
    `neighbors` and `random_neighbor`, and moves with `walk`, with `move`, or by assigning to `position`.
    """

    def __init__(self, model: Model, /, *, position: Any = None, **attributes: Any) -> None:
        if not isinstance(model, Model):
            raise TypeError(f"an agent's first argument must be its model, not {model!r}")
        for name in attributes:
            if name in OWN:
                raise ValueError(f"an agent sets its own {name!r}; choose another name")
        self.__dict__ = dict(vars(self))  # Python reads attributes twice as fast from a dict that shares no keys
        self.model, self.space, self.random, self._dice = model, model._space, model.random, model._roster._dice
        self.space._enter(self, self.space._anywhere(self.random) if position is None else position)
        self.id = model._roster._enrol(self)
        for name, value in attributes.items():
            setattr(self, name, value)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.id}{', removed' * self._removed}>"

    def step(self) -> None:
        """What the agent does in its turn. By default, nothing."""

    def move(self, by: Any) -> None:
        """Moves by a vector, round periodic axes and back from walls."""
        self._check()
        self.position = self.space._shifted(self._position, by)

    def spawn(self, **changes: Any) -> Self:
        """A new agent of this class, in this place, with these changes to a shallow copy of each attribute."""
        child = type(self).__new__(type(self))
        inherited = {name: _inherit(value) for name, value in self._attributes().items()}
        Agent.__init__(child, self.model, **{"position": self._position, **inherited, **changes})
        return child

    def remove(self) -> None:
        """Takes the agent out of the model and its space, if it is still there."""
        if not self._removed:
            self._check()
            self.space._leave(self)
            self.model._roster._strike_off(self)
            self._removed = True

    @property
    def removed(self) -> bool:
        return self._removed

    def _attributes(self) -> dict[str, Any]:
        """The user's own."""
        state: Any = object.__getstate__(self)
        return (state[0] or {}) | state[1] if isinstance(state, tuple) else state or {}  # a pair if there are slots

    def _state(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in OWN} | self._attributes()

    def _attribute_names(self) -> list[str]:
        defaults = [
            name
            for kind in type(self).__mro__
            for name, value in vars(kind).items()
            if name[0] != "_" and name.islower() and isinstance(value, int | float | str)
        ]
        own = [name for name in self._attributes() if name[0] != "_"]
        return ["position"] * (self._position is not None) + own + defaults

    def __reduce__(self) -> tuple[Any, ...]:
        """The model's roster holds the rest."""
        return _shell, (type(self), self.id), {"model": self.model}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            object.__setattr__(self, name, value)

    def __copy__(self) -> NoReturn:
        raise TypeError("a copy of an agent would be in no model; use agent.spawn()")


def _shell(kind: type[Agent], number: int) -> Agent:
    agent = kind.__new__(kind)
    agent.id, agent.__dict__ = number, {}
    return agent


def _inherit(value: Any) -> Any:
    return copy.copy(value) if isinstance(value, list | dict | set | np.ndarray) else value
