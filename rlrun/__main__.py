"""`python -m rlrun` is the same program as `rlrun`."""

from rlrun.cli.main import run

if __name__ == "__main__":
    run()
