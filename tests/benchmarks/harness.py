"""Timing treehood beside a peer. A group is a module here whose `run()` yields `Row`s."""

import gc
import time

import attrs


@attrs.frozen
class Row:
    """`ratio` is the peer's time over ours, unless `against` says otherwise."""

    work: str
    against: str
    ratio: float
    target: float | None = None
    same_work: bool = True
    """Whether both sides gave the same answer: leaves within 1%, or the same neighbours."""
    note: str = ""
    at_most: bool = False
    """The target is a ceiling, not a floor."""

    @property
    def met(self):
        if self.target is None:
            return self.same_work
        within = self.ratio <= self.target if self.at_most else self.ratio >= self.target
        return self.same_work and within


def timed(work, repeats=5, clock=time.process_time, patience=15.0):
    """The least time of a few runs, and the last result. It stops after `patience` seconds.

    CPU time by default, which also charges a peer that starts threads; pass `time.perf_counter` to
    measure threads.
    """
    times = []
    while len(times) < repeats and sum(times) < patience:
        gc.collect()
        start = clock()
        result = work()
        times.append(clock() - start)
    return min(times), result


def timed_in_turn(*works, repeats=5, clock=time.process_time):
    """As `timed` gives, for each of the works. They take turns, so that all meet the same load."""
    rounds = [[timed(work, 1, clock) for work in works] for _ in range(repeats)]
    return [min(runs, key=lambda run: run[0]) for runs in zip(*rounds, strict=True)]
