import numpy as np
import pytest
from scipy.optimize import check_grad

from fenbu import FenbuError, InputError
from fenbu.problems import NeuralNetwork


@pytest.fixture
def table(rng):
    x, colour = rng.normal(500, 100, 80), rng.choice(["red", "blue"], 80)
    label = np.where((x > 500) ^ (colour == "red"), "yes", "no")
    return {"x": x, "colour": colour, "label": label}


def test_it_learns_exclusive_or_and_predicts_labels(table):
    network = NeuralNetwork(table, "label", hidden=4)
    found = network.solve(budget=3000, seed=0)
    assert (found.objective, found.optimal) == (0, True)
    assert network.inputs == ["x", "colour=blue", "colour=red"]
    new = {"colour": ["red", "red"], "x": [350.0, 650.0]}
    assert network.predict(found.solution, new).tolist() == ["yes", "no"]


@pytest.mark.parametrize("target", ["label", "x"])
@pytest.mark.parametrize("hidden", [(), 3, (3, 2)])
def test_gradients_and_batches_agree_with_plain_code(table, target, hidden, rng):
    network = NeuralNetwork(table, target, hidden, "log-loss" if target == "label" else "absolute")
    points = network.starts(3, rng)
    assert network(points) == pytest.approx([network.verify(network.decode(x)) for x in points])
    parts = [lambda x, k=k: network._stand_in(x)[k] for k in (0, 1)]
    assert check_grad(*parts, points[0]) < 1e-3


def test_a_loss_without_a_gradient_is_minimised_for_whole_populations(rng):
    x = rng.uniform(-1, 1, (60, 1))
    y = 3 * x[:, 0] + 10 * (np.arange(60) < 12)
    widths = set()

    def median_error(targets, predictions):
        widths.add(len(predictions))
        return np.median(abs(predictions - targets), axis=1)

    found = NeuralNetwork(x, y, hidden=(), loss=median_error).solve(budget=3000, seed=0)
    assert found.objective < 1e-3  # Least squares is pulled about 2 away by the outliers.
    assert found.solution[0]["weights"][0][0] == pytest.approx(3, abs=0.01)
    assert max(widths) >= 16


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "lable"}, "Did you mean 'label'"),
        ({"target": [1, 2]}, "2 values for 80 rows"),
        ({"target": "label", "loss": "eror"}, "Did you mean 'error'"),
        ({"target": "label", "loss": "squared"}, "not a number"),
        ({"target": "label", "hidden": 0}, "hidden"),
    ],
)
def test_bad_input_is_named(table, options, message):
    with pytest.raises(InputError, match=message):
        NeuralNetwork(table, **options)


def test_a_loss_must_give_a_number_for_each_network(table):
    with pytest.raises(FenbuError, match="The loss returned"):
        NeuralNetwork(table, "x", loss=lambda y, p: p - y).solve(budget=5)
