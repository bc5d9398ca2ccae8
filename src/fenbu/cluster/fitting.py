"""From a table and settings to a clustering."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fenbu import checks, limits
from fenbu.cluster.peaks import join
from fenbu.cluster.result import Clustering
from fenbu.cluster.rows import Encoding
from fenbu.cluster.search import search
from fenbu.cluster.variational import FAMILIES
from fenbu.errors import InputError
from fenbu.models.display import counted
from fenbu.tables import Table, read_table
from fenbu.tables.variables import choose_variables

# Past this many columns correlations are slow to fit, and are tried only on request.
_CORRELATED_COLUMNS = 150


def fit(
    table: Any,
    *,
    columns: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
    n_clusters: int | None = None,
    max_components: int = 50,
    family: str | None = None,
    merge: bool = True,
    seed: int | None = 0,
) -> Clustering:
    """Find the clusters among the rows of ``table``.

    Args:
        table: a path, a data frame, a dict of columns or an array.
        columns, ignore: the columns to use, or to leave out. By default, all that can be modelled.
        n_clusters: fit exactly this many components, each a cluster.
        max_components: the most to try, when the evidence chooses.
        family: one of `FAMILIES`, in place of the one with the highest evidence.
        merge: count components that form one peak as one cluster.
        seed: the same seed gives the same result. None draws a new one.
    """
    data = read_table(table)
    numeric, categorical, notes = _columns(data, columns, ignore)
    families = _families(family, len(numeric))
    exactly, merge = n_clusters is not None, checks.flag("merge", merge)
    most = checks.whole("max_components", max_components)
    most = checks.whole("n_clusters", n_clusters) if exactly else most
    limits.require(most, limits.MIXTURE_COMPONENTS, "components", "Ask for fewer.")
    rng = checks.generator(seed)

    encoding = Encoding(data, numeric, categorical)
    rows = fitted = encoding.rows(data)
    if (originals := encoding.originals(data)) is not None:
        fitted = rows.take(originals)
        notes.append(f"Counted once: {counted(len(rows) - len(fitted), 'row')} that copy others.")
    if exactly and most > len(fitted):
        raise InputError(
            f"{len(fitted)} different rows cannot make {most} clusters. Ask for fewer."
        )
    found = search(fitted, families, min(most, len(fitted)), exactly, rng)
    posterior = (found.occupied(most) if exactly else found.best()).posterior
    count = len(posterior.counts)
    groups = join(fitted, posterior) if merge and not exactly else [[k] for k in range(count)]
    if count == most > 1 and not exactly:
        notes.append(f"The evidence was still rising at {most} components. Allow more.")
    # Standardising changed the density of every observed number by its unit.
    change = float((~np.isnan(fitted.points)).sum(axis=1) @ encoding.log_units)
    evidence = {
        k: {name: level[name].evidence - change for name in families if name in level}
        for k, level in sorted(found.fits.items())
    }
    return Clustering(data, encoding, rows, posterior, groups, evidence, notes)


def _columns(
    data: Table, columns: Sequence[str] | None, ignore: Sequence[str]
) -> tuple[list[str], list[str], list[str]]:
    numeric, categorical, notes = choose_variables(data, columns, ignore)
    # Two values are a category under any coding. As a number they would always part the rows.
    flags = [name for name in numeric if data[name].declared is None and _is_flag(data, name)]
    numeric = [name for name in numeric if name not in flags]
    if not (numeric or flags or categorical):
        raise InputError(" ".join([f"No column of {data.source} can be clustered.", *notes]))
    return numeric, flags + categorical, notes


def _is_flag(data: Table, name: str) -> bool:
    return data[name].kind == "categorical" and len(data[name].labels) == 2


def _families(family: str | None, size: int) -> list[str]:
    if family is not None and FAMILIES[checks.one_of("family", family, FAMILIES)].full:
        remedy = "Choose a diagonal family, or fewer columns."
        limits.require(size, limits.CORRELATED_COLUMNS, "correlated columns", remedy)
    if family is not None:
        return [family]
    correlated = 1 < size <= _CORRELATED_COLUMNS
    names = [name for name, shape in FAMILIES.items() if correlated or not shape.full]
    return names if size else names[:1]
