"""The version, in a file of its own so that the build and `rlrun --version` import nothing else."""

__version__ = "0.1.0"
