"""Dates as a trend and three cycles."""

from typing import Any

import numpy as np

from labelweave.core import ColumnCoder, Encoder, Floats, Matrix
from labelweave.core.numerics.arrays import ratio

_CYCLES = {"time of year": 365.2425, "day of week": 7.0, "time of day": 1.0}


def _calendar(days: Floats, periods: Floats) -> Floats:
    turns = 2 * np.pi * (days[:, None] % periods) / periods
    return np.column_stack([days, np.sin(turns), np.cos(turns)])


class CalendarColumns(ColumnCoder):
    cycles: tuple[str, ...]
    means: Floats

    def encode(self, values: Any) -> Matrix:
        columns = _calendar(values, np.array([_CYCLES[cycle] for cycle in self.cycles]))
        return np.where(np.isnan(columns), self.means, columns)


class Calendar(Encoder):
    """The date itself, and its place in the year, the week and the day. A missing one gets the means."""

    roles = ("date",)

    def fit_column(self, values: Any) -> ColumnCoder:
        days = values[~np.isnan(values)]
        # A cycle needs to have come round, or it only repeats the trend.
        cycles = {
            name: period
            for name, period in _CYCLES.items()
            if len(np.unique(days % period)) > 1 and np.ptp(days) > period
        }
        return CalendarColumns(
            tuple(cycles), ratio(_calendar(days, np.array(list(cycles.values()))).sum(axis=0), len(days))
        )
