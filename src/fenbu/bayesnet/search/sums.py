"""The posterior over graphs, summed over the orders of the nodes.

Given an order, each node's parents are independent of the others' (Friedman and Koller 2003). Every
order is equally likely beforehand, so a graph's prior is in proportion to the orders that fit it.
"""

import math
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.special import softmax

from fenbu.arrays import Floats, Ints
from fenbu.bayesnet.graph import Graph
from fenbu.bayesnet.inference.answers import Accuracy
from fenbu.bayesnet.search import subsets
from fenbu.bayesnet.search.orders import order_search
from fenbu.bayesnet.search.task import Task
from fenbu.kernels import kernel

# Each node's possible parents, and unless the user says otherwise the most that it takes of them
# where they are not all the other nodes.
_CANDIDATES, _PARENTS = 12, 4

# Independent chains, the tempered replicas of each, and the orders that each records.
_CHAINS, _REPLICAS, _RECORDS = 4, 4, 500

# The chains agree if no edge's probability has a larger standard error.
_LARGEST_ERROR = 0.05

Averaged = tuple[Floats, list[Graph], Accuracy]


class Sums:
    """For each node, the scores of the sets of its ``candidates``, and their sums over subsets."""

    def __init__(self, candidates: Ints, scores: Floats) -> None:
        self.candidates, self.scores = candidates, scores
        self.sums = subsets.over_subsets(scores, np.logaddexp)
        self.bits = 1 << np.arange(candidates.shape[1])

    def allowed(self, order: Ints) -> Ints:
        """For each node, the set of its candidates that come before it."""
        places = np.argsort(order)
        return (places[self.candidates] < places[:, None]) @ self.bits

    def shares(self, nodes: Ints, allowed: Ints) -> Floats:
        """For each of ``nodes``, the probability that each of its candidates is a parent."""
        lacking = self.sums[nodes[:, None], allowed[:, None] & ~self.bits]
        return -np.expm1(np.minimum(lacking - self.sums[nodes, allowed][:, None], 0.0))

    def draw(self, order: Ints, rng: Generator) -> Graph:
        """A graph that fits ``order``."""
        parents = []
        for child, allowed in enumerate(self.allowed(order).tolist()):
            sets = subsets.subsets_of(allowed)
            chosen = sets[(self.scores[child, sets] + rng.gumbel(size=len(sets))).argmax()]
            parents.append(sorted(subsets.members(int(chosen), self.candidates[child])))
        return Graph.of(parents)

    def matrix(self, shares: Floats) -> Floats:
        """From shares by child and candidate, probabilities by parent and child."""
        matrix = np.zeros((len(shares), len(shares)))
        matrix[self.candidates, np.arange(len(shares))[:, None]] = shares
        return np.minimum(matrix, 1.0)


def exact_average(task: Task, count: int) -> Averaged:
    """Edge probabilities by dynamic programming (Koivisto 2006), and ``count`` exact draws."""
    table, size = Sums(*subsets.all_subset_scores(task, "Or use the mcmc method.")), task.size
    everything, sets = (1 << size) - 1, np.arange(1 << size)
    # The log weight of all ways to begin an order with a set, and of all ways to go on from it.
    ahead, behind = np.full((2, len(sets)), -np.inf)
    ahead[0] = behind[everything] = 0.0
    sizes = np.bitwise_count(sets)
    for k in range(size):
        early, late = sets[sizes == k], sets[sizes == size - 1 - k]
        for v in range(size):
            before = early[early >> v & 1 == 0]
            step = ahead[before] + table.sums[v, subsets.without(before, v)]
            ahead[before | 1 << v] = np.logaddexp(ahead[before | 1 << v], step)
            before = late[late >> v & 1 == 0]
            step = behind[before | 1 << v] + table.sums[v, subsets.without(before, v)]
            behind[before] = np.logaddexp(behind[before], step)
    shares = np.empty(table.candidates.shape)
    for v in range(size):
        before = sets[sets >> v & 1 == 0]
        weights = softmax(ahead[before] + table.sums[v] + behind[before | 1 << v])
        likely = np.flatnonzero(weights > 1e-18)
        shares[v] = weights[likely] @ table.shares(np.full(len(likely), v), likely)
    graphs, nodes = [], np.arange(size)
    for _ in range(count):
        order, placed = np.empty(size, np.int64), 0
        for place in range(size):
            left = nodes[placed >> nodes & 1 == 0]
            logs = table.sums[left, subsets.without(placed, left)] + behind[placed | 1 << left]
            order[place] = left[(logs + task.rng.gumbel(size=len(left))).argmax()]
            placed |= 1 << int(order[place])
        graphs.append(table.draw(order, task.rng))
    return table.matrix(shares), graphs, Accuracy()


