import json

import pytest

from fenbu.cli.app import main

FILES = {
    "towns.csv": ("x,y\n0,0\n3,4\n3,0\n0,4\n", 14, "Cities in the order"),
    "roads.tsp": (
        "DIMENSION: 3\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: UPPER_ROW\n"
        "EDGE_WEIGHT_SECTION\n3 4 5\n",
        12,
        "length 12",
    ),
    "jobs.txt": ("3 2\n0 3 1 2\n1 4 0 1\n0 2 1 2\n", 8, "Start times"),
    "flow.txt": ("3 2\n3 1 2\n2 4 2\n", 9, "Jobs in order"),
    "bins.txt": ("4\n10\n6.5\n3.5\n5\n5\n", 2, "bins 2 (optimal)"),
    "sack.txt": ("3 10\n6 5\n7 6\n5 5\n", 11, "  0 2"),
}


@pytest.fixture
def solve(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, (text, _, _) in FILES.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "two.txt").write_text("2\n a\n 10 1 1\n6\n b\n 10 2 2\n7\n4\n")

    def command(line):
        main(["solve", *line.split()])
        return capsys.readouterr().out

    return command


@pytest.mark.parametrize("name", FILES)
def test_solves_prints_and_draws(name, solve, tmp_path):
    _, best, phrase = FILES[name]
    assert json.loads(solve(f"{name} --json --seed 1 --stop-at {best}"))["objective"] == best
    assert phrase in solve(f"{name} --plot answer.svg")
    assert f"{best}" in (tmp_path / "answer.svg").read_text().partition(", verified")[0][-40:]


def test_json_gives_a_tour_from_zero_and_start_times_by_job(solve):
    assert json.loads(solve("towns.csv --json"))["solution"] in ([0, 2, 1, 3], [0, 3, 1, 2])
    starts = json.loads(solve("jobs.txt --kind jobshop --time-limit 5 --json"))["solution"]
    assert [len(job) for job in starts] == [2, 2, 2]
    assert starts[1][0] == 0


def test_all_instances_are_solved_unless_one_is_named(solve):
    found = json.loads(solve("two.txt --json --time-limit 5"))["instances"]
    assert [(one["name"], one["objective"]) for one in found] == [("a", 1), ("b", 2)]
    assert json.loads(solve("two.txt --instance b --json"))["solution"] == [[0], [1]]


def test_trains_a_network(solve, tmp_path):
    rows = (f"{k * 1.5},{'in' if 3 < k < 8 else 'out'}" for k in range(12))
    (tmp_path / "data.csv").write_text("x,where\n" + "\n".join(rows))
    found = json.loads(solve("data.csv --target where --hidden 4 3 --seed 0 --json --plot n.png"))
    assert (found["objective"], found["classes"]) == (0, ["in", "out"])
    assert [len(layer["biases"]) for layer in found["solution"]] == [4, 3, 2]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("absent.tsp", "Cannot read"),
        ("jobs.txt --kind knapsack", "line 2"),
        ("jobs.txt --time-limit 0", "--time-limit"),
        ("jobs.txt --plot chart.bmp", "picture format"),
        ("jobs.txt --plot absent/chart.png", "no such folder"),
        ("two.txt --plot bins.png", "--instance"),
        ("towns.csv --kind network", "--target"),
    ],
)
def test_bad_input_exits_with_a_message(line, message, solve, capsys):
    with pytest.raises(SystemExit, match="2"):
        solve(line)
    assert message in capsys.readouterr().err


def test_a_table_of_other_numbers_is_not_taken_for_cities(tmp_path, capsys):
    (path := tmp_path / "items.csv").write_text("item,weight,value\na,1,5\nb,2,3\nc,4,4\n")
    with pytest.raises(SystemExit):
        main(["solve", str(path)])
    assert "give the kind tsp" in capsys.readouterr().err
