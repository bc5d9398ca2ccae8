"""Reading a TOML file, with errors that name the place."""

import tomllib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fenbu import checks
from fenbu.errors import InputError, LimitError


def read_toml(path: Path) -> dict[str, Any]:
    """The file's top-level table."""
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text, as TOML must be. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None


def check_keys(table: Mapping[str, Any], known: Collection[str], needed: Collection[str]) -> None:
    """Refuse a key that is not ``known``, or a ``needed`` one that is missing."""
    for key in table:
        checks.one_of("key", key, known)
    for key in needed:
        if key not in table:
            raise InputError(f"The key {key!r} is missing. Add it.")


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put ``place`` in front of the message of bad input found in the block."""
    try:
        yield
    except (InputError, LimitError) as error:
        raise type(error)(f"{place}: {error}") from None
