"""Questions and answers between two processes, through shared memory, on Linux.

A message through a pipe takes several system calls, and waking its reader takes longer than a step of many
environments. The pipe still carries what is too long, and shows that the other process has failed or gone.
"""

from __future__ import annotations

import ctypes
import mmap
import pickle
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from time import perf_counter, time
from typing import TYPE_CHECKING, Any

from rlrun.system.interpreters import Interpreter, Session

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

PATIENCE_SECONDS = 5e-4  # for which a reader stays awake
LONGEST_REST = 255  # messages, which it sleeps for after it has often stayed awake in vain
LOOK_SECONDS = 0.1  # how often a sleeping reader looks at the pipe
_LENGTH, _TEXT = 64, 128  # where they are in a box, which begins with a semaphore. A length of 0 points to the pipe


def new_file(size: int, stack: ExitStack) -> int | None:
    """Memory for messages of that many bytes, where the system allows it."""
    if sys.platform != "linux" or Interpreter is not Session:
        return None
    file, box = stack.enter_context(tempfile.TemporaryFile(buffering=0)), (size // 4096 + 2) * 4096  # noqa: SIM115
    file.write(bytes(2 * box))
    memory = mmap.mmap(file.fileno(), 0)
    for start in (0, box):
        ctypes.CDLL(None).sem_init(_address(memory, start), 1, 0)
    return file.fileno()


class Mailbox:
    """One side's. The sides take turns to send. `send` and `receive` are those of `pipe`."""

    def __init__(
        self, file: int, side: int, pipe: Connection, send: Callable[[Any], None], receive: Callable[[], Any]
    ) -> None:
        self._pipe, self._by_pipe, self._from_pipe = pipe, send, receive
        memory, library = mmap.mmap(file, 0), ctypes.PyDLL(None)  # whose calls keep the GIL
        size = len(memory) // 2
        boxes = [memoryview(memory)[start : start + size] for start in (side * size, (1 - side) * size)]
        self._own_bell, self._other_bell = (_address(box, 0) for box in boxes)
        self._own_length, self._other_length = (box[_LENGTH:_TEXT].cast("q") for box in boxes)
        self._own_text, self._other_text = (box[_TEXT:] for box in boxes)
        self._post, self._try, self._wait = library.sem_post, library.sem_trywait, ctypes.CDLL(None).sem_timedwait
        self._rest = self._resting = 0

    def send(self, message: object) -> None:
        if (length := len(text := pickle.dumps(message))) > len(self._other_text):
            self.point_to_pipe()
            self._by_pipe(message)
        else:
            self._other_text[:length], self._other_length[0] = text, length
            self._post(self._other_bell)

    def point_to_pipe(self) -> None:
        """Also before hanging up or failing, which the other side would otherwise see only a moment later."""
        self._other_length[0] = 0
        self._post(self._other_bell)

    def receive(self) -> Any:
        if (self._comes_soon() or self._comes()) and (length := self._own_length[0]):
            return pickle.loads(self._own_text[:length])
        return self._from_pipe()

    def _comes_soon(self) -> bool:
        """Each wait in vain, as where the sender is slow or needs this core, doubles the rest before the next."""
        if self._resting:
            self._resting -= 1
            return False
        is_silent, bell, deadline = self._try, self._own_bell, perf_counter() + PATIENCE_SECONDS
        while is_silent(bell):
            if perf_counter() > deadline:
                self._resting, self._rest = self._rest, min(2 * self._rest + 1, LONGEST_REST)
                return False
        self._rest //= 2
        return True

    def _comes(self) -> bool:
        while True:
            seconds, fraction = divmod(time() + LOOK_SECONDS, 1)
            if not self._wait(self._own_bell, (ctypes.c_long * 2)(int(seconds), int(fraction * 1e9))):
                return True
            if self._pipe.poll():
                return not self._try(self._own_bell)  # which may have rung since


def _address(memory: Any, start: int) -> Any:
    return ctypes.byref(ctypes.c_char.from_buffer(memory, start))
