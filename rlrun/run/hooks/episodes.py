"""episodes.csv."""

from __future__ import annotations

import os
from pathlib import Path

from rlrun.core.protocols import Metrics
from rlrun.core.rollout import Rollout


class EpisodeLog:
    def __init__(self, path: Path, length: int) -> None:
        """Keeps the file's first `length` bytes: rows after a checkpoint are written again on resuming from it."""
        self._file = path.open("ab")
        self._file.truncate(min(length, path.stat().st_size))
        if self._file.seek(0, os.SEEK_END) == 0:
            self._file.write(b"step,return,length\n")

    def __call__(self, step: int, rollout: Rollout, metrics: Metrics) -> None:
        for episode in rollout.episodes:
            self._file.write(f"{episode.step},{episode.reward!r},{episode.length}\n".encode())

    def flush(self) -> None:
        self._file.flush()

    def sync(self) -> int:
        """Put all rows on the disk, and return the file's length."""
        self._file.flush()
        os.fsync(self._file.fileno())
        return self._file.tell()

    def close(self) -> None:
        self._file.close()
