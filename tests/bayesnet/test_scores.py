"""The reference figures are those of R's bnlearn 5.1."""

import math
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from fenbu import InputError, bayesnet
from fenbu.bayesnet import DiscreteScore
from fenbu.stats.columns import Columns
from fenbu.stats.dataset import Dataset

DISCRETE = ["AB", "AC", "BC", "BE", "CE", "DE", "EF"]
GAUSSIAN = ["AC", "BC", "CD", "AE", "DE"]
ARITIES = [2, 3, 4, 2, 5]


def reference(data_folder, kind):
    edges = [tuple(edge) for edge in (DISCRETE if kind == "discrete" else GAUSSIAN)]
    return edges, data_folder / f"tables/ref_{kind}.csv"


def by_definition(rows, name, child, parents):
    arity, contexts = ARITIES[child], math.prod(ARITIES[p] for p in parents)
    cells = Counter(map(tuple, rows[:, [*parents, child]]))
    totals = Counter(map(tuple, rows[:, parents]))
    if name in ("k2", "bdeu"):
        a = 1 if name == "k2" else 3 / contexts / arity
        return sum(math.lgamma(a + n) - math.lgamma(a) for n in cells.values()) - sum(
            math.lgamma(a * arity + n) - math.lgamma(a * arity) for n in totals.values()
        )
    price = {"loglik": 0, "aic": 1, "bic": math.log(len(rows)) / 2}[name]
    fit = sum(n * math.log(n / totals[cell[:-1]]) for cell, n in cells.items())
    return fit - price * contexts * (arity - 1)


@pytest.mark.parametrize("name", ["loglik", "aic", "bic", "k2", "bdeu"])
@pytest.mark.parametrize("copies", [1, 3])
def test_scores_follow_their_definitions(rng, name, copies):
    rows = rng.integers(ARITIES, size=(70, 5))
    data = Dataset(rows.repeat(copies, axis=0), Columns.numbered(ARITIES))
    score = DiscreteScore(data, name, sample_size=3, copies=copies)
    expected = [by_definition(rows, name, 1, sorted(({0, 4} ^ {v}) - {1})) for v in range(5)]
    assert score.toggled(1, np.array([4, 0])) == pytest.approx(expected)
    assert score.local(1, [0, 4]) == pytest.approx(expected[1])
    assert score.local(1, [0, 2, 4]) <= score.ceiling(1, [0, 4])


@pytest.mark.parametrize(
    ("kind", "name", "size", "expected"),
    [
        ("discrete", "loglik", 1, -861.627411383015),
        ("discrete", "bic", 1, -983.488710813619),
        ("discrete", "mdl", 1, -983.488710813619),
        ("discrete", "aic", 1, -907.627411383015),
        ("discrete", "k2", 1, -924.611893133011),
        ("discrete", "bdeu", 1, -986.679718026818),
        ("discrete", "bdeu", 10, -937.162714633619),
        ("gaussian", "loglik", 1, -803.249771815731),
        ("gaussian", "bic", 1, -837.788548210641),
        ("gaussian", "aic", 1, -818.249771815731),
        ("gaussian", "bge", 1, -853.676867590958),
    ],
)
def test_reference_scores(data_folder, kind, name, size, expected):
    found = bayesnet.score(*reference(data_folder, kind), name, sample_size=size)
    assert found == pytest.approx(expected, rel=1e-11)


def test_reference_priors_of_bge(data_folder):
    edges, path = reference(data_folder, "gaussian")
    data, graph = Dataset(bayesnet.read_table(path).numbers()), bayesnet.fit(edges, path).graph
    for options, expected in [
        ({"prior_mean": 0}, -865.016148823183),
        ({"sample_size": 5, "freedom": 12}, -841.22919388209),
    ]:
        score = bayesnet.GaussianScore(data, "bge", standardize=False, **options)
        assert sum(score.local(i, graph.parents(i)) for i in range(5)) == pytest.approx(expected)


def test_reference_parameters(data_folder):
    table = bayesnet.fit(*reference(data_folder, "discrete"), sample_size=10).table("C")
    assert table[0, 0] == pytest.approx([0.811932555123217, 0.0765239948119325, 0.111543450064851])
    intercept, sd, slopes = bayesnet.fit(*reference(data_folder, "gaussian")).regression("C")
    assert (intercept, sd) == pytest.approx((0.554815832883709, 1.07080805034288))
    assert slopes == pytest.approx({"A": 0.890686051860183, "B": -0.405004913697615})


@pytest.mark.parametrize(
    ("test", "names", "expected"),
    [
        ("g", "AB", (34.3160445344756, 2, 3.53480620730111e-08)),
        ("g", "AEC", (6.41054685390586, 6, 0.378804252264307)),
        ("g", "AEBCD", (33.5753586143233, 48, 0.943241156713981)),
        ("mi-adf", "CFE", (1.32368815923091, 4, 0.857343861277407)),
        ("mi-adf", "CDAB", (0, 28, 1)),
        ("mi-adf", "AEBCD", (0, 17, 1)),
        ("g-adjusted", "CDAB", (37.922220193929, 28, stats.chi2.sf(37.922220193929, 28))),
        ("chi-square", "AD", (4.68387634709949, 6, 0.584949045335238)),
        ("chi-square", "CDAB", (44.5359488960471, 36, 0.155494088343501)),
        ("fisher-z", "AB", (1.54774446847226, 97, 0.121683831148588)),
        ("fisher-z", "ADC", (-0.257117661399201, 96, 0.797087943944256)),
        ("fisher-z", "BEAD", (0.327056198641957, 95, 0.743625379965541)),
    ],
)
def test_reference_tests(data_folder, test, names, expected):
    path = reference(data_folder, "gaussian" if test == "fisher-z" else "discrete")[1]
    x, y, *given = names
    assert bayesnet.independence(path, x, y, given, test) == pytest.approx(expected)


@pytest.mark.parametrize(("test", "power"), [("g", 0), ("chi-square", 1)])
def test_tests_agree_with_scipy(rng, test, power):
    x, y = rng.integers(3, size=(2, 200))
    expected = stats.chi2_contingency(stats.contingency.crosstab(x, y).count, lambda_=power)
    found = bayesnet.independence({"x": x, "y": y}, "x", "y", test=test)
    assert found == pytest.approx((expected.statistic, expected.dof, expected.pvalue))


def test_a_score_needs_complete_rows():
    with pytest.raises(InputError, match="row 3, column 'b': the value is missing"):
        bayesnet.score([("a", "b")], {"a": list("xyxy"), "b": ["u", "v", None, "u"]})
