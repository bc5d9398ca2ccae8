"""The problem file of ``fenbu run``: an objective, its variables, and the run's settings."""

import importlib
import importlib.util
import inspect
import sys
import traceback
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from fenbu import checks
from fenbu.cli.tomlfile import check_keys, located, read_toml
from fenbu.errors import InputError
from fenbu.optimize.method import Method
from fenbu.optimize.registry import resolve
from fenbu.spaces import Variable
from fenbu.spaces.description import TYPES

_PATHS = ("checkpoint", "warm_start")
_OPTIONS = (
    *("method", "budget", "target", "time_limit", "x0", "seed", "vectorized", "on_error"),
    *("constraints", "noisy", "workers", "timeout", *_PATHS),
)
_KEYS = ("objective", "command", "variables", "goal", "report", "settings", *_OPTIONS)


@dataclass(frozen=True)
class Problem:
    """``options`` are for `fenbu.minimize`. ``report`` makes more lines from the result."""

    objective: Callable[[Any], Any]
    variables: dict[str, Variable]
    maximize: bool
    options: dict[str, Any]
    report: Callable[[Any], Any] | None
    is_program: bool


def read_problem(path: Path, **overrides: Any) -> Problem:
    """Check the file, then import its functions. Overrides that are not None win."""
    table = read_toml(path)
    with located(path):
        check_keys(table, _KEYS, needed=("variables",))
        variables = _variables(table["variables"])
        if ("objective" in table) == ("command" in table):
            raise InputError('Give either objective = "model.py:cost" or command = ["./simulate"].')
        goal = checks.one_of("goal", table.get("goal", "minimize"), ("minimize", "maximize"))
        options = {key: table[key] for key in _OPTIONS if key in table}
        options["method"] = _method(options.get("method", "auto"), table.get("settings", {}))
        for key in filter(options.__contains__, _PATHS):
            if not isinstance(options[key], str):
                raise InputError(f"{key} must be a file's name, not {checks.brief(options[key])}.")
            options[key] = path.parent / Path(options[key].replace("\\", "/")).expanduser()
    options |= {key: value for key, value in overrides.items() if value is not None}
    with located(path):
        if not isinstance(constraints := options.pop("constraints", False), bool):
            options["constraints"] = _function("constraints", constraints, path.parent)
        elif constraints:
            options["constraints"] = True
        if "command" in table:
            objective = _program(table["command"], path.parent, variables, options)
        else:
            objective = _function("objective", table["objective"], path.parent)
        report = _function("report", table["report"], path.parent) if "report" in table else None
    return Problem(objective, variables, goal == "maximize", options, report, "command" in table)


def with_workers(options: dict[str, Any], stack: ExitStack) -> dict[str, Any]:
    """``options``, with ``workers`` given as text turned into a count or a connection to Dask."""
    if not isinstance(workers := options.get("workers"), str):
        return dict(options)
    if workers.strip().removeprefix("-").isdecimal():
        return options | {"workers": int(workers)}
    if "://" not in workers:
        raise InputError(f"workers must be a count or like tcp://host:8786, not {workers!r}.")
    try:
        from distributed import Client

        return options | {"workers": stack.enter_context(Client(workers, set_as_default=False))}
    except ModuleNotFoundError:
        raise InputError("Dask is missing. In fenbu's folder, run: pip install '.[dask]'") from None
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {workers}: {error}") from None


def _program(
    command: Any, folder: Path, variables: dict[str, Variable], options: dict[str, Any]
) -> Callable[[Any], Any]:
    """The program takes over the timeout. By default its crashes are failed evaluations."""
    from fenbu.cli.program import Program

    if options.get("vectorized"):
        raise InputError("A command gets one point at a time. Remove vectorized.")
    options.setdefault("on_error", "skip")
    timeout, constrained = options.pop("timeout", None), options.get("constraints") is True
    return Program.checked(command, folder, variables, timeout, constrained)


def _variables(table: Any) -> dict[str, Variable]:
    if not isinstance(table, dict):
        raise InputError("variables must be one table. Start it with [variables].")
    variables = {}
    for name, entry in table.items():
        if name in _KEYS and not isinstance(entry, dict):
            raise InputError(f"{name} stands below [variables]. Move it above that line.")
        with located(f"variable {name!r}"):
            if not isinstance(entry, dict) or "type" not in entry:
                raise InputError('Give its type, as in { type = "real", low = 0, high = 1 }.')
            kind = TYPES[checks.one_of("type", entry["type"], TYPES)]
            variables[name] = _build(kind, {k: v for k, v in entry.items() if k != "type"})
    return variables


def _method(name: Any, settings: Any) -> Method:
    method = resolve(name)
    with located(f"settings of {name}"):
        if not isinstance(settings, dict):
            raise InputError("They must be a table, such as { population = 100 }.")
        return _build(type(method), settings)


def _build(kind: type, arguments: dict[str, Any]) -> Any:
    parameters = inspect.signature(kind).parameters
    needed = [name for name, p in parameters.items() if p.default is p.empty]
    check_keys(arguments, parameters, needed)
    return kind(**arguments)


def _function(key: str, reference: Any, folder: Path) -> Callable[[Any], Any]:
    """The function named by ``file.py:name`` or ``package.module:name``."""
    source, _, name = (part.strip() for part in str(reference).rpartition(":"))
    if not (isinstance(reference, str) and source and name):
        raise InputError(f'{key} must look like "model.py:cost", not {checks.brief(reference)}.')
    file = folder / source.replace("\\", "/") if source.endswith(".py") else None
    if file is not None and not file.is_file():
        raise InputError(f"{key} names {file}, which does not exist.")
    # As when Python runs a script, the code can import its neighbours.
    sys.path.insert(0, str((folder if file is None else file.parent).resolve()))
    try:
        module = importlib.import_module(source) if file is None else _import_file(file.resolve())
    except Exception as error:
        raise InputError(f"Importing {source} raised {describe(error)}") from None
    functions = {n: value for n, value in vars(module).items() if callable(value)}
    return functions[checks.one_of(f"function in {source}", name, functions)]


@cache
def _import_file(file: Path) -> ModuleType:
    # The file may be called like a module that is in use, such as select.py.
    name = f"user_{file.stem}" if file.stem in sys.modules else file.stem
    spec: Any = importlib.util.spec_from_file_location(name, file)
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    if name != file.stem:  # A worker could not import it by this name.
        import cloudpickle

        cloudpickle.register_pickle_by_value(module)
    return module


def describe(error: BaseException) -> str:
    """An exception from the user's code in one line, with the place that raised it."""
    return f"{type(error).__name__}: {error}{origin(error)}"


def origin(error: BaseException) -> str:
    """Where ``error`` was raised: the last place outside Python's and installed packages' code."""
    libraries = (sys.prefix, sys.base_prefix, str(Path(__file__).parent.parent), "<")
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not frame.filename.startswith(libraries)]
    return f"\n  in {own[-1].filename}, line {own[-1].lineno}: {own[-1].line}" if own else ""
