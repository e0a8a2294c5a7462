"""Splits each instance's events into incidents: runs of changes that followed each other closely."""

from datetime import timedelta
from typing import NamedTuple

import numpy as np

from inventory.index.columns import Ints

# An incident ends after a gap of QUIET. A busy instance has no such gap, so an incident also ends after LONGEST.
QUIET = timedelta(minutes=2)
LONGEST = timedelta(minutes=30)
_QUIET, _LONGEST = (each // timedelta(microseconds=1) for each in (QUIET, LONGEST))


class Incidents(NamedTuple):
    """Incident `n` has the events `order[starts[n] : stops[n]]`, oldest first."""

    order: Ints
    starts: Ints
    stops: Ints


def incidents_of(instances: Ints, times: Ints) -> Incidents:
    """Takes a small number for each event's instance, and its time in microseconds."""
    order = np.argsort(times, kind="stable")
    if len(order) and instances.min() < instances.max():
        order = order[np.argsort(instances.astype(np.int16).take(order), kind="stable")]
        instances = instances.take(order)
    times = times.take(order)
    is_start = np.ones(len(order) + 1, bool)
    is_start[1:-1] = (np.diff(times) > _QUIET) | (instances[1:] != instances[:-1])
    bounds = np.flatnonzero(is_start)
    starts, stops = bounds[:-1], bounds[1:]
    is_long = times.take(stops - 1) - times.take(starts) > _LONGEST
    for start, stop in zip(starts[is_long].tolist(), stops[is_long].tolist(), strict=True):
        run, position = times[start:stop], 0
        while position < len(run):
            is_start[start + position] = True
            position = int(run.searchsorted(run[position] + _LONGEST, "right"))
    bounds = np.flatnonzero(is_start)
    return Incidents(order, bounds[:-1], bounds[1:])
