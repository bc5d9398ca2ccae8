import base64
import json
import math
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure

import fenbu
from fenbu import Binary, Categorical, Checkpoint, Real, problems
from fenbu.cli.app import main
from fenbu.plot.runs import convergence, marginal_rows
from fenbu.plot.structure import learnt_links, structure

AWKWARD = ["<b>bold", "\"q' & $x_$", "中文", "<script>document.title='run'</script>"]


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "run.db"
    space = {name: Binary() for name in AWKWARD} | {"c": Categorical(["<i>", "x"]), "b": Binary(9)}

    def f(x):
        if x["b"][:8].sum() == 0:
            raise ValueError("<u>bad</u>")
        return 9 * len({x[name] for name in AWKWARD}) + 2 * (x["c"] == "x") - x["b"].sum()

    method = fenbu.methods.BOA(population=400)
    fenbu.minimize(f, space, method, 1000, on_error="skip", checkpoint=path, seed=0)
    return path


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.images = set(), "", []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "img":
            self.images.append(base64.b64decode(dict(attributes)["src"].partition(",")[2]))

    def handle_data(self, data):
        self.text += data


def test_the_command_prints_the_run_and_writes_a_page_whose_labels_stay_text(checkpoint, capsys):
    main(["report", str(checkpoint), "--json"])
    printed = json.loads(capsys.readouterr().out)
    assert (printed["fun"], printed["nfev"]) == (0, 1000)
    assert printed["errors"] == {"ValueError: <u>bad</u>": printed["failures"]}
    page = Page(checkpoint.with_suffix(".html").read_text(encoding="utf-8"))
    assert not page.tags & {"b", "i", "u", "script", "link", "a"}
    assert all(label in page.text for label in [*AWKWARD, "<i>", "<u>bad</u>"])
    assert len(page.images) == 3
    for image in page.images[1:]:
        texts = {text.strip() for text in ElementTree.fromstring(image).itertext()}
        assert texts >= set(AWKWARD[:3])


def test_a_browser_shows_the_labels_and_draws_the_images(checkpoint, tmp_path):
    if not (browser := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH")
    Checkpoint(checkpoint).report(page := tmp_path / "page.html", "title")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync dump-dom"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [
        browser,
        *(f"--{flag}" for flag in flags.split()),
        f"--user-data-dir={tmp_path}/user",
    ]
    command.append("--host-resolver-rules=MAP * ~NOTFOUND")
    command += [f"--screenshot={tmp_path}/shot.png", "--window-size=900,2400", page.as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    assert "<title>title</title>" in dom
    assert all(label in Page(dom).text for label in AWKWARD)
    from matplotlib.image import imread

    pixels = imread(tmp_path / "shot.png")[..., :3]
    assert (np.ptp(pixels, axis=2) > 0.2).mean() > 0.01  # Only the plots have colour.


@pytest.mark.parametrize("options", [{}, {"noisy": True}, {"constraints": lambda x: 1 - x[0]}])
def test_a_checkpoint_gives_the_runs_own_result(tmp_path, options, rng):
    def f(x):
        return math.nan if x[1] > 3 else rng.normal() * ("noisy" in options) - x @ x

    path = tmp_path / "run.db"
    result = fenbu.maximize(f, Real(-5, 5, 3), budget=600, checkpoint=path, seed=0, **options)
    stored = Checkpoint(path).result
    assert (stored.x == result.x).all()
    assert (stored.fun, stored.failures) == (pytest.approx(result.fun), result.failures)
    main(["report", str(path)])
    assert "Convergence" in path.with_suffix(".html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("f", "space"), [(lambda x: math.nan, Real(0, 1)), (lambda x: math.inf, Real(1, 1, 2))]
)
def test_a_run_with_nothing_to_show_still_has_a_page(tmp_path, f, space, capsys):
    fenbu.minimize(f, space, budget=5, checkpoint=tmp_path / "run.db")
    fenbu.optimizer(space, checkpoint=tmp_path / "new.db")
    for name in ("run.db", "new.db"):
        main(["report", str(tmp_path / name)])
    assert re.search(r"evaluations +0\n", capsys.readouterr().out)


def test_marginals_follow_the_better_points(checkpoint):
    names, rows = marginal_rows(Checkpoint(checkpoint))
    late = dict(zip(names, rows[:, -15:].mean(axis=1), strict=True))
    assert late["c = x"] < 0.4 < 0.65 < late["b[0]"]


@pytest.mark.parametrize(
    ("method", "budget"), [("auto", 1000), ("ecga", 60_000), ("gomea", 20_000)]
)
def test_the_picture_links_the_blocks_of_a_trap(method, budget):
    trap = problems.trap(20)
    chosen = (
        method
        if method == "auto"
        else getattr(fenbu.methods, method.upper())(population=3000 if method == "ecga" else 300)
    )
    result = fenbu.maximize(trap, trap.space, chosen, budget, target=20, seed=0)
    pairs = [[int(name[2:-1]) // 5 for name in pair] for pair in learnt_links(result)]
    assert np.mean([a == b for a, b in pairs]) > 0.9
    axes = structure(result, Figure().subplots())
    assert len(axes.patches) == len(pairs)


def test_a_result_draws_on_axes_and_shows_in_a_notebook():
    result = fenbu.minimize(lambda x: x["<b>"] ** 2, {"<b>": Real(-1, 2)}, "cma-es", 200, seed=0)
    axes = convergence(result, Figure().subplots())
    assert tuple(axes.lines[0].get_xydata()[-1]) == (200, result.fun)
    assert axes.get_yscale() == "log"
    assert Page(result._repr_html_()).tags == {"pre", "img"}


def test_compare_ranks_methods_and_draws_them(tmp_path, capsys):
    (tmp_path / "traps.py").write_text(
        "import fenbu\nf = lambda x: fenbu.problems.trap(20)(x['b'])"
    )
    (problem := tmp_path / "problem.toml").write_text(
        'objective = "traps.py:f"\ngoal = "maximize"\nvariables.b = { type = "binary", size = 20 }'
    )
    arguments = ["compare", str(problem), "--methods", "umda", "auto", "--seeds", "3"]
    main([*arguments, "--budget", "600", "--json", "--plot", str(tmp_path / "curves.svg")])
    first, second = json.loads(capsys.readouterr().out)["methods"]
    assert (first["method"], first["median"], first["runs"]) == ("auto", 20, 3)
    assert second["quartiles"][1] < 20
    assert "umda" in (tmp_path / "curves.svg").read_text()
    with pytest.raises(SystemExit):
        main(arguments)
    assert "needs a budget" in capsys.readouterr().err
    main(["run", str(problem), "--budget", "600", "--report", str(tmp_path / "out.html")])
    assert "Learnt dependencies" in (tmp_path / "out.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "space", [Binary(9), Real(0, 1, 2), fenbu.Permutation(6), {"a": Real(0, 1), "b": Binary()}]
)
def test_every_kind_of_space_has_methods_to_compare(space):
    found = fenbu.compare(lambda x: 1.0, space, seeds=1, budget=5)
    assert len(found.rows) > 1
    assert {row["median"] for row in found.rows} == {1}
