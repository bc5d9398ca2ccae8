"""What was proved about a model, in numbers and in words."""

import json
import textwrap
from dataclasses import asdict, dataclass
from decimal import ROUND_CEILING, Context, Decimal
from typing import Any

from fenbu.files import PathLike, write_whole


@dataclass(frozen=True)
class Share:
    """A part of δ, and the statement whose failure it pays for."""

    purpose: str
    delta: float


@dataclass(frozen=True)
class Choice:
    """A candidate's settings, and the ``risk`` certified for it under the same δ."""

    settings: dict[str, Any]
    risk: float


@dataclass(frozen=True)
class HoldOut:
    """A bound for another ``model``, from its mean ``loss`` on ``rows`` that it never saw."""

    risk: float
    loss: float
    rows: int
    model: str


@dataclass(frozen=True, repr=False, kw_only=True)
class Certificate:
    """Bounds that all hold together, with probability 1 - ``delta``. Print it to read them.

    Attributes:
        risk: bounds the mean loss of ``predict`` on new rows.
        gibbs_risk: bounds that of the randomised model, drawn from the posterior for each row.
        auc: if asked for, bounds the AUC of ``decision_function`` from below.
        holdout: a separate statement about another model, at the same confidence. None for
            dependent rows.
        model: the model that ``predict`` uses.
        settings: the winner among ``choices``.
        empirical_risk, kl, effective_rows: what ``theorem`` was given for ``gibbs_risk``.
        c: Catoni's constant, if that is the theorem.
        rows: the rows that the bound was computed on.
        prior_rows: the rows set aside for preprocessing and the prior.
        argument: the step from the theorem to ``risk``.
        shares: the parts of ``delta``, which add up to it.
        seed: pass it as ``random_state`` to repeat the fit.
    """

    risk: float
    gibbs_risk: float
    delta: float
    auc: float | None = None
    holdout: HoldOut | None = None
    loss: str = "error rate"
    model: str
    settings: dict[str, Any]
    theorem: str
    c: float | None
    empirical_risk: float
    kl: float
    rows: int
    effective_rows: float
    prior_rows: int
    argument: str
    shares: tuple[Share, ...]
    assumptions: tuple[str, ...]
    notes: tuple[str, ...]
    choices: tuple[Choice, ...]
    seed: int

    @property
    def vacuous(self) -> bool:
        """Whether ``risk`` is 1, which is true of any model."""
        return self.risk >= 1

    def to_dict(self) -> dict[str, Any]:
        """Every field in JSON's types, with ``vacuous`` and the ``statement`` in words."""
        return asdict(self) | {"vacuous": self.vacuous, "statement": repr(self)}

    def save(self, path: PathLike) -> None:
        """Write `to_dict` as JSON."""
        write_whole(path, json.dumps(self.to_dict(), indent=2, allow_nan=False) + "\n")

    def __repr__(self) -> str:
        claims = [
            f"the {self.loss} of predict on new rows is {_at_most(self.risk)}",
            f"that of the randomised (Gibbs) model is {_at_most(self.gibbs_risk)}",
        ]
        if self.auc is not None:
            least = f"at least {-rounded_up(-self.auc)}" + " (vacuous)" * (self.auc <= 0)
            claims.append(f"the AUC of decision_function is {least}")
        constant = "" if self.c is None else f" (c = {self.c:.3g})"
        worth = f", worth {self.effective_rows:,.0f} independent ones"
        evidence = (
            f"The {self.theorem.title().replace('Mca', 'McA')} bound{constant} on {self.rows:,} "
            f"rows{worth * (self.effective_rows != self.rows)}, with empirical risk "
            f"{self.empirical_risk:.3g} and KL {self.kl:.3g}. Preprocessing and the prior saw only "
            f"{self.prior_rows:,} other rows (seed {self.seed})."
        )
        sections = {
            f"With {confidence(self.delta)} confidence:": claims,
            "Model:": [f"{self.model}."],
            "Proof:": [evidence, self.argument],
            "Hold-out bound:": self._comparison(),
            f"Shares of delta = {self.delta:g}:": [
                f"{share.delta:<8.3g} {share.purpose}" for share in self.shares
            ],
            "Assumptions:": self.assumptions,
            "Notes:": self.notes,
        }
        wrapper = textwrap.TextWrapper(96, "  - ", "    ", break_on_hyphens=False)
        return "\n".join(
            "\n".join([title, *map(wrapper.fill, lines)])
            for title, lines in sections.items()
            if lines
        )

    def _comparison(self) -> list[str]:
        if (other := self.holdout) is None:
            return []
        return [
            f"The {self.loss} of predict_holdout is {_at_most(other.risk)}. Its model is "
            f"{other.model}. It scored {other.loss:.3g} on the remaining {other.rows:,}.",
            f"This is a separate statement at {confidence(self.delta)}. If you pick the lower "
            f"bound after seeing both, the confidence is {confidence(min(1, 2 * self.delta))}.",
        ]


def choice_shares(delta: float, share: float) -> tuple[Share, ...]:
    """``delta``, of which the chosen prior had this ``share``."""
    rest = Share("the other priors on offer, so that the bound could choose", delta * (1 - share))
    return (Share("the chosen prior", delta * share), *[rest] * (share < 1))


def describe(settings: dict[str, Any]) -> str:
    """``C = 3, gamma = 0.02``."""
    shown = {name: f"{x:.3g}" if isinstance(x, float) else x for name, x in settings.items()}
    return ", ".join(f"{name} = {value}" for name, value in shown.items())


def confidence(delta: float) -> str:
    """``95%``, with every digit that ``delta`` needs."""
    if delta < 1e-9:
        return f"1 - {delta:g}"
    return f"{(100 - 100 * Decimal(f'{delta:.6g}')).normalize():f}%"


def rounded_up(value: float) -> Decimal:
    """To three digits, so that a bound that is shown is still a bound."""
    return Context(prec=3, rounding=ROUND_CEILING).create_decimal(value)


def _at_most(risk: float) -> str:
    return "at most 1, which is vacuous" if risk >= 1 else f"at most {rounded_up(risk):f}"
