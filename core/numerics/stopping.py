"""How far each iterative solver got.

A solver's answer passes through interfaces that return bare arrays, such as `Propagator.propagate`. So its
stopping measure travels beside it: the solver calls `report_stop`, and whoever fits a model listens.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True)
class Stop:
    """A solver's stopping measure at its last round, and the tolerance that it had to reach."""

    solver: str
    measure: float
    tolerance: float

    @property
    def converged(self) -> bool:
        return self.measure <= self.tolerance


_listeners: ContextVar[tuple[list[Stop], ...]] = ContextVar("listeners", default=())


def report_stop(solver: str, measure: float, tolerance: float) -> None:
    for stops in _listeners.get():
        stops.append(Stop(solver, float(measure), float(tolerance)))


@contextmanager
def solver_stops() -> Iterator[list[Stop]]:
    """A list that gains the Stop of every solver that runs within this block."""
    stops: list[Stop] = []
    token = _listeners.set((*_listeners.get(), stops))
    try:
        yield stops
    finally:
        _listeners.reset(token)


def shortfalls(stops: list[Stop]) -> list[str]:
    """A sentence for each solver that missed its tolerance, with its worst measure."""
    missed = sorted(
        (stop for stop in stops if not stop.converged), key=lambda stop: (stop.solver, stop.measure)
    )
    worst = {stop.solver: stop for stop in missed}
    return [
        f"{stop.solver} did not converge: the stopping measure was {stop.measure:.1g} at the last round, "
        f"and the tolerance is {stop.tolerance:.1g}."
        for stop in worst.values()
    ]
