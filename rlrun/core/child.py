"""Child processes that cannot outlive their parent.

multiprocessing's spawn is not used: it runs a user's script again in each child, and leaves a tracker process behind.
"""

from __future__ import annotations

import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any, NamedTuple, NoReturn

import cloudpickle

from rlrun.core.errors import InputError, RunError
from rlrun.core.imports import import_folders, importing_from

_START = "import sys; sys.path[:] = sys.argv[2:]; from rlrun.core.child import serve; serve(int(sys.argv[1]))"
GRACE_SECONDS = 2.0  # for a child to close its environments


class ChildDied(RunError):
    """A child ended without a word."""


class ChildTraceback(Exception):
    """Where in a child an exception was raised."""


class _Failure(NamedTuple):
    pickled: bytes
    traceback: str


class Child:
    """A fresh interpreter that calls `target(connection, *args)`. It may use the `files` that the parent has open."""

    def __init__(
        self,
        name: str,
        target: Callable[..., None],
        args: Sequence[Any],
        files: Sequence[int] = (),
        variables: Mapping[str, str] | None = None,
    ) -> None:
        if os.name != "posix":
            raise InputError(f"starting {name} needs Linux or macOS.")
        try:
            task = cloudpickle.dumps((target, args))
        except Exception as error:
            raise InputError(
                f"the environment cannot be sent to {name}: {error}.\nGive it as env.id=file.py:Class instead."
            ) from None
        self.name, (self.connection, theirs) = name, Pipe()
        with theirs:
            # In a session of its own, so that Ctrl-C reaches only the parent, which saves before it stops the child.
            self._process = subprocess.Popen(
                [sys.executable, "-c", _START, str(theirs.fileno()), *sys.path],
                stdin=subprocess.PIPE,
                pass_fds=[theirs.fileno(), *files],
                start_new_session=True,
                env={"OPENBLAS_NUM_THREADS": "1", **(variables or {}), **os.environ},
            )
        self.send((import_folders(), task))

    def send(self, message: object) -> None:
        with suppress(OSError):  # the next `receive` says what became of it
            self.connection.send(message)

    def receive(self) -> Any:
        """The next message. An exception in the child is raised here."""
        try:
            message = self.connection.recv()
        except (EOFError, OSError):
            raise ChildDied(f"{self.name} {self._fate()}.") from None
        if isinstance(message, _Failure):
            self._raise(message)
        return message

    def close(self) -> None:
        self.connection.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(GRACE_SECONDS)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)  # with whatever its environments have started
        with self._process:
            pass

    def _fate(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            status = self._process.wait(GRACE_SECONDS)
            return f"died ({signal.strsignal(-status)})" if status < 0 else f"exited with status {status}"
        return "has stopped answering"

    def _raise(self, failure: _Failure) -> NoReturn:
        try:
            error = pickle.loads(failure.pickled)
        except Exception:
            error = RuntimeError(failure.traceback.splitlines()[-1])
        if isinstance(error, InputError | RunError):
            raise (InputError if isinstance(error, InputError) else RunError)(f"in {self.name}: {error}")
        raise error from ChildTraceback(f"in {self.name}:\n{failure.traceback}")


def serve(descriptor: int) -> NoReturn:
    """The child's side."""
    threading.Thread(target=_die_with_parent, daemon=True).start()
    os.set_inheritable(descriptor, False)  # a program that an environment starts must not hide this one's death
    connection, status = Connection(descriptor), 0
    try:
        folders, task = connection.recv()
        with importing_from(folders):
            target, args = pickle.loads(task)
            target(connection, *args)
    except Exception as error:
        status, pickled = 1, b""
        with suppress(Exception):
            pickled = pickle.dumps(error)
        with suppress(OSError):  # the parent has hung up, which is how it says stop
            connection.send(_Failure(pickled, traceback.format_exc()))
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(status)


def _die_with_parent() -> None:
    """Standard input ends when the parent does, however that came about, and even if this child hangs."""
    while os.read(0, 1):
        pass
    os.killpg(0, signal.SIGKILL)
