import csv
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from fenbu.cli.app import main

VARIABLES = '\n[variables]\nn = { type = "integer", low = 0, high = 5 }\n'
MODEL = """
def cost(x):
    print("chatter")
    return (x["n"] - 2) ** 2
def limit(x):
    return 4 - x["n"]
def broken(x):
    return x["m"]
"""


@pytest.fixture
def run(tmp_path, capsys):
    (tmp_path / f"model_{tmp_path.name}.py").write_text(MODEL)

    def run(text, *arguments, program=None):
        if program is not None:
            (tmp_path / "program.py").write_text("import json, sys\n" + program)
        text = text.replace("model.py", f"model_{tmp_path.name}.py")
        text = text.replace("PROGRAM", f'{json.dumps(sys.executable)}, "-SE", "program.py"')
        (tmp_path / "problem.toml").write_text(text, encoding="utf-8")
        try:
            main(["run", str(tmp_path / "problem.toml"), *map(str, arguments)])
        except SystemExit as end:
            return end.code, *capsys.readouterr()
        return 0, *capsys.readouterr()

    return run


def test_a_function_prints_a_summary_or_one_json_object(run):
    status, summary, _ = run('objective = "model.py:cost"' + VARIABLES)
    assert (status, "Best value 0.0 in 6 evaluations" in summary) == (0, True)
    _, printed, chatter = run(
        'objective = "model.py:cost"\ngoal = "maximize"' + VARIABLES, "--json"
    )
    assert json.loads(printed)["x"] == {"n": 5}
    assert "chatter" in chatter


def test_constraints_workers_a_checkpoint_and_its_export(run, tmp_path):
    text = 'objective = "model.py:cost"\nconstraints = "model.py:limit"\ncheckpoint = "run.db"'
    run(text + VARIABLES, "--budget", 3)
    result = json.loads(run(text + VARIABLES, "--workers", 2, "--json")[1])
    assert (result["x"], result["nfev"], result["constraints"]) == ({"n": 4}, 6, [0])
    main(["export", str(tmp_path / "run.db"), "-o", str(tmp_path / "all.csv")])
    rows = list(csv.DictReader((tmp_path / "all.csv").read_text().splitlines()))
    assert sorted((int(r["n"]), float(r["value"])) for r in rows) == [
        (n, (n - 2) ** 2) for n in range(6)
    ]
    assert "would replace" in run(text + VARIABLES, "--csv", tmp_path / "run.db")[2]


def test_a_program_gets_text_as_text_in_arguments_and_json(run, tmp_path):
    choices = ["a b", "$(touch pwned); `x` \"'", "{n}", "中"]
    program = (
        "x = json.load(sys.stdin)\n"
        "assert sys.argv[1:] == [x['c'], '--n=%d' % x['n'], '{}', '{n}', *map(str, x['b'])]\n"
        "print('log line'); print(json.dumps({'value': len(x['c']), 'constraints': [x['n'] - 9]}))"
    )
    text = 'command = [PROGRAM, "{c}", "--n={n}", "{}", "{{n}}", "{b}"]\nconstraints = true'
    text += VARIABLES + f'c = {{ type = "categorical", choices = {json.dumps(choices)} }}\n'
    text += 'b = { type = "binary", size = 2 }'
    result = json.loads(run(text, "--budget", 25, "--seed", 0, "--json", program=program)[1])
    assert (result["failures"], result["fun"]) == (0, 1)
    assert not (tmp_path / "pwned").exists()


