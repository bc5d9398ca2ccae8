"""``fenbu learn``: a Bayesian network from a table."""

from pathlib import Path
from typing import Annotated, Any, TypeAlias

from cyclopts import Parameter

from fenbu import checks
from fenbu.cli.output import aligned, print_json
from fenbu.cli.reading import Reading, Switch, Words, check_outputs
from fenbu.errors import InputError

Pairs: TypeAlias = Annotated[list[tuple[str, str]] | None, Parameter(negative=())]


def learn(
    data: Path,
    /,
    *,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    plot: Path | None = None,
    score: str | None = None,
    search: str = "order",
    require: Pairs = None,
    forbid: Pairs = None,
    max_parents: int | None = None,
    ignore: Words = (),
    bins: int | None = None,
    test: str | None = None,
    alpha: float = 0.01,
    average: str | None = None,
    effort: float = 1.0,
    time_limit: float | None = None,
    seed: int = 0,
    json: Switch = False,
    reading: Reading | None = None,
) -> None:
    """Learn a Bayesian network from a table.

    Args:
        data: A table: CSV or Parquet.
        output: Save the network as .bif, .xmlbif, .net, .xdsl, .uai, .json or .dot.
        plot: Draw the graph to this .png, .svg or .pdf file.
        score: sparse-bic, bic, aic, loglik, k2, bdeu, bge or bge-scaled.
        search: order, greedy, tabu, annealing, best-first, pc or tree.
        require: A parent and then a child that must have an edge. It may be repeated.
        forbid: A parent and then a child that must not.
        max_parents: The most for each variable.
        ignore: Columns to leave out.
        bins: Cut each numeric column into this many intervals, for a discrete network.
        test: For pc: g-adjusted, g, chi-square or fisher-z.
        alpha: The level of that test.
        average: Also say how sure each edge is, by mcmc, exact or bootstrap.
        effort: Scales the length of the search.
        time_limit: Seconds after which the search ends.
        seed: The same seed repeats a result.
        json: Print one JSON object.
    """
    from fenbu import bayesnet
    from fenbu.bayesnet import averaging, formats
    from fenbu.bayesnet.structure import Structure

    check_outputs([data], output, plot)
    checks.one_of("way to average", average or "mcmc", averaging.METHODS)
    table = bayesnet.read_table(
        (reading or Reading()).read(data), types=dict.fromkeys(ignore, "ignore")
    )
    knowledge: dict[str, Any] = {
        "required": require,
        "forbidden": forbid,
        "max_parents": max_parents,
    }
    if output:
        numeric = Structure(score, test=test, **knowledge).read(table, bins).numeric
        formats.format_for(output, bayesnet.GaussianNetwork if numeric else bayesnet.Network)
        if not output.parent.is_dir():
            raise InputError(f"Cannot write {output}: there is no folder {output.parent}.")
    shared: dict[str, Any] = dict(knowledge, score=score, search=search, bins=bins, effort=effort)
    shared.update(seed=seed, progress=True)
    network = bayesnet.learn(table, test=test, alpha=alpha, time_limit=time_limit, **shared)
    if output:
        network.write(output)
    sureness = bayesnet.average(table, average, **shared) if average else None
    joined = {
        (a, b): min(sureness.probability(a, b) + sureness.probability(b, a), 1.0)
        for a, b in network.edges
        if sureness
    }
    if plot:
        from fenbu.plot.networks import draw_network

        draw_network(network, plot, strengths=joined)
    undirected = bayesnet.equivalence_class(network).undirected
    if json:
        fields = {"edges": network.edges, "reversible": undirected, "rows": table.rows}
        fields |= {"types": table.kinds, "states": getattr(network, "states", None)}
        if sureness:
            fields["edge_probabilities"] = [[*edge, p] for edge, p in sureness.edges.items()]
            fields["accuracy"] = sureness.accuracy._asdict()
        print_json(fields | {"notes": network.notes})
        return
    print(f"{table.rows:,} rows of {data}\n{aligned(_by_kind(table.kinds))}\n\n{network!r}")
    if undirected:
        print(f"The data cannot tell the direction of {len(undirected):,} of the edges.")
    if sureness:
        sureness.notes = []
        print(f"\n{sureness!r}")


def _by_kind(kinds: dict[str, str]) -> dict[str, str]:
    groups: dict[str, list[str]] = {}
    for name, kind in kinds.items():
        groups.setdefault(kind, []).append(name)
    return {
        kind: ", ".join(names[:40]) + f" and {len(names) - 40:,} more" * (len(names) > 40)
        for kind, names in groups.items()
    }
