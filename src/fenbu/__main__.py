"""``python -m fenbu`` is the ``fenbu`` command."""

from fenbu.cli.app import main

main()
