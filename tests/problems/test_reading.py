import gzip

import numpy as np
import pytest

from fenbu import InputError, LimitError
from fenbu.problems import read, read_all

TSP = """NAME : box
TYPE : TSP
DIMENSION : 4
EDGE_WEIGHT_TYPE : EUC_2D
NODE_COORD_SECTION
1 0 0
2 30 40
3 30 0
4 0 40
EOF
"""
JOBS = "3 2\n0 3 1 2\n1 4 0 1\n0 2 1 2\n"
TAILLARD_JOBS = "Nb of jobs\n3 2 1 1 8 8\nTimes\n3 2\n4 1\n2 2\nMachines\n1 2\n2 1\n1 2\n"
FLOW = "number of jobs, machines:\n3 2 99 0 0\nprocessing times :\n3 1 2\n2 4 2\n"
BINS = "1\n first\n 10.0 4 2\n6.5\n3.5\n5\n5\n"
SACK = "3 10\n6 5\n7 6\n5 5\n"
PISINGER = "knapPI_1\nn 3\nc 10\nz 11\ntime 0.00\n1,6,5,1\n2,7,6,0\n3,5,5,1\n-----\n"
SACKS = "1\n3 2 11\n6 7 5\n5 6 5\n1 1\n1\n10 2\n"

SAMPLES = [
    (TSP, "tsp", 140),
    (JOBS, "jobshop", 8),
    (TAILLARD_JOBS, "jobshop", 8),
    (FLOW, "flowshop", 9),
    (BINS, "binpacking", 2),
    ("4\n10\n6.5\n3.5\n5\n5\n", "binpacking", 2),
    (SACK, "knapsack", 11),
    (SACK + "1 0 1\n", "knapsack", 11),
    (PISINGER, "knapsack", 11),
    (SACKS, "knapsack", 11),
]

HABITS = [
    lambda text: text,
    lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    lambda text: text.replace(" ", "\t").replace("\n", "  \n\n"),
    lambda text: "# 12 notes\n" + text.replace("\n", " # é\n"),
    lambda text: text.replace(" : ", ": ").replace("EOF", "").strip(),
]


@pytest.fixture
def saved(tmp_path):
    def save(text, name="instance.txt"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize(("text", "kind", "best"), SAMPLES)
def test_each_layout_is_recognised_however_it_is_saved(text, kind, best, saved):
    for habit in HABITS:
        problem = read(saved(habit(text)))
        assert (problem.kind, problem.solve(budget=20, seed=0).objective) == (kind, best)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TSP.replace("4 0 40\n", ""), "line 9: there are 3 cities, and DIMENSION is 4"),
        (TSP[: TSP.index(" 40\nEOF")], "line 9: .* should be 3 numbers"),
        (TSP.replace(": 4", ": 3"), "line 9: the header gives DIMENSION 3, but more"),
        (TSP.replace("3 30 0", "2 30 0"), "line 8: city 2 is already on line 7"),
        (TSP.replace(": TSP", ": CVRP"), "line 2: TYPE 'CVRP' is not supported"),
        (TSP.replace("EUC_2D", "XRAY1"), "line 4: EDGE_WEIGHT_TYPE 'XRAY1' is not supported"),
        (TSP.replace("EOF", "FIXED_EDGES_SECTION\n1 2\n-1"), "line 10: FIXED_EDGES_SECTION is not"),
        (TSP.replace("30 40", "30,5 40"), "line 7: .*'30,5'. Use decimal points"),
        (TSP.replace("30 40", "nan 40"), "line 7: expected a number"),
        (JOBS[:-8], "line 3: the file ends before job 3 of 3"),
        (JOBS.replace("1 4", "7 4"), "line 3: there is no machine 7"),
        (JOBS + "0 1 1 1\n", "line 5: the header gives 3 jobs"),
        (FLOW.replace("2 4 2", "2 4"), "line 5: .* should be 3 numbers"),
        (BINS.replace("3.5", "13.5"), "line 5: 13.5 is larger than the capacity, 10"),
        (BINS[:-2], "line 6: the file ends .* 3 of 4 numbers"),
        (BINS + "1\n", "line 8: the header gives 4 items"),
        (SACK.replace("7 6", "7 -6"), "line 3: -6 .* below 0"),
        (SACK + "1 1\n", "line 5: the header gives 3 items"),
        (SACKS[:-5], "line 6: the file ends"),
        ("3 2\n0 3 1 2\n0 4 1 1\n0 2 1 2\n", "could be a jobshop or a flowshop .* --kind"),
        ("2 2\n3 1\n1 2\n", "could be a flowshop or a knapsack"),
        ("Dear reader\n", "fits no kind"),
        ("\n", "is empty"),
    ],
)
def test_a_fault_is_named_with_its_line(text, message, saved):
    with pytest.raises(InputError, match=message):
        read(saved(text))


