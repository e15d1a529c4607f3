import json
import subprocess
import sys
from pathlib import Path

PROGRAM = """
import os
from rlrun.cli.main import main
from rlrun.launch import forks

os.environ.update(WORLD_SIZE="2", TORCHELASTIC_RUN_ID="earlier")
forks.context()
del os.environ["WORLD_SIZE"], os.environ["TORCHELASTIC_RUN_ID"]
main("-m algo=random env=cartpole steps=20 eval.episodes=1 seed=1,2 hydra.sweep.dir=sweep".split())
"""


def test_a_variable_removed_since_the_fork_server_started_reaches_no_job():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True, timeout=120)
    steps = [json.loads(path.read_text())["steps"] for path in Path("sweep").rglob("result.json")]
    assert steps == [20, 20], done.stdout + done.stderr
