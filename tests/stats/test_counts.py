import numpy as np
import pytest
from scipy import stats

from fenbu import InputError, LimitError
from fenbu.stats import information
from fenbu.stats.columns import Columns
from fenbu.stats.counts import crosstab, row_set
from fenbu.stats.dataset import Dataset


@pytest.mark.parametrize("count", [1, 63, 64, 65, 700])
@pytest.mark.parametrize(
    "arities",
    [[2, 2, 2, 2], [3, 1, 5, 2], [1, 1, 1, 1], [9, 8, 7, 6], [70, 2, 3, 1], [300, 2, 2, 3]],
)
def test_counts_by_either_route(rng, count, arities):
    rows, chosen = rng.integers(arities, size=(count, 4)), rng.random(count) < 0.7
    data = Dataset(rows, Columns.numbered(arities))
    indicators = np.hstack([np.eye(a, dtype=int)[rows[:, j]] for j, a in enumerate(arities)])
    assert data.marginal_counts().tolist() == indicators.sum(axis=0).tolist()
    for family in ([0], [2, 1], [3, 0, 2]):
        shape = [arities[j] for j in family]
        cells = np.ravel_multi_index(rows[:, family].T, shape)
        expected = np.zeros((np.prod(shape), sum(arities)), int)
        np.add.at(expected, cells[chosen], indicators[chosen])
        assert (crosstab(*data.packed, np.array(family), row_set(chosen)) == expected).all()
        assert (data.counts(family).ravel() == np.bincount(cells, minlength=len(expected))).all()


def test_information(rng):
    rows = rng.integers([2, 3, 4], size=(300, 3))
    rows[:100, 2] = rows[:100, 1]
    data, table = Dataset(rows), stats.contingency.crosstab(rows[:, 1], rows[:, 2]).count
    g, pearson = (stats.chi2_contingency(table, lambda_=power).statistic for power in (0, 1))
    assert information.entropy(data, [1, 2]) == pytest.approx(stats.entropy(table.ravel()))
    assert information.mutual_information(data)[2, 1] == pytest.approx(g / 600)
    assert information.chi_square(data)[1, 2] == pytest.approx(pearson)


def test_what_kernels_could_not_survive_is_refused():
    for bad in (2, -1, 0.5):
        with pytest.raises(InputError, match="whole codes from 0 to 1"):
            Dataset([[0, bad]], Columns.numbered([2, 2]))
    with pytest.raises(LimitError):
        Dataset(np.zeros((1, 30), int)).counts(range(30))
