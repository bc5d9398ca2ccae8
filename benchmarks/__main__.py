"""``python -m benchmarks [SUITE ...]``: run suites, and put their tables in the docs.

A suite is a module here whose ``run()`` returns Markdown. Its place in docs/benchmarks.md is
between ``<!-- name -->`` and ``<!-- /name -->``, and those marks are also the list of suites.
"""

import importlib
import re
import sys
from pathlib import Path

PAGE = Path(__file__).parent.parent / "docs" / "benchmarks.md"


def main(chosen):
    suites = re.findall(r"<!-- (\w+) -->", PAGE.read_text(encoding="utf-8"))
    if unknown := set(chosen) - set(suites):
        sys.exit(f"Unknown suites {sorted(unknown)}. Choose from: {', '.join(suites)}.")
    for name in chosen or suites:
        tables = importlib.import_module(f"benchmarks.{name}").run()
        print(f"{name}\n\n{tables}\n", flush=True)
        opening, closing = f"<!-- {name} -->", f"<!-- /{name} -->"
        before, _, rest = PAGE.read_text(encoding="utf-8").partition(opening)
        after = rest.partition(closing)[2]
        PAGE.write_text(f"{before}{opening}\n{tables}\n{closing}{after}", encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
