"""``fenbu query``: ask a saved network."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from fenbu import checks
from fenbu.cli.output import aligned, print_json
from fenbu.cli.reading import Reading, Switch, Words, check_outputs, write_beside
from fenbu.errors import InputError, LimitError


def query(
    network: Path,
    /,
    *variables: str,
    target: Words = (),
    given: Words = (),
    joint: Switch = False,
    explain: Switch = False,
    method: str = "exact",
    samples: int = 50_000,
    seed: int = 0,
    rows: Path | None = None,
    simulate: int | None = None,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    plot: Path | None = None,
    json: Switch = False,
    reading: Reading | None = None,
) -> None:
    """Ask a network for probabilities, an explanation, predictions or simulated rows.

    Args:
        network: A .bif, .xmlbif, .net, .xdsl, .uai or .json file.
        variables: The variables to ask about. By default, all that are not given.
        target: The same, as an option.
        given: Evidence, such as smoke=yes age=40.
        joint: Give the probability of each combination of the variables' states.
        explain: Give the most probable states of all unobserved variables together.
        method: exact, or an approximation: loopy, logic, weighting or gibbs.
        samples: For the sampling methods.
        seed: The same seed repeats a result.
        rows: A table in which to predict the one variable or, with none, to fill missing cells.
        simulate: Draw this many rows that agree with the evidence.
        output: The CSV file for --rows or --simulate.
        plot: Draw the graph with the probabilities to this .png, .svg or .pdf file.
        json: Print one JSON object.
    """
    from fenbu import bayesnet

    jobs = {
        "--joint": joint,
        "--explain": explain,
        "--rows": rows,
        "--simulate": simulate is not None,
    }
    jobs[f"--method {method}"] = method != "exact"
    if len(chosen := [name for name, wanted in jobs.items() if wanted]) > 1:
        raise InputError(f"Choose one of {' and '.join(chosen)}.")
    if bool(output) != bool(rows or jobs["--simulate"]):
        raise InputError("--rows and --simulate write a table, which --output names.")
    check_outputs([network, rows], output, plot)
    model: Any = bayesnet.read(network)
    targets, evidence = [*variables, *target], _evidence(given, model.variables)
    numeric = isinstance(model, bayesnet.GaussianNetwork)
    if numeric and (explain or method != "exact"):
        raise InputError(f"A Gaussian network needs no {chosen[0]}: its answers are exact means.")
    fields: dict[str, Any] = {"evidence": evidence}
    notes, beliefs = list(model.notes), None
    if output:
        if rows:
            table = _for_rows(model, rows, reading, targets, evidence, output)
        else:
            (table := model.simulate(simulate, seed, evidence)).write(output)
        fields["rows"], text = table.rows, f"Wrote {table.rows:,} rows to {output}."
        notes += table.notes
    elif explain:
        best = model.most_probable(evidence)
        fields |= {"explanation": best, "probability": best.probability}
        text = f"Most probable, at {best.probability:.4g}:\n{aligned(best)}"
    elif joint:
        text = _joint(model.joint(targets or None, evidence), fields)
        fields["variables"] = list(model.query(targets or None, evidence))
    else:
        options = {} if numeric else {"method": method, "samples": samples, "seed": seed}
        beliefs = model.query(targets or None, evidence, **options)
        fields["marginals"] = {k: v._asdict() if numeric else v for k, v in beliefs.items()}
        fields["accuracy"], text = beliefs.accuracy._asdict(), repr(beliefs)
    if evidence and method == "exact":
        with suppress(LimitError):  # It sums over more of a field than the answer did.
            fields["log_probability"] = log = model.log_probability(evidence)
            text += f"\nLog {'density' if numeric else 'probability'} of the evidence: {log:.6g}"
    if plot:
        from fenbu.plot.networks import draw_network

        draw_network(model, plot, beliefs, evidence)
    if json:
        print_json(fields | {"notes": notes})
    else:
        print("\n".join([text, *notes]))


def _evidence(given: tuple[str, ...], names: list[str]) -> dict[str, str]:
    evidence: dict[str, str] = {}
    for item in given:
        # A name or a state may itself hold an equals sign.
        splits = [(item[:i], item[i + 1 :]) for i, letter in enumerate(item) if letter == "="]
        if not splits:
            raise InputError(f"Give evidence as name=state, not {checks.brief(item)}.")
        name, state = next((pair for pair in splits if pair[0] in names), splits[0])
        name = name if name in names else checks.one_of("variable", name.strip(), names)
        if evidence.setdefault(name, state) != state:
            raise InputError(f"{name} is given as both {evidence[name]} and {state}. Keep one.")
    return evidence


def _joint(found: Any, fields: dict[str, Any]) -> str:
    if isinstance(found, dict):
        fields["joint"] = [[*states, p] for states, p in found.items()]
        return aligned({", ".join(states): f"{p:.4g}" for states, p in found.items()})
    fields["joint"] = {"mean": found.mean, "covariance": found.covariance}
    return f"{found!r}\nCovariance\n{found.covariance}"


def _for_rows(
    model: Any,
    rows: Path,
    reading: Reading | None,
    targets: list[str],
    evidence: dict[str, str],
    output: Path,
) -> Any:
    from fenbu.bayesnet.coding import read_for

    if evidence or len(targets) > 1:
        raise InputError("With --rows, each row is the evidence. Name one variable at most.")
    states = getattr(model, "states", dict.fromkeys(model.variables, ()))
    source = reading.read(rows) if reading else read_for(rows, states)
    if targets:
        write_beside(source, table := model.predict(source, targets[0]), output)
    else:
        (table := model.impute(source)).write(output)
    return table
