import pytest

from rlrun.capture.cpu.program import CpuBackend


@pytest.fixture(scope="session")
def backend(compile_cache):
    return CpuBackend(threads=2)


@pytest.fixture
def run_compiled(backend):
    """The results of a function when compiled, and the operators that PyTorch was left to run."""

    def run(function, *args):
        program = backend(function, args)
        program.bind(list(args), None)()
        return program.results, program.foreign

    return run
