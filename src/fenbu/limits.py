"""Every size limit, in one place. Work past a limit is refused before it starts."""

from fenbu.errors import LimitError

#: Scalar variables in one space.
VARIABLES = 1_000_000

#: Magnitude of a finite real bound, so that widths and steps cannot overflow.
REAL_MAGNITUDE = 1e300

#: Magnitude of an integer bound, so that widths fit in 64 bits.
INTEGER_MAGNITUDE = 2**62 - 1

#: Variables in a model that keeps a number for every pair of them (128 MiB a matrix).
PAIRWISE_VARIABLES = 4096

#: Entries in a population: points times variables.
POPULATION_ENTRIES = 2**27

#: Entries in one table of counts or probabilities.
TABLE_ENTRIES = 2**24

#: Entries in all the tables of a network, or of its junction tree (512 MiB).
NETWORK_ENTRIES = 2**26

#: Variables in one table of a network.
TABLE_AXES = 32

#: States of all the variables of a network together.
STATES = 2**20

#: Combinations of states in the answer to a joint query.
JOINT_STATES = 2**20

#: Free parameters in a Laplace approximation, which keeps a number for every pair of them.
LAPLACE_PARAMETERS = 4096

#: Bytes in a network's file, once unzipped.
NETWORK_FILE_BYTES = 2**28

#: Variables in a search or a sum over every structure, which keeps d 2^d numbers.
EXACT_STRUCTURE_VARIABLES = 20

#: Sets of parents, over all variables, in such a search or sum.
PARENT_SETS = 2**20

#: Variables in a picture of a network.
DRAWN_VARIABLES = 500

#: Cells in a table of simulated rows.
SIMULATED_CELLS = 2**30

#: Worker processes on one machine.
PROCESSES = 512

#: Islands in one run.
ISLANDS = 4096

#: Points that the cache of a discrete run remembers (32 MiB).
CACHED_POINTS = 1_500_000

#: Cities of a travelling salesman problem, given by their coordinates.
CITIES = 200_000

#: Operations of a job shop or a flow shop: jobs times machines.
OPERATIONS = 20_000

#: Items to pack into bins or into a knapsack.
ITEMS = 100_000

#: Bytes of an instance file.
INSTANCE_BYTES = 2**27

#: Rows in the Gram matrix of a certified kernel machine (1.1 GiB).
GRAM_ROWS = 12_000

#: Rows times features, or rows times voters, behind a certificate (2 GiB).
CERTIFIED_CELLS = 2**28

#: Components of a mixture that clustering fits.
MIXTURE_COMPONENTS = 200

#: Numeric columns in a clustering whose covariances have correlations.
CORRELATED_COLUMNS = 1000

#: Regressors whose every subset is enumerated.
ENUMERATED_REGRESSORS = 30

#: Entries in the design matrix of a regression: rows times columns (2 GiB).
DESIGN_ENTRIES = 2**28

#: Groups, or labels, that each get an estimate.
ESTIMATED_GROUPS = 20_000

#: Branches of a decision tree that is drawn.
DRAWN_BRANCHES = 300


def require(amount: float, limit: float, what: str, remedy: str) -> None:
    """Refuse work whose ``amount`` of ``what`` is past ``limit``."""
    if amount > limit:
        raise LimitError(f"{amount:,} {what} is past the limit of {limit:,}. {remedy}")
