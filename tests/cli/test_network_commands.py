import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from fenbu import bayesnet
from fenbu.bayesnet import LinearNode, Node
from fenbu.cli.app import main


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    net = bayesnet.build(
        Node("rain", ["yes", "no"], 0.3),
        Node("<b>$x$", [">=5", "NA"], 0.4),
        Node("wet", ["yes", "no"], [[0.99, 0.9], [0.8, 0.0]], ["rain", "<b>$x$"]),
    )
    net.write("net.bif")
    Path("data.csv").write_text(
        "\n".join(
            map(";".join, [["rain", "hose", "wet"], *zip(*net.simulate(900).values(), strict=True)])
        ).replace("NA", "off")
    )
    linear = bayesnet.build(LinearNode("x", 1, 3), LinearNode("y", 0, 4, {"x": 1}))
    linear.simulate(200).write("numbers.csv")
    linear.write("linear.json")


@pytest.fixture
def run(capsys):
    def command(line):
        main(line.split())
        printed = capsys.readouterr().out
        return json.loads(printed) if "--json" in line else printed

    return command


def test_learn(run):
    found = run("learn data.csv -o out.net --average exact --plot out.png --json")
    assert sorted(found["edges"]) == [["hose", "wet"], ["rain", "wet"]]
    assert sorted(e[:2] for e in found["edge_probabilities"] if e[2] > 0.5) == sorted(
        found["edges"]
    )
    assert bayesnet.read("out.net").parents("wet") == ["rain", "hose"]
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")
    summary = run("learn data.csv --require wet rain --ignore hose")
    assert "rain <- wet" in summary
    assert "Left out hose" in summary
    assert "linear Gaussian" in run("learn numbers.csv -o out.json")


def test_query(run):
    found = run("query net.bif --given <b>$x$=>=5 --given wet=yes --plot out.svg --json")
    assert found["marginals"]["rain"]["yes"] == pytest.approx(0.297 / 0.857)
    texts = {text.text for text in ElementTree.parse("out.svg").iterfind(".//{*}text")}
    assert {"<b>$x$", "= >=5", "yes  34.7%"} < texts
    assert run("query net.bif rain") == "rain  yes 0.3  no 0.7\n"
    assert "Approximate (gibbs)" in run("query net.bif --method gibbs --samples 500")
    assert run("query net.bif --explain --json")["probability"] == pytest.approx(0.42)
    assert run("query net.bif wet rain --joint --json")["joint"][1][2] == pytest.approx(0.224)
    assert run("query linear.json y --json")["marginals"]["y"] == pytest.approx(
        {"mean": 1, "sd": 5}
    )
    assert run("query linear.json --joint --json")["joint"]["covariance"][0] == pytest.approx(
        [9, 9]
    )


def test_query_writes_tables(run):
    Path("rows.csv").write_text("rain,<b>$x$,wet\n,NA,yes\nno,NA,\n")
    run("query net.bif --rows rows.csv -o filled.csv")
    assert Path("filled.csv").read_text().splitlines()[1:] == ["yes,NA,yes", "no,NA,no"]
    run("query net.bif wet --rows rows.csv -o guessed.csv")
    assert bayesnet.read_table("guessed.csv")["P(yes)"].tolist() == pytest.approx([0.27, 0])
    run("query net.bif --simulate 5 --given rain=no -o drawn.csv")
    assert bayesnet.read_table("drawn.csv")["rain"].tolist() == ["no"] * 5


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("learn nothing.csv", "Cannot read nothing.csv"),
        ("learn data.csv -o data.csv", "would be lost"),
        ("learn data.csv -o net.txt", "Unknown format"),
        ("learn numbers.csv -o net.bif", "Save it as .json"),
        ("learn data.csv --ignore Rain", "Did you mean 'rain'"),
        ("query data.csv", "Unknown format"),
        ("query net.bif --given rain", "name=state"),
        ("query net.bif --given rain=Yes", "Did you mean 'yes'"),
        ("query net.bif --given rain=yes rain=no", "both"),
        ("query net.bif --given rain=no <b>$x$=NA wet=yes", "probability zero"),
        ("query net.bif --joint --method loopy", "Choose one"),
        ("query net.bif --simulate 5", "--output"),
    ],
)
def test_mistakes_exit_with_one_message(capsys, line, message):
    with pytest.raises(SystemExit, match="2"):
        main(line.split())
    assert message in capsys.readouterr().err
