import os
import subprocess
import sys
from pathlib import Path

import pytest

from fenbu import limits


def test_the_manual_states_every_limit():
    page = (Path(__file__).parent.parent / "docs" / "limits.md").read_text(encoding="utf-8")
    for name, value in vars(limits).items():
        if name.isupper():
            assert f"| {value:{',' if isinstance(value, int) else 'g'}} | `{name}` |" in page


PARENTS = [f"p{k}" for k in range(60)]
FILES = {
    "cities.tsp": "TYPE: TSP\nDIMENSION: 1000000000\nEDGE_WEIGHT_TYPE: EUC_2D\n"
    "NODE_COORD_SECTION\n1 0 0\n",
    "parents.bif": "network n {}\n"
    + "".join(f"variable {p} {{ type discrete [2] {{ a, b }}; }}\n" for p in [*PARENTS, "child"])
    + "".join(f"probability ({p}) {{ table 0.5, 0.5; }}\n" for p in PARENTS)
    + f"probability (child | {', '.join(PARENTS)}) {{ default 0.5, 0.5; }}\n",
    "deep.xmlbif": "<BIF>" + "<NETWORK>" * 200_000 + "</NETWORK>" * 200_000 + "</BIF>",
    "labels.csv": "label,flag\n" + "".join(f"L{k},{k % 2}\n" for k in range(10**6)),
    "bits.toml": 'objective = "math:fsum"\nvariables.b = { type = "binary", size = 1e9 }',
}


@pytest.mark.parametrize(
    "command",
    [
        "solve cities.tsp",
        "query parents.bif",
        "query deep.xmlbif",
        "learn labels.csv --categorical label",
        "estimate labels.csv --column flag --by label",
        "run bits.toml",
    ],
)
def test_an_outsized_input_is_refused_within_a_cap_on_memory_and_cpu(tmp_path, command):
    name = command.split()[1]
    (tmp_path / name).write_text(FILES[name])
    code = """if True:
        import resource, fenbu.cli.app
        resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
        fenbu.cli.app.main()
    """
    env = os.environ | {"OMP_NUM_THREADS": "1"}  # Each thread reserves memory.
    arguments = [sys.executable, "-c", code, *command.split()]
    done = subprocess.run(arguments, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 2, done.stderr
    assert done.stderr.startswith("fenbu: ")
    assert "Traceback" not in done.stderr
