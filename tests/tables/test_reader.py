import csv
import gzip
import io

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from fenbu import FenbuError, InputError
from fenbu.tables import read_table

CLEAN = "town,size,risk\nKöln,1200.5,None\nOslo,0.25,high\nKöln,,low\n"
EUROPEAN = "town;size;risk\nKöln;1.200,5;None\nOslo;0,25;high\nKöln;;low\n"
EXPECTED = {
    "town": ["Köln", "Oslo", "Köln"],
    "size": [1200.5, 0.25, None],
    "risk": ["None", "high", "low"],
}


def contents(table):
    return {name: [x if x == x else None for x in column] for name, column in table.items()}


@pytest.fixture
def read(tmp_path):
    def saved(content, name="t.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, **options)

    return saved


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        EUROPEAN,
        CLEAN.rstrip(),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " | "),
        CLEAN.replace(",", ", ").replace("high", '"high"'),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("high\n", "high\n,,\n  \n"),
        CLEAN.replace("ö", "o\u0308", 1),
        CLEAN.replace(",,", ",NA,"),
        CLEAN.replace("Oslo", "Oslo\u200b\u00a0"),
        CLEAN.replace(",,", ",-,"),
        CLEAN.replace("1200.5", '"1,200.5"'),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        "Towns\n" + CLEAN,
        "Towns, in March\n\n" + CLEAN,
        "Towns;;\n;;\n" + EUROPEAN,
        "sep=;\n" + EUROPEAN,
    ],
)
def test_files_as_people_save_them(read, content):
    assert contents(read(content)) == EXPECTED


def test_other_containers(read, tmp_path):
    assert contents(read(gzip.compress(CLEAN.encode()), "t.csv.gz")) == EXPECTED
    assert contents(read(CLEAN.encode("cp1252"), encoding="cp1252")) == EXPECTED
    parquet.write_table(pa.table(EXPECTED), tmp_path / "t.parquet")
    rows = [dict(zip(EXPECTED, row, strict=True)) for row in zip(*EXPECTED.values(), strict=True)]
    arrow = pa.table(EXPECTED), pa.record_batch(EXPECTED)
    for source in (tmp_path / "t.parquet", *arrow, EXPECTED, rows, read(CLEAN)):
        assert contents(read_table(source)) == EXPECTED


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_data_frames_in_and_out(library):
    frame = pytest.importorskip(library).DataFrame
    assert contents(read_table(frame(EXPECTED))) == EXPECTED
    assert contents(read_table(frame(read_table(EXPECTED)))) == EXPECTED


def test_arrays():
    assert read_table(np.eye(2)).numbers().tolist() == [[1, 0], [0, 1]]
    assert contents(read_table([[1, "a"], [2.5, None]])) == {"x[0]": [1, 2.5], "x[1]": ["a", None]}
    masked = np.ma.masked_equal([[1, 9], [9, 2]], 9)
    assert contents(read_table(masked)) == {"x[0]": [1, None], "x[1]": [None, 2]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("a,a\n1,2\n", "two columns called 'a'"),
        ("a,b\n1,2\n\n3\n4,5\n", "line 4 has 1 cells"),
        ("a,b\n1,2\n3,4,5\n4,5\n", "line 3 has 3 cells"),
        ("a,b\nr,1,2\ns,3,4\n", "line 1 has 2 cells"),
        ('a,b\n1,2\n1,2\n3,"x\n4,y\n5,z\n', "left open"),
        ("a;b\n7;x\n1.234;y\n", "line 3, column 'a'.*decimal mark"),
        ("a,b\nx,1.5\ny,2\nTotal,3.5\n", "line 4, column 'b' is the sum"),
        ("a,b\n" + "2,0.5\n" * 9 + "18,4.5\n", "row of totals"),
        ("y,n\nn,n\ny,y\n", "header or data"),
        (CLEAN.encode("cp1252"), "encoding"),
        (b"a,b\n" + b"x,y\n" * 9000 + b"\xe9,z\n", "encoding"),
    ],
)
def test_ambiguous_files_name_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_options_settle_what_is_open(read):
    assert read("a;b\n1.234;x\n", decimal=",")["a"][0] == 1234
    assert read("a;b\n1.234;0,5\n")["a"][0] == 1234
    assert read("a;b\n1.234;0.5\n")["a"][0] == 1.234
    assert read("a\n1,5\n2,25\n")["a"].tolist() == [1.5, 2.25]
    assert read("y,n\nn,n\ny,y\n", header=False).rows == 3
    assert list(read("a,b\nc,d\n1,2\n", header=2)) == ["c", "d"]
    assert read("1.5,2\n3,4\n").numbers().tolist() == [[1.5, 2], [3, 4]]
    assert contents(read("a,b\nNA,-99.0\nEU,1\n", missing=[-99])) == {
        "a": ["NA", "EU"],
        "b": [None, 1],
    }
    assert read("a,b\n1.10,x\n1.1,y\n", types={"a": "categorical"})["a"].labels == ("1.1", "1.10")
    with pytest.raises(InputError, match="Did you mean 'size'"):
        read(CLEAN, types={"Size": "numeric"})


