"""Each command in a new process: first after installing, then on inputs of three sizes."""

import os
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measure import figure, in_new_process, table

ROWS = (200, 10_000, 100_000)


def write_table(path, rows):
    rng = np.random.default_rng(rows)
    group = rng.integers(3, size=rows)
    x = rng.normal(size=(rows, 8)) + 4 * np.eye(8)[group]
    y = x[:, :3] @ [1.0, -2.0, 0.5] + rng.normal(size=rows)
    words = np.array(["low", "mid", "high"])[np.digitize(x[:, :6], [-0.5, 1])]
    lines = [[*(f"x{j}" for j in range(8)), "y", "label"]]
    lines += [
        [*row, a, "yes" if a > 0 else "no"] for row, a in zip(x.round(4), y.round(4), strict=True)
    ]
    path.write_text("\n".join(",".join(map(str, line)) for line in lines))
    path.with_suffix(".words.csv").write_text("\n".join(["a,b,c,d,e,f", *map(",".join, words)]))


def write_inputs(folder):
    (folder / "model.py").write_text(
        "def cost(x):\n    return sum(abs(v[1:] - v[:-1] - 1).sum() for v in x.values())\n"
    )
    kinds = {
        "real": 'type = "real", low = -9, high = 9, size = 8',
        "bits": 'type = "binary", size = 60',
        "order": 'type = "permutation", size = 20',
    }
    for name, entry in kinds.items():
        (folder / f"{name}.toml").write_text(
            f'objective = "model.py:cost"\nvariables.v = {{ {entry} }}'
        )
    for rows in ROWS:
        write_table(folder / f"{rows}.csv", rows)
        cities = np.random.default_rng(0).integers(10**5, size=(rows // 10, 2))
        (folder / f"{rows}.xy.csv").write_text("\n".join(["x,y", *(f"{x},{y}" for x, y in cities)]))


# N is the number of rows or evaluations, and ten times the number of cities.
COMMANDS = {
    "run, 8 reals": "run real.toml --budget N --seed 1 --checkpoint N.RUN.db",
    "run, 60 bits": "run bits.toml --budget N --seed 1",
    "run, a permutation of 20": "run order.toml --budget N --seed 1",
    "report": "report N.1.db",
    "solve, with a limit of 0.3 s": "solve N.xy.csv --kind tsp --time-limit 0.3",
    "learn": "learn N.words.csv -o N.bif",
    "query": "query N.bif --given a=high",
    "certify": "certify N.csv --target label --ignore y --model linear",
    "estimate": "estimate N.csv --column y",
    "average": "average N.csv --target y --ignore label",
    "cluster": "cluster N.csv --ignore y label",
    "decide": f"decide {Path(__file__).parent.parent.resolve()}/examples/wildcatter/problem.toml",
}


def run():
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        write_inputs(Path(folder))
        for k, (name, command) in enumerate(COMMANDS.items()):
            env, cells = os.environ | {"NUMBA_CACHE_DIR": f"{folder}/cache{k}"}, []
            # The usual size runs twice, since a longer run may compile more.
            for turn, size in enumerate([ROWS[0], *ROWS[:2], *ROWS[1:]]):
                words = (
                    command.replace(" N", f" {size}")
                    .replace("RUN", str(int(turn not in (0, 2))))
                    .split()
                )
                code = (
                    f"import os, fenbu.cli.app; os.chdir({folder!r}); fenbu.cli.app.main({words})"
                )
                seconds, megabytes = in_new_process(code, env)
                cells.append(f"{figure(seconds)} s, {megabytes:,.0f} MB")
            rows.append((name, *cells[:2], *cells[3:]))
    return table(["command", "first, N = 200", *(f"N = {size:,}" for size in ROWS)], rows)
