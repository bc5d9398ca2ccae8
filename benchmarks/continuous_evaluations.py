"""The real default beside pycma's BIPOP-CMA-ES on the 24 BBOB functions, and `amalgam`."""

from benchmarks import bbob
from benchmarks.measure import table, times

#: How many instances, from the first, in each dimension.
INSTANCES = {2: 10, 5: 5, 10: 10, 20: 2}
GROUPS = {"all": slice(24), "f1-5": slice(5), "f6-14": slice(5, 14), "f15-24": slice(14, 24)}
BUDGETS = (100, 1_500, 10_000)


def shares(name, d, hits):
    return [name, d, *(f"{bbob.share(hits, budget * d):.3f}" for budget in BUDGETS)]


def run():
    savings, reached = [], []
    for d, count in INSTANCES.items():
        instances = range(1, count + 1)
        ours, theirs = (
            bbob.times_of(bbob.ours("auto"), d, instances),
            bbob.bipop_times(d, instances),
        )
        for budget in (10_000 * d, 1_500 * d):
            gains = (bbob.saving(ours[part], theirs[part], budget) for part in GROUPS.values())
            savings.append([d, count, f"{budget // d:,}d", *map(times, gains)])
        reached += [shares("auto", d, ours), shares("pycma BIPOP", d, theirs)]
        if d == 10:
            reached.append(shares("amalgam", d, bbob.times_of(bbob.ours("amalgam"), d, instances)))
    return "\n\n".join(
        [
            table(["d", "instances", "budget", *GROUPS], savings),
            table(["share of targets", "d", *(f"{budget:,}d" for budget in BUDGETS)], reached),
        ]
    )