def order_mcmc(task: Task, count: int) -> Averaged:
    """Edge probabilities by Gibbs moves of one node, with parallel tempering; ``count`` draws."""
    size, rng, nodes = task.size, task.rng, np.arange(task.size)
    peaks = [order_search(replace(task, effort=task.effort / _CHAINS)) for _ in range(_CHAINS)]
    table, limited = _candidate_sums(task, peaks)
    bits = np.zeros((size, size), np.int64)
    bits[nodes[:, None], table.candidates] = table.bits
    records = math.ceil(_RECORDS * task.effort)
    heats, sweeps = (1 + 3 / math.sqrt(size)) ** -np.arange(_REPLICAS), max(1, min(200 // size, 8))
    shares, orders = np.zeros((_CHAINS, *table.candidates.shape)), []
    for chain, peak in enumerate(peaks):
        replicas = [(peak.order.copy(), table.allowed(peak.order)) for _ in heats]
        for record in range(-(records // 4), records):  # The first are burn-in.
            for heat, replica in zip(heats, replicas, strict=True):
                _relocate(*replica, bits, table.sums, heat, rng.random((sweeps * size, 2)))
            logs = [table.sums[nodes, allowed].sum() for _, allowed in replicas]
            for k in range(record % 2, _REPLICAS - 1, 2):
                if (heats[k] - heats[k + 1]) * (logs[k + 1] - logs[k]) > -rng.exponential():
                    replicas[k], replicas[k + 1] = replicas[k + 1], replicas[k]
            if record >= 0:
                shares[chain] += table.shares(nodes, replicas[0][1]) / records
                orders.append(replicas[0][0].copy())
            task.report(f"order MCMC, chain {chain + 1} of {_CHAINS}")
    error = float(shares.std(axis=0, ddof=1).max(initial=0)) / math.sqrt(_CHAINS)
    detail = f"{_CHAINS} chains of {records:,} orders, standard error up to {error:.2g}{limited}"
    graphs = [table.draw(orders[k * len(orders) // count], rng) for k in range(count)]
    accuracy = Accuracy("mcmc", error <= _LARGEST_ERROR, error, detail)
    return table.matrix(shares.mean(axis=0)), graphs, accuracy


def _candidate_sums(task: Task, peaks: list[Graph]) -> tuple[Sums, str]:
    """The sums over each node's likeliest parents, and a phrase on what that leaves out."""
    if task.size <= _CANDIDATES + 1:
        return Sums(*subsets.all_subset_scores(task, "")), ""
    widest, known = max(int(peak.degrees.max()) for peak in peaks), task.knowledge
    most = min(known.most, _CANDIDATES, max(_PARENTS, widest + 1))
    task, ranks = replace(task, knowledge=replace(known, most=most)), np.zeros((task.size,) * 2)
    for child, row in enumerate(ranks):
        # Parents at the peaks come first, then children, then what gains most alone or added.
        found = (task.plain(child, peaks[0].table[child, :k]) for k in (0, peaks[0].degrees[child]))
        alone, beside = ((scores[child] - scores).argsort().argsort() for scores in found)
        row += 1 - np.minimum(alone, beside) / task.size
    ranks = np.maximum(ranks, ranks.T)  # A likely edge may well point the other way.
    for peak in peaks:
        for parent, child in peak.edges:
            ranks[child, parent] += 100
            ranks[parent, child] += 1
    ranks[known.barred] = -1
    for parent, child in known.required.edges:
        ranks[child, parent] = np.inf
    np.fill_diagonal(ranks, -2)
    candidates = np.argsort(-ranks, axis=1)[
        :, : max(_CANDIDATES, int(known.required.degrees.max()))
    ]
    scores = np.array([subsets.subset_scores(task, i, row) for i, row in enumerate(candidates)])
    return Sums(
        candidates, scores
    ), f", each node with up to {most} of {_CANDIDATES} likely parents"


@kernel
def _relocate(
    order: Ints, allowed: Ints, bits: Ints, sums: Floats, heat: float, draws: Floats
) -> None:
    """For each row of ``draws``, take a node out and draw its new place given the rest."""
    size = len(order)
    weights = np.zeros(size)
    for turn in range(len(draws)):
        home = int(draws[turn, 0] * size)
        node = order[home]
        for place in range(home, 0, -1):
            order[place] = order[place - 1]
        mask, others, top = np.int64(0), 0.0, sums[node, 0]
        weights[0] = top
        for place in range(1, size):
            other = order[place]
            bit = bits[other, node]
            if bit:
                others += sums[other, allowed[other] & ~bit] - sums[other, allowed[other] | bit]
            mask |= bits[node, other]
            weights[place] = others + sums[node, mask]
            top = max(top, weights[place])
        total = 0.0
        for place in range(size):
            total += math.exp(heat * (weights[place] - top))
            weights[place] = total
        goal, allowed[node] = 0, 0
        for place in range(1, size):
            other = order[place]
            allowed[other] |= bits[other, node]
            if weights[place - 1] <= draws[turn, 1] * total:
                goal, order[place - 1] = place, other
                allowed[other] ^= bits[other, node]
                allowed[node] |= bits[node, other]
        order[goal] = node
