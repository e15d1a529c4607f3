import copy
import functools
import json
import signal
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
import pytest
import torch

from benchmarks.small import classic, is_linear, normalising, small, special_env  # noqa: F401  (for the tests)
from rlrun.config import catalog
from rlrun.config.composer import Composer
from rlrun.config.overrides import parse
from rlrun.core.state import tensors_in
from rlrun.launch.lifecycle import built
from rlrun.launch.preflight import make_plan
from rlrun.settings.algorithms import declaration
from rlrun.settings.declaration import AlgoSettings
from rlrun.storage.tensor_files import load
from rlrun.training.methods import plain

ROOT = Path(__file__).parent.parent
ALGORITHMS = catalog.options("algo")
ONLINE = [algo for algo in ALGORITHMS if not declaration(algo).offline]  # tests/data holds the others to the same
LEARNERS = [algo for algo in ONLINE if declaration(algo).learns]
LINEAR = [algo for algo in ALGORITHMS if is_linear(algo)]
NEURAL = [algo for algo in LEARNERS if algo not in LINEAR]
# One of each way of acting and learning. The quick tests of some things leave the others to the long ones.
TYPICAL = [
    "a2c",
    "ddpg",
    "differential_sarsa",
    "dqn",
    "es",
    "option_critic",
    "ppo",
    "rainbow",
    "random",
    "reinforce",
    "sac",
]
SYNCHRONOUS = [algo for algo in ONLINE if declaration(algo).topology != "workers"]


def has_lifetimes(algo):
    return bool(plain(algo)["env.lifetime"])


APPLIES = {
    "ordinary environments": lambda algo: not special_env(algo),
    "probes": lambda algo: not special_env(algo) and declaration(algo).uses_rewards,
    # With no discount there are no values. A meta-learner's depend on its past, and a lifetime is never truncated.
    "values": lambda algo: hasattr(declaration(algo), "gamma") and not has_lifetimes(algo),
}
"""Which algorithms a test that runs over conf/algo takes. The others' own files in tests/agents cover its ground."""


def applicable(algos, *kinds):
    return [algo for algo in algos if algo in ONLINE and all(APPLIES[kind](algo) for kind in kinds)]


def world(name, **kwargs):
    """Overrides for an environment of tests/worlds.py."""
    return ["env=gym", f"env.id=tests.worlds:{name}", *(f"+env.kwargs.{key}={value}" for key, value in kwargs.items())]


def takes(kind):
    return [algo for algo in applicable(ALGORITHMS, "ordinary environments") if kind in catalog.action_kinds(algo)]


def as_shown(algo, obs, actions=2):
    """An observation as the policy takes it, which with env.lifetime is beside an episode's first `last`."""
    return {"now": obs, "last": np.zeros(actions + 2)} if has_lifetimes(algo) else obs


def is_continuous_only(algo):
    return "discrete" not in catalog.action_kinds(algo)


def checks_its_env(algo):
    """Whether its declaration may refuse an environment whose actions it takes. Three do so only in special cases."""
    return type(declaration(algo)).check_env is not AlgoSettings.check_env and algo not in ("pcl", "td7", "crossq")


def by_episodes(algo):
    return declaration(algo).by_episodes


def config_of(*overrides, **options):
    return Composer(**options).job(overrides).config


@functools.cache
def _with_groups(groups):
    return Composer().compose(groups)


def quick_job(composer, texts):
    """Composing takes as long as most tests' runs, so each choice of groups is composed once, and values are laid on.

    tests/config and the `cli` fixture compose in full.
    """
    if len(composer.import_folders) > 1 or composer.name != "config":
        return composer.check(composer.compose(texts))
    groups = tuple(text for text in texts if text.partition("=")[0] in catalog.GROUPS)
    cfg = copy.deepcopy(_with_groups(groups))
    values = parse(composer.for_hydra([text for text in texts if text not in groups]))
    composer.loader._apply_overrides_to_config(values, cfg)
    return composer.check(cfg)


@contextmanager
def training_of(*overrides):
    """An agent and its collector, ready for a test to step by hand."""
    config = quick_job(Composer(), ["preset=none", "device=cpu", "compile=false", *overrides]).config
    with built(make_plan(config, [])) as training:
        training.collector.envs.reset()
        yield training


def signal_at(at, number=signal.SIGINT):
    def hook(step, rollout, metrics):
        if step - rollout.size < at <= step:
            signal.raise_signal(number)

    return hook


def scalars(folder, tag):
    """The (step, value) points that TensorBoard shows for a run."""
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    events = EventAccumulator(str(folder)).Reload()
    return [(point.step, point.value) for point in events.Scalars(tag)] if tag else events.Tags()["scalars"]


def result_in(folder):
    return json.loads(Path(folder, "result.json").read_text())


def weights_of(result):
    return torch.cat([tensor.flatten().double() for _, tensor in tensors_in(load(result.dir / "policy.pt"))])


def children(parent):
    return [child.pid for child in psutil.Process(parent).children() if "multiprocessing" not in str(child.cmdline())]


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def long_unless(is_quick, cases):
    """The cases of a test, with all but the chosen ones left to `make test-long`."""
    rows = (case if isinstance(case, tuple) else (case,) for case in cases)
    return [pytest.param(*row, marks=() if is_quick(*row) else pytest.mark.long) for row in rows]