def test_crashes_and_timeouts_keep_their_error_output_and_leave_no_children(run, tmp_path):
    program = """import subprocess, time
n = int(sys.argv[1])
print("=trouble", n, file=sys.stderr, flush=True)
if n == 0:
    open("child", "w").write(str(subprocess.Popen(["sleep", "600"]).pid))
    time.sleep(600)
print("no number" if n == 1 else "2.5D-1")
sys.exit(3 * (n == 2))
"""
    text = 'command = [PROGRAM, "{n}"]\ntimeout = 2' + VARIABLES
    assert run(text, "--csv", tmp_path / "all.csv", program=program)[0] == 0
    with (tmp_path / "all.csv").open(newline="") as file:
        rows = {row["n"]: row for row in csv.DictReader(file)}
    for n, cause in enumerate(["timeout after 2 s", "'no number'", "exit status 3"]):
        assert cause in rows[str(n)]["error"]
        assert f"=trouble {n}" in rows[str(n)]["error"]
    assert (rows["3"]["value"], rows["3"]["error"]) == ("0.25", "")
    child = int((tmp_path / "child").read_text())
    for _ in range(500):
        if not psutil.pid_exists(child) or psutil.Process(child).status() == psutil.STATUS_ZOMBIE:
            return
        time.sleep(0.01)
    pytest.fail("The program's child is still running.")


def test_a_program_that_never_works_ends_the_run(run):
    text = 'command = ["false"]\nbudget = 10000' + VARIABLES.replace("5", "10000")
    status, printed, _ = run(text)
    assert status == 1
    assert "never worked" in printed


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('objective = "model.py:cost"\nbudjet = 5' + VARIABLES, "Did you mean 'budget'"),
        ('objective = "model.py:cots"' + VARIABLES, "Did you mean 'cost'"),
        ('objective = "absent.py:cost"' + VARIABLES, "does not exist"),
        ('objective = "model.py:broken"' + VARIABLES, "line 8"),
        ('objective = "model.py:cost"' + VARIABLES + "budget = 5", "Move it above"),
        ('objective = "model.py:cost"' + VARIABLES.replace("0", "9"), "low is above high"),
        (
            'objective = "model.py:cost"\nmethod = "boa"\nsettings = { size = 1 }' + VARIABLES,
            "size",
        ),
        ('objective = "model.py:cost"\nworkers = "many"' + VARIABLES, "workers must be"),
        ('objective = "model.py:cost"\ncheckpoint = "problem.toml"' + VARIABLES, "not a fenbu"),
        (VARIABLES, "Give either"),
        ('command = "./simulate {n}"' + VARIABLES, "must be a list"),
        ('command = ["./absent"]' + VARIABLES, "not an executable"),
        ('command = ["true", "{m}"]' + VARIABLES, "Unknown variable in command 'm'"),
        ("objective = ", "not valid TOML"),
    ],
)
def test_bad_input_is_one_message_and_status_2(run, text, message):
    status, _, complaint = run(text)
    assert status == 2
    assert message in complaint
    assert "Traceback" not in complaint


def test_the_demo_beats_its_baseline_on_unseen_rows(capsys):
    demo = Path(__file__).parents[2] / "examples" / "features" / "problem.toml"
    main(["run", str(demo), "--budget", "3000", "--json"])
    result = json.loads(capsys.readouterr().out)
    assert result["nfev"] == 3000
    everything, chosen = map(float, re.findall(r"log loss ([0-9.]+)", result["report"]))
    assert chosen < everything / 2


def test_an_output_never_replaces_a_file_of_another_kind(run, tmp_path):
    model = tmp_path / f"model_{tmp_path.name}.py"
    for option in ("--csv", "--report"):
        assert run('objective = "model.py:cost"' + VARIABLES, option, model)[0] == 2
    assert model.read_text() == MODEL


def test_childrens_output_stays_out_of_the_json_and_sigterm_ends_the_program(tmp_path):
    (tmp_path / "loud.py").write_text("import os\ndef f(x):\n    return os.system('echo child')")
    (problem := tmp_path / "p.toml").write_text('objective = "loud.py:f"' + VARIABLES)
    command = [sys.executable, "-m", "fenbu", "run", problem, "--json"]
    assert json.loads(subprocess.run(command, capture_output=True).stdout)["nfev"] == 6
    problem.write_text('command = ["sh", "-c", "echo $$ > pid; exec sleep 600"]' + VARIABLES)
    os.mkfifo(tmp_path / "pid")
    with subprocess.Popen(command) as process:
        program = int((tmp_path / "pid").read_text())
        time.sleep(0.2)  # Until fenbu is waiting for it.
        process.terminate()
        assert process.wait(60) == 130
    assert not psutil.pid_exists(program)
