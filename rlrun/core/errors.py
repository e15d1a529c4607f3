"""The errors that are shown as a few lines, with no traceback."""

import difflib
import signal
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input, found before any training. The command exits with 2."""


class RunError(RuntimeError):
    """A run cannot go on, for a reason that the message gives in full. The command exits with 1."""


class StopTraining(Exception):
    """Raised by a hook to end the run now, as finished: it is evaluated and saved as usual."""


class Interrupted(KeyboardInterrupt):
    """A signal stopped the run, after a checkpoint."""

    def __init__(self, number: int = signal.SIGINT) -> None:
        super().__init__(number)
        self.exit_status = 128 + number


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or nothing if none is near."""
    by_lower = {name.lower(): name for name in known}
    near = difflib.get_close_matches(word.lower(), by_lower, n=1)
    return f" Did you mean {by_lower[near[0]]}?" if near else ""
