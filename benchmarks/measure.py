"""Timing and tables for the suites."""

import statistics
import subprocess
import sys
import time


def side_by_side(contenders, repeats=5):
    """Median CPU seconds per unit of work, by name.

    Each contender takes a seed and returns how many units it did. They take turns, so that a
    change in the machine's speed meets all alike, after one round that is not timed.
    """
    times = {name: [] for name in contenders}
    for seed in range(1, repeats + 2):
        for name, contender in contenders.items():
            start = time.process_time()
            units = contender(seed)
            times[name].append((time.process_time() - start) / units)
    return {name: statistics.median(seconds[1:]) for name, seconds in times.items()}


def in_new_process(code, env=None):
    """Wall seconds and peak megabytes of a fresh Python that runs ``code``."""
    # Unlike ru_maxrss, VmHWM does not start from the parent's size.
    report = "\nprint([x.split()[1] for x in open('/proc/self/status') if 'VmHWM' in x][0])"
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", code + report], check=True, capture_output=True, text=True, env=env
    )
    return time.perf_counter() - start, int(done.stdout.split()[-1]) / 1024


def figure(value):
    """Three significant digits, or all of a large whole number."""
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def times(ratio):
    """A ratio, as in ``2.1x``."""
    return f"{figure(ratio)}x"


def table(header, rows):
    """A Markdown table."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(figure, line))} |" for line in lines)
