"""How much memory this process may use."""

from __future__ import annotations

import math
import os
from contextlib import suppress
from pathlib import Path

GROUPS, OWN_GROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def memory_limit() -> float:
    """In bytes: the machine's, or less where a container or a scheduler has set a limit on a control group."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else math.inf]
    for file in _limit_files():
        with suppress(OSError, ValueError):  # "max" is no limit
            limits.append(int(file.read_text()))
    return min(limits)


def _limit_files() -> list[Path]:
    files = []
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else ():
        _, controllers, place = line.split(":", 2)
        if controllers in ("", "memory"):  # versions 2 and 1
            group, name = Path(place.lstrip("/")), "memory.limit_in_bytes" if controllers else "memory.max"
            files += [GROUPS / controllers / folder / name for folder in (group, *group.parents)]
    return files
