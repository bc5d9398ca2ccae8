"""From a column to an estimate: choosing the model and the prior."""

from typing import Any

import numpy as np
from scipy import special

from fenbu import checks, limits
from fenbu.arrays import Array, Bools, Floats
from fenbu.errors import InputError
from fenbu.estimate.compare import Belief, learn_prior
from fenbu.estimate.result import Estimate, Groups
from fenbu.stats.conjugate import Beta, Dirichlet, Gamma, Normal, NormalInverseGamma
from fenbu.stats.conjugate.scalar import tails
from fenbu.tables import Column, Table, label, read_table
from fenbu.tables.cells import is_number
from fenbu.tables.variables import lookalikes

MODELS = ("bernoulli", "categorical", "poisson", "normal")

_MODEL_OF: dict[type, str] = {
    Beta: "bernoulli",
    Dirichlet: "categorical",
    Gamma: "poisson",
    Normal: "normal",
    NormalInverseGamma: "normal",
}

# The labels that need no explaining: each success, with its failure.
_OUTCOMES = {
    "1": "0",
    "yes": "no",
    "y": "n",
    "true": "false",
    "success": "failure",
    "heads": "tails",
}

# Counts whose spread has a smaller two-sided p-value than this are not taken for Poisson counts.
_DISPERSION_LEVEL = 0.02


def fit(
    table: Any,
    column: str | None = None,
    *,
    model: str | None = None,
    prior: Belief | str = "jeffreys",
    by: str | None = None,
    success: Any = None,
    sigma: float | None = None,
    null: float | None = None,
    level: float = 0.95,
) -> Any:
    """Estimate what lies behind a column. Returns an `Estimate` or, with ``by``, `Groups`.

    Args:
        table: a path, a data frame, a dict of columns, or a list of observations.
        column: needed if there are several.
        model: one of `MODELS`. By default it follows from the prior, or from the values.
        prior: a stated one, ``"jeffreys"``, or ``"empirical"``, which is learnt from the groups.
        by: a column whose labels part the rows into groups, each with its own estimate.
        success: the label whose chance is wanted, against all others.
        sigma: the deviation of one measurement, if it is known.
        null: a value of the parameter to test by a Bayes factor.
        level: the probability that intervals hold.
    """
    data = read_table(table)
    if column is None and len(others := [name for name in data if name != by]) != 1:
        raise InputError(
            f"Say which column of {data.source} to estimate: {', '.join(others[:30])}."
        )
    name = others[0] if column is None else label(column)
    tails(level)
    # Lookalike labels are noted below, for the columns in which they do stay apart.
    notes = [note for note in data.notes if not note.startswith("Kept ")]
    kept = ~data[name].missing if by is None else ~(data[name].missing | data[by].missing)
    if not kept.any():
        raise InputError(f"Column {name!r} of {data.source} has no values to estimate from.")
    if not kept.all():
        first = data.place(
            int(kept.argmin()), by if by and not data[name].missing[kept.argmin()] else name
        )
        notes.append(f"Missing, so not counted: {(~kept).sum():,} of {len(kept):,}; first {first}.")
    members = _members(None if by is None else data[by], kept)

    model = _stated_model(model, prior, success, sigma) or _guess(data, name, members, notes)
    labelled = name if model == "categorical" or success is not None else None, by
    notes += [note for x in filter(None, labelled) for note in lookalikes(data, x)]
    values, subject, like = _observations(data, name, model, success, sigma)
    if model == "poisson" and not _poisson_like([values[rows] for rows in members.values()]):
        notes.append("The counts do not vary as Poisson counts do, so the interval may mislead.")
    if isinstance(prior, str):
        empirical = checks.one_of("prior", prior, ("jeffreys", "empirical")) == "empirical"
    else:
        empirical, like = False, _adapted(prior, like, sigma)
    statistics = {key: like.summarize(values[rows]) for key, rows in members.items()}
    if empirical:
        if by is None:
            raise InputError("An empirical prior is learnt from groups. Name their column with by.")
        like = learn_prior(like, np.array(list(statistics.values())))
        notes.append("The prior was learnt from these groups, and is then treated as known.")

    def estimate(key: str, notes: list[str]) -> Estimate:
        try:
            return Estimate(subject, model, like, statistics[key], level, null, notes)
        except InputError as error:
            raise (error if by is None else InputError(f"Where {by} is {key!r}: {error}")) from None

    if by is None:
        return estimate("", notes)
    pooled = None if empirical else like.summarize(values[kept])
    return Groups({key: estimate(key, []) for key in members}, label(by), pooled, notes)


def _members(groups: Column | None, kept: Bools) -> dict[str, Array]:
    """The indices of each group's rows."""
    rows = np.flatnonzero(kept)
    if groups is None:
        return {"": rows}
    rows = rows[np.argsort(groups.codes[rows], kind="stable")]
    codes, starts = np.unique(groups.codes[rows], return_index=True)
    limits.require(len(codes), limits.ESTIMATED_GROUPS, "groups", "Group by a coarser column.")
    return dict(
        zip((groups.labels[code] for code in codes), np.split(rows, starts[1:]), strict=True)
    )


