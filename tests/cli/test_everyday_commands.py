import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from fenbu import bayesnet, bma, cluster
from fenbu.cli.app import main
from fenbu.tables import read_table

WILDCATTER = Path(__file__).parents[2] / "examples" / "wildcatter" / "problem.toml"
ODD = "=<b>$a_1$"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    kind = rng.integers(0, 2, 80)
    x = 9 * kind + rng.standard_normal(80)
    table = {"x": x, ODD: rng.standard_normal(80), "y": 2 * x + rng.standard_normal(80)}
    read_table(table | {"kind": np.array(["plain", ODD])[kind]}).write("data.csv")

    def command(*words):
        main(list(map(str, words)))
        printed = capsys.readouterr().out
        return json.loads(printed) if "--json" in words else printed

    return command


def drawn(name="plot.svg"):
    return "\n".join(ElementTree.parse(name).getroot().itertext())


def test_estimate(run):
    values = read_table("data.csv")["x"][:]
    words = "estimate", "data.csv", "--column", "x"
    found = run(*words, "--prior", "Normal(0, 1)", "--sigma", 1, "--null", 0, "--json")
    assert found["mean"] == pytest.approx(values.sum() / 81)
    assert "95% interval" in run(*words, "--plot", "plot.svg")
    assert "mean of x" in drawn()
    assert ODD in run(*words, "--by", "kind", "--plot", "plot.svg")
    assert ODD in drawn()
    shares = run("estimate", "data.csv", "--column", "kind", "--prior", "dirichlet(1)", "--json")
    assert shares["mle"][ODD] == (values > 4.5).mean()


def test_average(run):
    fit, words = bma.fit("data.csv", "y", g=50), ("average", "data.csv", "--target", "y", "--g", 50)
    found = run(*words, "--predict", "data.csv", "--output", "out.csv", "--json")
    assert found["inclusion"] == fit.inclusion
    assert read_table("out.csv")["y mean"][:] == pytest.approx(fit.predict("data.csv"))
    assert "95% intervals" in run(*words, "--predict", "data.csv", "--plot", "plot.svg")
    assert ODD in drawn()


@pytest.mark.parametrize("columns", [["x", "y", ODD, "kind"], ["x", "y"], ["x"], ["kind"]])
def test_cluster(run, columns):
    groups, words = cluster.fit("data.csv", columns=columns), ("cluster", "data.csv")
    found = run(
        *words, "--columns", *columns, "--output", "out.csv", "--plot", "plot.svg", "--json"
    )
    assert found["labels"] == groups.labels.tolist() == read_table("out.csv")["cluster"].tolist()
    assert f"0 ({groups.sizes[0]})" in drawn()
    assert ",=" not in Path("out.csv").read_text()
    assert "log evidence" in run(*words, "--columns", *columns)


def test_decide(run):
    found = run("decide", WILDCATTER, "--json")
    assert (found["experiment"], found["evsi"]) == ("seismic", pytest.approx(12.5))
    assert "run seismic" in run("decide", WILDCATTER, "--tree", "tree.svg", "--plot", "plot.svg")
    assert "diffuse (0.41)" in drawn("tree.svg")
    assert "0.611" in drawn()


def test_decide_on_a_network(run):
    ill = bayesnet.Node("ill", ["yes", "no"], [0.1, 0.9])
    test = bayesnet.Node("test", ["+", "-"], {"yes": 0.9, "no": 0.2}, ["ill"])
    Path("folder").mkdir()
    bayesnet.build(ill, test).write("folder/net.bif")
    Path("folder/problem.toml").write_text(
        '[network]\nfile = "net.bif"\nstate = "ill"\nobserve = { test = 1 }\n'
        "[losses]\ntreat = 20\nwait = { yes = 100, no = 0 }\n"
    )
    found = run(
        "decide", "folder/problem.toml", "--tree", "tree.svg", "--plot", "plot.svg", "--json"
    )
    assert found["policy"] == {"+": "treat", "-": "wait"}
    assert found["value"] == pytest.approx(0.27 * 20 + 0.01 * 100 + 1)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("estimate data.csv --column x --prior beta(1)", "Cannot read the prior"),
        ("average data.csv --target y --output out.csv", "--predict"),
        ("cluster data.csv --output ./data.csv", "would be lost"),
        ("cluster data.csv --plot plot.bmp", "picture format"),
        ("decide bad.toml", "bad.toml: Action 'drill' has no payoff for the state 'wet'"),
    ],
)
def test_a_mistake_gets_one_message(run, capsys, words, message):
    Path("bad.toml").write_text(WILDCATTER.read_text().replace("wet = 50, ", ""))
    with pytest.raises(SystemExit, match="2"):
        run(*words.split())
    assert message in capsys.readouterr().err
