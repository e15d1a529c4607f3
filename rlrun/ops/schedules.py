"""Schedules are pure functions of the step, so a resumed run has nothing to restore."""


def linear(start: float, end: float, step: float, duration: float) -> float:
    """From `start` at step 0 to `end` at `duration`, and `end` from then on."""
    return end if step >= duration else start + (end - start) * step / duration


def multiples_between(start: int, end: int, period: int) -> int:
    """How many multiples of `period` lie in (start, end]: how often something periodic fell due."""
    return max(0, end // period - start // period)
