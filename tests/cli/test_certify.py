import csv
import json
from pathlib import Path

import numpy as np
import pytest

from fenbu.cli.app import main
from fenbu.pacbayes import CertifiedSVC


@pytest.fixture
def rows(tmp_path, monkeypatch, rng):
    """A file sorted by label, so that its row numbers give the label away."""
    monkeypatch.chdir(tmp_path)
    X = rng.standard_normal((200, 2)).round(2)
    X = X[np.argsort(X[:, 0])]
    lines = [
        f"{i},{a},{b},{'=yes' if a > 0 else 'no'},p{i % 50},{'abc'[i % 3]}"
        for i, (a, b) in enumerate(X)
    ]
    Path("data.csv").write_text("\n".join(["id,a,b,y,patient,kind", *lines]))
    return X


def certify(capsys, options):
    main(["certify", "data.csv", "--seed", "0", "--json", *options.split()])
    return json.loads(capsys.readouterr().out)


def test_it_matches_the_library_and_leaves_identifiers_out(rows, capsys):
    found = certify(capsys, "--target y --ignore patient kind --save c.json")
    expected = CertifiedSVC(random_state=0).fit(rows, rows[:, 0] <= 0).certificate_
    assert found["risk"] == pytest.approx(expected.risk)
    assert "id (identifier)" in found["statement"]
    assert "The classes are ['=yes', 'no']." in found["notes"]
    assert json.loads(Path("c.json").read_text()) == found


def test_semicolons_and_decimal_commas_change_nothing(rows, capsys):
    clean = certify(capsys, "--target y --model linear --auc")
    Path("data.csv").write_text(Path("data.csv").read_text().replace(",", ";").replace(".", ","))
    other = certify(capsys, "--target y --model linear --auc")
    assert (other["risk"], other["auc"]) == (clean["risk"], clean["auc"])


@pytest.mark.parametrize(
    ("options", "size", "axis"),
    [
        ("--target y --groups patient", 20, "gamma"),
        ("--target y --model linear --dependence 3", 77 / 4, "C"),
        ("--target y --model gp", 80, "gamma"),
        ("--target kind", 90, "weighting"),
    ],
)
def test_models_dependence_and_plots(rows, capsys, options, size, axis):
    assert certify(capsys, f"{options} --plot bound.svg")["effective_rows"] == size
    assert f">{axis}<" in Path("bound.svg").read_text()


def test_predictions_stay_text(rows, capsys):
    Path("new.csv").write_text("b,a,kind\n0.1,2.0,a\n0.1,-2.0,z\n")
    certify(capsys, "--target y --ignore patient --model linear --predict new.csv --output out.csv")
    saved = csv.DictReader(Path("out.csv").read_text().splitlines())
    assert [row["predicted y"] for row in saved] == ["'=yes", "no"]


@pytest.mark.parametrize(
    ("options", "old", "new", "message"),
    [
        ("--target Y", "", "", "Did you mean 'y'"),
        ("--target y --delta 5", "", "", "delta must be"),
        ("--target kind --model svm", "", "", "3 classes"),
        ("--target b", "", "", "looks like a measurement"),
        ("--target y --model gp --auc", "", "", "--auc needs"),
        ("--target y --plot x.doc", "", "", "picture format"),
        ("--target y --save data.csv", "", "", "would be lost"),
        ("--target y", "no,p1,b", ",p1,b", "line 3, column 'y': the value is missing"),
    ],
)
def test_bad_input(rows, capsys, options, old, new, message):
    Path("data.csv").write_text(Path("data.csv").read_text().replace(old, new, 1))
    with pytest.raises(SystemExit, match="2"):
        certify(capsys, options)
    assert message in capsys.readouterr().err
