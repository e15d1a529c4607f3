"""Things that a user should know about, and that stop nothing."""

import sys


def notice(text: str) -> None:
    print(f"note: {text}", file=sys.stderr, flush=True)
