"""Kubernetes quantities such as `500m` and `16Gi`."""

import re
from fractions import Fraction

from inventory.caching import bounded_cache

_QUANTITY = re.compile(r"([-+]?[0-9]{0,40}(?:\.[0-9]{0,40})?)(?:[eE]([-+]?[0-9]{1,2})|([a-zA-Z]{0,2}))")
_FACTORS = {
    **{suffix: Fraction(1000) ** power for power, suffix in enumerate([*"num", "", *"kMGTPE"], -3)},
    **{f"{letter}i": Fraction(1024) ** power for power, letter in enumerate("KMGTPE", 1)},
}


@bounded_cache(4096)
def parse_quantity(text: str) -> Fraction | None:
    found = _QUANTITY.fullmatch(text)
    if not found or not text:
        return None
    number, exponent, suffix = found.groups()
    factor = Fraction(10) ** int(exponent) if exponent else _FACTORS.get(suffix)
    # Kubernetes takes a sign, a point or a suffix with no digit for zero.
    return None if factor is None else Fraction(number if number.strip("+-.") else 0) * factor