def _stated_model(model: str | None, prior: Any, success: Any, sigma: float | None) -> str | None:
    """The model that the settings imply, if any does."""
    if not isinstance(prior, str) and type(prior) not in _MODEL_OF:
        raise InputError(f"prior must be a name or a conjugate prior, not {checks.brief(prior)}.")
    implied = {
        "model": None if model is None else checks.one_of("model", model, MODELS),
        "prior": _MODEL_OF.get(type(prior)),
        "success": None if success is None else "bernoulli",
        "sigma": None if sigma is None else "normal",
    }
    stated = {setting: wanted for setting, wanted in implied.items() if wanted}
    if len(set(stated.values())) > 1:
        clash = ", but ".join(f"{setting} is for {wanted}" for setting, wanted in stated.items())
        raise InputError(f"The settings ask for different models: {clash}. Leave one out.")
    return next(iter(stated.values()), None)


def _guess(data: Table, name: str, members: dict[str, Array], notes: list[str]) -> str:
    column = data[name]
    if column.kind != "numeric" and _success(column) is not None:
        return "bernoulli"
    # Words among what are mostly numbers are slips, which reading them as numbers will name.
    numbers = column.holds_numbers or column.kind == "mixed"
    if column.declared == "categorical" or not (numbers or _mostly_numbers(column.labels)):
        return "categorical"
    values = data.numbers([name], missing=True)[:, 0]
    groups = [values[rows] for rows in members.values()]
    if not all(((x >= 0) & (x % 1 == 0)).all() for x in groups):
        return "normal"
    if _poisson_like(groups):
        notes.append("Taken for counts of events. For measurements, choose the model normal.")
        return "poisson"
    notes.append("These whole numbers do not vary as Poisson counts do, so the model is normal.")
    return "normal"


def _mostly_numbers(labels: tuple[str, ...]) -> bool:
    return len(labels) / 2 < sum(map(is_number, labels)) < len(labels)


def _poisson_like(groups: list[Floats]) -> bool:
    """Fisher's test of whether the variance is the mean."""
    freedom = sum(len(x) - 1 for x in groups if x.any())
    statistic = sum(len(x) * x.var() / x.mean() for x in groups if x.any())
    return not freedom or abs(special.chdtr(freedom, statistic) - 0.5) < (1 - _DISPERSION_LEVEL) / 2


def _success(column: Column) -> str | None:
    """The usual word for a success, if the column holds only that word and its opposite."""
    if len(column.labels) <= 10:
        folded = {text.casefold() for text in column.labels}
        return next((word for word in _OUTCOMES if folded <= {word, _OUTCOMES[word]}), None)
    return None


def _observations(
    data: Table, name: str, model: str, success: Any, sigma: float | None
) -> tuple[Array, str, Belief]:
    """The column as the model takes it, what is being estimated, and the non-informative prior."""
    column = data[name]
    if model == "categorical":
        limits.require(
            len(column.labels), limits.ESTIMATED_GROUPS, "labels", "Choose another model."
        )
        labels = np.array(column.labels, object)[column.codes]
        return labels, f"shares of {name}", Dirichlet.jeffreys(column.labels)
    if model == "bernoulli":
        word = _success(column)
        if success is None and word is None:
            raise InputError(
                f"Say which label of {name!r} is the success: {checks.brief(column.labels)}."
            )
        chosen = label(word if success is None else success)
        if word and chosen.casefold() in (word, _OUTCOMES[word]):
            hits = [text.casefold() == chosen.casefold() for text in column.labels]
        else:
            checks.one_of(f"label of {name!r}:", chosen, column.labels)
            hits = [text == chosen for text in column.labels]
        return (
            np.array(hits, float)[column.codes],
            f"chance that {name} is {chosen}",
            Beta.jeffreys(),
        )
    values = data.numbers([name], missing=True)[:, 0]
    if model == "normal":
        like = NormalInverseGamma.jeffreys() if sigma is None else Normal.jeffreys(sigma)
        return values, f"mean of {name}", like
    for row in np.flatnonzero((values < 0) | (values % 1 > 0)).tolist():
        raise InputError(
            f"{data.place(row, name)}: {values[row]:g} is not a count. Choose another model."
        )
    return values, f"rate of {name}", Gamma.jeffreys()


def _adapted(prior: Any, usual: Any, sigma: float | None) -> Belief:
    """A stated prior, given the column's labels or the known deviation where it lacks them."""
    if isinstance(prior, Dirichlet):
        if prior.labels:
            return Dirichlet(dict(zip(map(label, prior.labels), prior.alpha, strict=True)))
        if prior.alpha.shape not in ((1,), (len(usual.labels),)):
            raise InputError(f"Give one count, or one for each of {checks.brief(usual.labels)}.")
        return Dirichlet(dict(zip(usual.labels, prior.alpha + 0 * usual.alpha, strict=True)))
    if sigma is None:
        return prior
    if not isinstance(prior, Normal) or prior.sigma not in (None, sigma):
        raise InputError(f"The prior {prior} has its own idea of sigma. Leave one out.")
    return Normal(prior.mean, prior.sd, sigma)