def test_what_may_be_meant_is_kept(read):
    table = read("a,b\nhigh,1\nHigh.,2\nlow,3\n")
    assert (table.rows, len(table["a"].labels)) == (3, 3)
    assert table.notes == ["Kept 'High.' and 'high' apart in a. If they are one, spell them alike."]
    assert read("a,b\nx,1.5\nTotal,1.5\n", types={"b": "numeric"}).rows == 2


def test_numbers_with_a_unit_are_not_taken_for_identifiers():
    with pytest.raises(InputError, match=r"'0\.5 mm' is not a number"):
        read_table({"length": [f"{i}.5 mm" for i in range(12)]}).usable()


def test_labels_full_of_delimiters_are_read_rightly_or_not_at_all(read, rng):
    pools = [["x|y", "z|w"], ["Lee, K", "Wu, J"], ["(1,5]", "(5,9]"], ["a;b", "c"], ["it's", '5"']]
    refusals = []
    for _ in range(300):
        columns = {f"c{j}": rng.choice(pools[rng.integers(5)], 5).tolist() for j in range(3)}
        text, mark = io.StringIO(), rng.choice(list(",;\t|"))
        csv.writer(text, delimiter=mark).writerows([columns, *zip(*columns.values(), strict=True)])
        try:
            table = read(text.getvalue())
        except InputError as error:
            refusals.append(str(error))
            table = read(text.getvalue(), delimiter=mark)
        assert contents(table) == columns
    assert len(refusals) < 60
    assert all("delimiter" in message for message in refusals)


def test_types_are_inferred(rng):
    table = read_table(
        {
            "row": rng.permutation(40),
            "name": [f"p{i}" for i in range(40)],
            "zip": ["01", "02"] * 20,
            "grade": [1, 2, 3, 4] * 10,
            "height": rng.normal(size=40),
            "age": rng.integers(18, 90, 40),
            "site": ["a"] * 40,
            "note": [None] * 40,
        }
    )
    assert table.usable() == (
        ["zip", "grade", "height", "age"],
        {"row": "identifier", "name": "identifier", "site": "constant", "note": "empty"},
    )
    assert [table[name].kind for name in ("grade", "age")] == ["categorical", "numeric"]
    assert (table["zip"].labels, table["grade"].labels) == (("01", "02"), ("1", "2", "3", "4"))


def test_a_bad_cell_is_named_by_its_line(read):
    table = read("Title\n\nx,y\n" + "".join(f"{i}.5,1\n\n" for i in range(12)) + "1O.5,\n")
    with pytest.raises(InputError, match=r"line 28, column 'x': '1O\.5' is not a number"):
        table.usable()
    with pytest.raises(InputError, match="line 28, column 'y': the value is missing"):
        table.numbers(["y"])
    assert np.isnan(table.numbers(["y"], missing=True)[-1, 0])


def test_floats_and_labels_survive_writing(tmp_path, rng):
    numbers = rng.normal(size=6) * 10.0 ** rng.integers(-300, 300, 6)
    labels = ["=1+1", "'=x", 'a "b", c', "two\nlines", "-", "@home"]
    read_table({"=x": numbers, "y": labels}).write(tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().startswith("'=x,y\n")
    assert contents(read_table(tmp_path / "t.csv")) == {"=x": numbers.tolist(), "y": labels}


@given(st.text('ab1.,;"\n\r\t -\0é', max_size=40))
def test_any_text_gives_a_table_or_our_error(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "fuzz.csv"
    path.write_text(content, encoding="utf-8", newline="")
    try:
        table = read_table(path)
    except FenbuError:
        return
    assert {len(column) for column in table.values()} == {table.rows}
