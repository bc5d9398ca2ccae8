import itertools

import numpy as np
import pytest
from scipy import special, stats

from fenbu.models import Columns, Factors
from fenbu.models.elimination import best_row, elimination_order, log_partition
from fenbu.models.gibbs import Gibbs


def tangle(seed, size):
    """Random factors, all rows, and the sum of the tables at each."""
    rng = np.random.default_rng(seed)
    arities = rng.integers(2, 4, size)
    scopes = [rng.permutation(size)[: rng.integers(1, 4)] for _ in range(size + 2)]
    tables = [rng.normal(0, 0.5, arities[scope]) for scope in scopes]
    rows = np.array(list(itertools.product(*map(range, arities))))
    sums = sum(table[tuple(rows[:, scope].T)] for scope, table in zip(scopes, tables, strict=True))
    return Factors(Columns.numbered(arities), scopes, tables), rows, sums


@pytest.mark.parametrize("seed", range(10))
def test_elimination_agrees_with_enumeration(seed):
    factors, rows, sums = tangle(seed, 8)
    assert factors(rows) == pytest.approx(sums)
    assert log_partition(factors) == pytest.approx(special.logsumexp(sums))
    assert factors(best_row(factors))[0] == pytest.approx(sums.max())


def test_orders_are_narrow_and_stop_at_a_limit(rng):
    tree = [(i, rng.integers(i)) for i in range(1, 500)]
    assert max(map(len, elimination_order(tree, [2] * 500))) == 2
    clique = [*itertools.combinations(range(6), 2), (0, 6)]
    assert elimination_order(clique, [2] * 7, limit=32) == [(6, 0)]
    assert best_row(tangle(0, 8)[0], limit=2) is None


@pytest.mark.parametrize("blocks", [[[0], [1], [2]], [[2, 0], [1, 2]]])
def test_gibbs_reaches_the_distribution_given_the_rest(rng, blocks):
    factors, _, sums = tangle(1, 4)
    chains, gibbs = np.ones((5000, 4), np.uint8), Gibbs(factors, blocks)
    for _ in range(20):
        gibbs.sweep(chains, rng)
    shape = factors.columns.arities
    expected = special.softmax(sums.reshape(shape)[..., 1]).ravel()
    counts = np.bincount(np.ravel_multi_index(chains.T[:3], shape[:3]), minlength=len(expected))
    assert (chains[:, 3] == 1).all()
    assert stats.chisquare(counts, 5000 * expected).pvalue > 0.001
