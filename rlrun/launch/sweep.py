"""Many runs under one folder, whose sweep.json lists them so that any can be started later."""

from __future__ import annotations

import itertools
import json
import sys
import traceback
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rlrun.config import overrides
from rlrun.config.composer import Composer, Job
from rlrun.core.errors import InputError, RunError
from rlrun.core.imports import importing_from
from rlrun.core.notices import notice
from rlrun.launch import changes, single
from rlrun.launch.preflight import make_plan
from rlrun.run import naming
from rlrun.run.directory import SWEEP_FILE, RunDirectory, locking, read_json, shown
from rlrun.run.files import write_text
from rlrun.run.repay import repays_compiling
from rlrun.run.result import FORMAT, Result


def start(composer: Composer, texts: Sequence[str]) -> bool:
    """Check every job, and then run them in turn. Returns whether all of them finished."""
    lines = composer.expand(texts)
    varies = [len(set(axis)) > 1 for axis in zip(*lines, strict=True)]
    varying = [list(itertools.compress(job, varies)) for job in lines]
    jobs = [_checked(composer, job, number, varying[number]) for number, job in enumerate(lines)]
    entries = [
        {"dir": name, "config": job.config.describe(brief=True)}
        for job, name in zip(jobs, _names(jobs, varying), strict=True)
    ]
    listing = json.dumps({"format": FORMAT, "import_folders": composer.import_folders, "jobs": entries}, indent=1)
    folder = _folder(jobs)
    with locking(folder):
        if not (folder / SWEEP_FILE).exists():
            for job, entry in zip(jobs, entries, strict=True):
                RunDirectory(folder / str(entry["dir"])).refuse_if_used(job.config)
            write_text(folder / SWEEP_FILE, listing)
        elif jobs[0].config.resume != "auto" or read_json(folder / SWEEP_FILE)["jobs"] != json.loads(listing)["jobs"]:
            raise InputError(
                f"{shown(folder)} already holds a sweep.\n"
                f"Carry it on with `rlrun resume {shown(folder)}`, or choose another hydra.sweep.dir."
            )
    eager = [job.config for job in jobs if job.config.compile == "auto" and not repays_compiling([job.config])]
    if repays_compiling(eager):
        notice("each of these runs is too short to repay compiling, but together they would: add compile=true.")
    return resume(folder, {})


def resume(folder: Path, changed: Mapping[str, Any]) -> bool:
    """Run whatever is unfinished. A job that fails does not stop the others."""
    sweep, outcomes = read_json(folder / SWEEP_FILE), {}
    with importing_from(sweep["import_folders"]), locking(folder):
        configs = {job["dir"]: changes.applied(job["config"], changed) for job in sweep["jobs"]}
        for number, (name, config) in enumerate(configs.items(), 1):
            if config.log.console:
                print(f"\n[{number}/{len(configs)}] {name}", flush=True)
            directory = RunDirectory(folder / name)
            try:
                if directory.holds_run:
                    outcomes[name] = _outcome(single.resume(directory, changed))
                else:
                    outcomes[name] = _outcome(single.start(config, directory.path, sweep["import_folders"]))
            except KeyboardInterrupt:
                print(f"\nCarry the sweep on with: rlrun resume {shown(folder)}")
                raise
            except (Exception, SystemExit) as error:
                is_plain = isinstance(error, InputError | RunError)
                print(f"error: {error}" if is_plain else traceback.format_exc(), file=sys.stderr)
                outcomes[name] = f"FAILED: {type(error).__name__}: {error}".splitlines()[0]
    return _summarize(folder, outcomes)


def _checked(composer: Composer, texts: list[str], number: int, varying: list[str]) -> Job:
    try:
        job = composer.job(texts, number)
        if job.run_dir:
            raise InputError("hydra.run.dir is for one run. For a sweep, set hydra.sweep.dir.")
        if job.config.init_from is not None:
            RunDirectory.existing(job.config.init_from)
        with importing_from(job.import_folders):
            try:
                make_plan(job.config, job.import_folders)
            except InputError:
                raise
            except (Exception, SystemExit):
                pass  # the environment's own: this job will meet it again, and fail alone
        return job
    except InputError as error:
        raise InputError(f"in the job {' '.join(varying)}: {error}" if varying else str(error)) from None


def _names(jobs: list[Job], varying: list[list[str]]) -> list[str]:
    names: list[str] = []
    taken: Counter[str] = Counter()
    for job, texts in zip(jobs, varying, strict=True):
        pairs = [
            pair for pair in map(overrides.split, texts) if pair[0] not in ("algo", "recipe", "env", "env.id", "seed")
        ]
        short = Counter(key.rpartition(".")[2] for key, _ in pairs)
        labels = [
            f"{key if short[last := key.rpartition('.')[2]] > 1 else last}-{value.strip('[]').replace(',', 'x')}"
            for key, value in pairs
        ]
        name = job.sweep_subdir or naming.run_name(job.config, labels)
        taken[name.lower()] += 1
        names.append(name if taken[name.lower()] == 1 else f"{name}_{taken[name.lower()]}")
    return names


def _folder(jobs: list[Job]) -> Path:
    if jobs[0].sweep_dir:
        return Path(jobs[0].sweep_dir).expanduser().absolute()
    algos = dict.fromkeys(naming.method_label(job.config) for job in jobs)
    envs = dict.fromkeys(naming.env_label(job.config) for job in jobs)
    name = f"sweep_{naming.safe('+'.join(algos))}_{naming.safe('+'.join(envs))}"
    if jobs[0].config.resume == "auto":
        return naming.lasting_folder(name, [job.config.describe(brief=True) for job in jobs]).absolute()
    return naming.new_folder(name).absolute()


def _outcome(result: Result) -> str:
    score = "" if result.eval_return is None else f"  score {result.eval_return:.5g}"
    return f"finished{score}"


def _summarize(folder: Path, outcomes: dict[str, str]) -> bool:
    failed = sum(outcome.startswith("FAILED") for outcome in outcomes.values())
    print(f"\n{len(outcomes) - failed} of {len(outcomes)} runs finished, in {shown(folder)}")
    for name, outcome in outcomes.items():
        print(f"  {name:<{max(map(len, outcomes))}}  {outcome}")
    print(f"Curves: tensorboard --logdir {shown(folder)}")
    if failed:
        print(f"Run what is unfinished: rlrun resume {shown(folder)}")
    return not failed
