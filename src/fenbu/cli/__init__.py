"""The ``fenbu`` command: it parses, calls the library, and prints."""
