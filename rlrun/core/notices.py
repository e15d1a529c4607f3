"""Things that a user should know about, and that stop nothing."""

import sys

_is_silent = False


def notice(text: str) -> None:
    if not _is_silent:
        print(f"note: {text}", file=sys.stderr, flush=True)


def silence() -> None:
    """For a process whose notices another one gives too."""
    global _is_silent
    _is_silent = True
