"""Training a generator by stochastic gradient ascent on its likelihood.

Expectation-maximisation and Gibbs sampling crawl where the symbols say little about the states. Adam (Kingma and Ba
2015) on the logarithms of the probabilities does not, and the noise of its small batches holds back overfitting.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cx_ext.symbolic.generator_training import Trainer
from cxkit._core.types import Array
from cxkit.symbolic._generators.drafts import Draft, cheapest_groups
from cxkit.symbolic._generators.streams import BEGIN, RESUME, Stream
from cxkit.symbolic._model import normalized

#: The steps of Adam in a round, and its learning rate. At twice the rate, the noise drowns weak structure.
STEPS, RATE = 300, 0.3
#: A step reads this fraction of the data, which sets its noise, but within these numbers of symbols.
STEP_FRACTION, LEAST_STEP, MOST_STEP = 1 / 64, 512, 1 << 16
#: Moving the edges of one symbol takes as long as reading this many symbols.
UPDATE_WORK = 12
#: The codes in one batch, whose vectors should fit in the cache.
MOST_BATCH = 8192
#: A matrix product is efficient once this many windows share it. Past that, longer windows see longer memory.
WINDOWS_PER_SYMBOL, SHORTEST_WINDOW, LONGEST_WINDOW = 6, 32, 2048
#: Windows share no products in a model of up to ONE_VECTOR states, so a few long ones will do.
ONE_VECTOR, FEW_WINDOWS = 16, 2
#: Smaller models overfit less, and noise can fuse their states. They get less rate and prior, down to this fraction.
LEAST_RESTRAINT = 0.25
#: A pass over all the data uses windows of about this length at least.
SHORTEST_TILE = 1024
#: Pseudocounts for each state, spread over all its edges. They keep every edge within reach of the gradient.
PRIOR = 2.0
#: Steps of expectation-maximisation, for a model that the data pin down. They need less of the prior.
REESTIMATES, FINAL_PRIOR = 8, 0.5


@dataclass(frozen=True, eq=False)
class Data:
    """A stream, and the passes of a draft over all of it."""

    stream: Stream

    @cached_property
    def frequencies(self) -> Array:
        return normalized(np.bincount(self.stream.codes, minlength=self.stream.k)[: self.stream.k] + 0.5)

    @property
    def step_size(self) -> float:
        return min(max(len(self.stream) * STEP_FRACTION, LEAST_STEP), MOST_STEP, len(self.stream))

    @property
    def round_work(self) -> float:
        """What a round of training costs for each pair of states."""
        return STEPS * (self.step_size + UPDATE_WORK * self.stream.k)

    def code_length(self, draft: Draft) -> float:
        """In nats."""
        trainer, origins = self._tiled(draft)
        return -trainer.log_likelihood(origins)

    def expected_counts(self, draft: Draft) -> tuple[Array, Array]:
        """Of the edges, and of the first states of trials."""
        trainer, origins = self._tiled(draft)
        counts = trainer.expected_counts(origins)[0]
        return counts[: self.stream.k], counts[self.stream.k + BEGIN].sum(axis=0)

    def _tiled(self, draft: Draft) -> tuple[Trainer, Array]:
        """Long windows that cover the stream once. They do not depend on the draft, so that costs compare."""
        n_batches = math.ceil(len(self.stream) / (2 * MOST_BATCH))
        n_windows = min(self.stream.k, math.ceil(len(self.stream) / n_batches / SHORTEST_TILE))
        length = math.ceil(len(self.stream) / (n_batches * n_windows))
        padding = n_batches * n_windows * length - len(self.stream)
        codes = np.pad(self.stream.codes, (0, padding), constant_values=self.stream.k + RESUME)
        origins = np.arange(0, len(codes), length).reshape(n_batches, n_windows)
        return Trainer(draft.transitions, draft.occupancy, draft.start, codes, n_windows, length), origins


@dataclass(frozen=True, eq=False)
class Job:
    """The ways in which one thread can improve a draft on some `data`. They return early once `stop` is raised."""

    data: Data
    rng: "np.random.Generator"
    stop: Array

    def trained(self, draft: Draft, steps: int = STEPS, rate: float = RATE, least_step: int = 0) -> Draft:
        """The mean over the last two thirds of some steps of Adam, which read windows of the data in random order."""
        n, k = len(self.data.stream), self.data.stream.k
        step_size = min(max(self.data.step_size, least_step), n)
        n_batches = math.ceil(step_size / MOST_BATCH)
        batch_size = step_size / n_batches
        n_windows = FEW_WINDOWS if draft.n_states <= ONE_VECTOR else WINDOWS_PER_SYMBOL * k
        length = int(min(np.clip(batch_size / n_windows, SHORTEST_WINDOW, LONGEST_WINDOW), n))
        shape = (steps, n_batches, round(batch_size / length))
        passes = math.ceil(math.prod(shape) / (n // length))
        tiles = self.rng.permuted(np.tile(np.arange(n // length), (passes, 1)), axis=1)
        origins = np.resize((tiles * length + self.rng.integers(n, size=(passes, 1))) % n, shape)
        restraint = min(max(draft.n_states / ONE_VECTOR, LEAST_RESTRAINT), 1)
        rate *= restraint / (1 + draft.tied)  # a tied edge moves with both of its factors
        trainer, prior = self._trainer(draft, shape[2], length), restraint * PRIOR * self._prior(draft)
        means = trainer.train(origins, prior, rate, draft.tied, steps // 3, self.stop)
        return draft if self.stop[0] else Draft.of_weights(*means, draft.tied)

    def restarted(self, _: Draft, n: int, tied: bool) -> Draft:
        return self.trained(Draft.random(self.data.frequencies, n, tied, self.rng))

    def split(self, draft: Draft, n: int, rarest: bool = False) -> Draft:
        return self.trained(draft.split(n, rarest, self.rng))

    def merged(self, draft: Draft, n: int) -> Draft:
        return self.trained(draft.merged(cheapest_groups(self._merger_costs(draft), n)), STEPS // 2)

    def merged_otherwise(self, draft: Draft, n: int) -> Draft:
        """A tied draft is untied, since it may then need fewer states. Any other merges pairs partly at random."""
        if draft.tied:
            return self.merged(replace(draft, tied=False), n)
        factors = self.rng.lognormal(size=draft.n_states)
        costs = self._merger_costs(draft) * np.outer(factors, factors)
        return self.trained(draft.merged(cheapest_groups(costs, n)), STEPS // 2)

    def reestimated(self, draft: Draft) -> Draft:
        """After some steps of expectation-maximisation, whose long windows also see the slowest changes of state."""
        for _ in range(REESTIMATES):
            if self.stop[0]:
                break
            counts, starts = self.data.expected_counts(draft)
            counts += FINAL_PRIOR * self._prior(draft)[:, None, :]
            visits = counts.sum(axis=(0, 2))
            draft = Draft.of_weights(counts, visits, starts + normalized(visits), draft.tied)
        return draft

    def _merger_costs(self, draft: Draft) -> Array:
        """A rough measure of the likelihood lost by merging each pair of states.

        Nothing is lost if they have the same futures, or the same pasts, or if one is never visited. So it is the
        product of two squared Hellinger distances and of the harmonic mean of the states' probabilities.
        """
        n = len(self.data.stream)
        length = min(n, SHORTEST_TILE)
        origins = self.rng.integers(n, size=(1, min(2 * n, MOST_BATCH) // length))
        _, forward, backward = self._trainer(draft, origins.size, length).expected_counts(origins)
        costs = 1 / np.add.outer(1 / draft.occupancy, 1 / draft.occupancy)
        for beliefs in (forward.astype(float), normalized(backward * draft.occupancy)):
            roots = np.sqrt(beliefs / beliefs.sum(axis=0))
            costs *= np.maximum(1 - roots.T @ roots, 1e-9)
        return np.asarray(costs)

    def _prior(self, draft: Draft) -> Array:
        """A distribution over symbol and target, which favours the states into which that symbol already leads."""
        arrivals = normalized(draft.occupancy @ draft.transitions)
        return np.asarray(self.data.frequencies[:, None] * (0.75 * arrivals + 0.25 / draft.n_states))

    def _trainer(self, draft: Draft, n_windows: int, length: int) -> Trainer:
        return Trainer(draft.transitions, draft.occupancy, draft.start, self.data.stream.codes, n_windows, length)
