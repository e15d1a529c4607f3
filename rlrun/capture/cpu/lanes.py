"""Sharing small steps between two threads. Each is too short to split, but an actor's do not wait for a critic's.

It is a local search over who takes which, with list scheduling for the order. The times are rough, in nanoseconds, and
follow from the shapes alone. They decide who takes a step, and never what it computes.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from typing import NamedTuple

from rlrun.capture.cpu.steps import Loop, Map, Nest, Product, Step
from rlrun.capture.cpu.views import may_overlap, shifted
from rlrun.capture.graph import Buffer, View
from rlrun.capture.trees import map_leaves

LONGEST_STEP = 100_000  # a longer one is better split among all threads
MOST_STEPS = 1000
START, HAND_OVER, BYTES_A_NANOSECOND = 3000, 300, 16  # of waking a thread, and of passing results to it
EFFORT = 200_000  # steps and needs that the search may go through, in a tenth of a second or so
MUCH, LONG_LINE = 8192, 4096  # in bytes, and in elements
WORTHWHILE = 0.85  # of the time on one thread


class Turn(NamedTuple):
    step: Step
    after: int = 0  # how many of the other lane's steps must be done first


def in_lanes(steps: list[Step], threads: int) -> list[list[Turn]]:
    """One lane, or two if that is quicker."""
    alone, times = [list(map(Turn, steps))], list(map(_time, steps))
    if threads < 2 or not 0 < len(steps) <= MOST_STEPS or max(times) > LONGEST_STEP or sum(times) < START:
        return alone
    pieces = [_halves(step) for step in steps]
    ends, steps = itertools.accumulate(map(len, pieces)), list(itertools.chain(*pieces))
    pairs = [{end - 2, end - 1} for end, each in zip(ends, pieces, strict=True) if len(each) == 2]
    needs, times = _needs(steps), list(map(_time, steps))
    groups = [*_chains(steps, needs, times), *pairs]
    groups += [one | other for one, other in itertools.pairwise(groups)]  # such as two critics, which change places
    end, lane_of, order = _Search(times, needs).best(groups)
    if START + end >= WORTHWHILE * sum(times):
        return alone
    lanes: list[list[Turn]] = [[], []]
    counts: dict[int, int] = {}
    for index in order:
        after = max((counts[each] for each in needs[index] if lane_of[each] != lane_of[index]), default=0)
        lanes[lane_of[index]].append(Turn(steps[index], after))
        counts[index] = len(lanes[lane_of[index]])
    return lanes


class _Schedule(NamedTuple):
    end: float
    lane_of: list[int]
    order: list[int]


class _Search:
    def __init__(self, times: list[float], needs: list[dict[int, int]]) -> None:
        self._times, self._needs, self._ahead = times, needs, list(times)  # the longest path from each to the end
        self._followers: list[list[tuple[int, float]]] = [[] for _ in times]  # each with the time to fetch its input
        for index in reversed(range(len(times))):
            for earlier, size in needs[index].items():
                self._ahead[earlier] = max(self._ahead[earlier], times[earlier] + self._ahead[index])
                self._followers[earlier].append((index, size / BYTES_A_NANOSECOND))

    def best(self, groups: list[set[int]]) -> _Schedule:
        """From all in one lane, move whatever shortens the schedule: whole groups at first, and then single steps."""
        count = len(self._times)
        best, tries = self._scheduled([0] * count), EFFORT // (count + sum(map(len, self._needs)))
        moves = [*groups, *({index} for index in sorted(range(count), key=lambda at: -self._times[at]))]
        in_vain = 0
        for move in itertools.islice(itertools.cycle(moves), tries):
            tried = self._scheduled([lane ^ (index in move) for index, lane in enumerate(best.lane_of)])
            best, in_vain = (tried, 0) if tried.end < best.end else (best, in_vain + 1)
            if in_vain == len(moves):
                break
        return best

    def _scheduled(self, lane_of: list[int]) -> _Schedule:
        """Next is always the step that can start soonest, and of several, the one with most ahead of it."""
        count, ahead, order = len(lane_of), self._ahead, []
        waits, earliest, times = list(map(len, self._needs)), [0.0] * count, list(self._times)
        ready, free = [index for index in range(count) if not waits[index]], [0.0, 0.0]
        while ready:
            *_, index = min((max(earliest[at], free[lane_of[at]]), -ahead[at], at) for at in ready)
            ready.remove(index)
            order.append(index)
            lane = lane_of[index]
            free[lane] = end = max(earliest[index], free[lane]) + times[index]
            for later, fetching in self._followers[index]:
                is_apart = lane_of[later] != lane
                earliest[later] = max(earliest[later], end + HAND_OVER * is_apart)
                times[later] += fetching * is_apart
                waits[later] -= 1
                if not waits[later]:
                    ready.append(later)
        return _Schedule(max(free), lane_of, order)


def _halves(step: Step) -> list[Step]:
    """Of a long line, such as an optimiser's. It is cut between vectors, so that each element meets the same code."""
    if not isinstance(step, Loop) or len(shape := step.maps[0].out.shape) != 1 or shape[0] < LONG_LINE:
        return [step]

    def part(start: int, length: int) -> Loop:
        def cut(view: View) -> View:
            return shifted(view, start * view.strides[0]).laid_out((length,), view.strides)

        return Loop([Map(**map_leaves(cut, vars(each), View)) for each in step.maps])

    middle = round(shape[0] / 512) * 256
    return [part(0, middle), part(middle, shape[0] - middle)]


def _chains(steps: list[Step], needs: list[dict[int, int]], times: list[float]) -> list[set[int]]:
    """Steps that hand much on to each other, as a network's layers do. The longest come first."""
    chain_of = [{index} for index in range(len(steps))]
    for index, needed in enumerate(needs):
        for earlier, size in needed.items():
            if size >= MUCH and all(view.buffer.kind == "temporary" for view in steps[earlier].writes):
                for each in (joined := chain_of[earlier] | chain_of[index]):
                    chain_of[each] = joined
    chains = [chain for index, chain in enumerate(chain_of) if len(chain) > 1 and index == min(chain)]
    return sorted(chains, key=lambda chain: -sum(times[index] for index in chain))


def _needs(steps: list[Step]) -> list[dict[int, int]]:
    """For each step, the earlier ones that it must follow, and the bytes that it takes over from each one's cache."""
    needs: list[dict[int, int]] = []
    touched: dict[Buffer, list[tuple[int, View, bool]]] = defaultdict(list)
    for index, step in enumerate(steps):
        uses = [*((view, False) for view in dict.fromkeys(step.reads)), *((view, True) for view in step.writes)]
        needs.append(defaultdict(int))
        for view, writes in uses:
            for earlier, other, wrote in touched[view.buffer]:
                if (writes or wrote) and may_overlap(view, other):
                    needs[-1][earlier] += min(view.size, other.size) * view.dtype.itemsize
        for view, writes in uses:
            touched[view.buffer].append((index, view, writes))
    return needs


def _time(step: Step) -> float:
    if isinstance(step, Product):
        m, n = step.out.shape[-2:]
        return 20 + step.out.size / (m * n) * max(m, 4) * max(n, 4) * (step.a.shape[-1] + 12) / 80
    if isinstance(step, Loop):
        return 10 + step.maps[0].out.size * len(step.maps) / 20
    if isinstance(step, Nest):
        return 10 + step.starts[0].size * (1 + step.walks / 16)
    return float("inf")
