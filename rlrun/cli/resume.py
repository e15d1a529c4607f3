"""`rlrun resume DIR [key=value ...]`."""

from __future__ import annotations

from pathlib import Path

from rlrun.config import overrides
from rlrun.config.arguments import Parser
from rlrun.launch import single, sweep
from rlrun.run.directory import SWEEP_FILE, RunDirectory


def main(words: list[str]) -> int:
    parser = Parser("rlrun resume", description="Carry on a run, or every unfinished run of a sweep.")
    parser.add_argument("dir", help="the folder of a run or of a sweep")
    parser.add_argument(
        "overrides",
        nargs="*",
        default=[],
        metavar="key=value",
        help="steps, stop_at_return, eval.*, checkpoint.*, log.*; "
        "or device, threads, compile and precision, after which the result is no longer bit-exact",
    )
    arguments = parser.parse_args(words)
    folder, changed = Path(arguments.dir).expanduser().absolute(), overrides.values(arguments.overrides)
    if (folder / SWEEP_FILE).is_file():
        return 0 if sweep.resume(folder, changed) else 1
    single.resume(RunDirectory.existing(arguments.dir), changed)
    return 0
