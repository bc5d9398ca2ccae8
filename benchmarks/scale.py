"""Start-up time, and time and memory as variables and evaluations grow. Each is a new process."""

from benchmarks.measure import in_new_process, table

ONEMAX = """import fenbu
fenbu.maximize(lambda x: x.sum(axis=1), fenbu.Binary({}), {!r}, {}, seed=0, vectorized=True)"""
LONG = """import fenbu, numpy
rng = numpy.random.default_rng(0)
fenbu.minimize(lambda x: rng.random(len(x)), fenbu.{}, fenbu.methods.{}, {}, vectorized=True)"""


def warm(code):
    in_new_process(code)
    return in_new_process(code)


def run():
    rows = [("import fenbu", *warm("import fenbu"))]
    for method in ("umda", "pbil", "cga", "auto"):
        in_new_process(ONEMAX.format(100, method, 20_000))
        for size in (100, 1000, 10_000):
            title = f"{method}, {size:,} bits, 20,000 evaluations"
            rows.append((title, *in_new_process(ONEMAX.format(size, method, 20_000))))
    for space, method in (("Real(0, 1, 10)", "CMAES"), ("Binary(60)", "UMDA")):
        code = LONG.format(space, f"{method}(population=100)", "{}")
        rows.append((f"{method}, 100,000 evaluations", *warm(code.format(10**5))))
        rows.append((f"{method}, 10,000,000 evaluations", *in_new_process(code.format(10**7))))
    return table(["", "seconds", "peak MB"], rows)