def test_the_kind_settles_an_ambiguous_file(saved):
    path = saved("3 2\n0 3 1 2\n0 4 1 1\n0 2 1 2\n")
    assert read(path, "flowshop").durations.tolist() == [[3, 2], [4, 1], [2, 2]]
    with pytest.raises(InputError, match="line 3: in a flow shop"):
        read(saved(JOBS), "flowshop")


def test_a_size_past_the_limit_is_refused_from_the_header(saved):
    with pytest.raises(LimitError, match="cities"):
        read(saved(TSP.replace(": 4", ": 900000000")))


@pytest.mark.parametrize("diagonal", ["", "DIAG_"])
@pytest.mark.parametrize("side", ["UPPER", "LOWER"])
@pytest.mark.parametrize("way", ["ROW", "COL"])
def test_every_triangle(side, diagonal, way, saved, rng):
    matrix = np.triu(rng.integers(1, 99, (5, 5)), 1)
    matrix += matrix.T
    cells = [(a, b) if way == "ROW" else (b, a) for a in range(5) for b in range(5)]
    kept = [(r, c) for r, c in cells if (diagonal if r == c else (r < c) == (side == "UPPER"))]
    header = f"DIMENSION: 5\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: {side}_{diagonal}{way}"
    text = f"{header}\nEDGE_WEIGHT_SECTION\n" + " ".join(str(matrix[cell]) for cell in kept)
    assert np.array_equal(read(saved(text)).distances, matrix)


def test_one_of_several_instances_is_chosen_by_name_or_number(tmp_path):
    path = tmp_path / "bins.txt.gz"
    path.write_bytes(gzip.compress(b"2\n a\n 10 1 1\n6\n b\n 10 2 1\n3\n4\n"))
    assert [problem.name for problem in read_all(path)] == ["a", "b"]
    assert read(path, instance="b").size == read(path, instance=2).size == 2
    with pytest.raises(InputError, match="holds 2 instances"):
        read(path)
    with pytest.raises(InputError, match="Unknown instance"):
        read(path, instance=3)


@pytest.mark.parametrize(
    "text",
    [
        "town,Y,X,people\na,0,0,5\nb,4,3,6\nc,0,3,9\n",
        "east;north\n0,0;0\n3,0;4\n3,0;0\n",
        "0,0\n3,4\n3,0\n",
    ],
)
def test_a_table_of_coordinates(text, saved):
    kind = None if "X" in text else "tsp"  # Columns of other names could be anything.
    assert read(saved(text, "towns.csv"), kind).coordinates.tolist() == [[0, 0], [3, 4], [3, 0]]


@pytest.mark.parametrize("text", ["0 0\n3  4\n3 0\n", "1 0 0\n2 3 4\n3 3 0\n"])
def test_coordinates_between_spaces(text, saved):
    assert read(saved(text), "tsp").coordinates.tolist() == [[0, 0], [3, 4], [3, 0]]


def test_a_table_with_unclear_columns_is_refused(saved):
    with pytest.raises(InputError, match="Which two columns"):
        read(saved("a,b,c\n1.5,2.5,3.5\n4.5,6.5,5.5\n", "towns.csv"))


def test_a_row_of_totals_is_not_taken_for_a_city(saved):
    with pytest.raises(InputError, match=r"line 4.*row of totals"):
        read(saved("town,x,y\na,1,2\nb,3,5\nTotal,4,7\n", "towns.csv"))


def test_tsplibs_optimal_tours_have_the_known_lengths(data_folder):
    lines = (data_folder / "optima.csv").read_text().splitlines()
    optima = {line.split(",")[1]: line.split(",")[2] for line in lines}
    tours = sorted((data_folder / "tsplib").glob("*.opt.tour"))
    assert len(tours) > 10
    for path in tours:
        name = "tsplib/" + path.name.replace("opt.tour", "tsp")
        problem, words = read(data_folder / name), path.read_text().split("TOUR_SECTION")[1].split()
        tour = [int(word) - 1 for word in words[: problem.size]]
        assert problem(tour) == problem.verify(tour) == int(optima[name]), name
