"""Writes metrics in Prometheus' text format. The client library is too slow for the series of 1,000 instances."""

from functools import lru_cache
from typing import Literal

from prometheus_client.utils import floatToGoString

_number = lru_cache(1024)(floatToGoString)


@lru_cache(16384)
def labels(**values: str) -> str:
    """Writes labels once for all the series that have them."""
    escaped = (each.replace("\\", r"\\").replace("\n", r"\n").replace('"', r"\"") for each in values.values())
    return ",".join(f'{name}="{value}"' for name, value in zip(values, escaped, strict=True))


class MetricText:
    def __init__(self, name: str, meaning: str, kind: Literal["gauge", "counter"] = "gauge") -> None:
        self._name = name = f"argoview_{name}"
        self.lines = [f"# HELP {name} {meaning}\n# TYPE {name} {kind}\n"]

    def add(self, value: float, *written: str) -> None:
        """Adds a series. Its labels come from `labels`."""
        self.lines.append(f"{self._name}{{{','.join(written)}}} {_number(value)}\n")
