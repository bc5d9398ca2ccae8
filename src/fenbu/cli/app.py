"""The list of commands, and how each one ends."""

import atexit
import gc
import io
import logging
import os
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError

from fenbu import __version__
from fenbu.cli.average import average
from fenbu.cli.certify import certify
from fenbu.cli.cluster import cluster
from fenbu.cli.compare import compare
from fenbu.cli.decide import decide
from fenbu.cli.estimate import estimate
from fenbu.cli.export import export
from fenbu.cli.learn import learn
from fenbu.cli.query import query
from fenbu.cli.report import report
from fenbu.cli.run import run
from fenbu.cli.solve import solve
from fenbu.errors import FenbuError

app = App(
    name="fenbu",
    help="Learn a probability distribution, then use it.",
    version=__version__,
    result_action="return_value",
)
app.command(run)
app.command(learn)
app.command(query)
app.command(compare)
app.command(report)
app.command(export)
app.command(solve)
app.command(certify)
app.command(estimate)
app.command(average)
app.command(cluster)
app.command(decide)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. Bad input exits with 2 and Ctrl-C with 130, each without a traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # A terminal may lack a label's letters, or ±.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Imports make so many objects that collecting them, now and at exit, slows a small job.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    notes = logging.getLogger("fenbu")
    notes.handlers[:], notes.propagate = [logging.StreamHandler()], False
    notes.setLevel(logging.INFO)
    try:
        app(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except BrokenPipeError:  # The reader, such as head, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (FenbuError, CycloptsError) as error:
        print(f"fenbu: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        notes.handlers.clear()
