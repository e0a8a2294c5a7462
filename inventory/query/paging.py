"""`limit` and `offset`, for the API and the pages."""

from typing import NamedTuple

from inventory.query.errors import BadQuery

DEFAULT_LIMIT = 100
MAX_LIMIT = 1000


class Paging(NamedTuple):
    limit: int
    offset: int

    @classmethod
    def take_from(cls, params: dict[str, list[str]], default_limit: int = DEFAULT_LIMIT) -> "Paging":
        """Parses `limit` and `offset` and removes them from `params`. The limit is capped at MAX_LIMIT."""

        def number(name: str, default: int, least: int) -> int:
            written = params.pop(name, [""])[-1].strip() or str(default)
            if not (written.isascii() and written.isdigit() and len(written) < 16 and int(written) >= least):
                raise BadQuery(f"bad value for `{name}`: write a whole number from {least}")
            return int(written)

        return cls(min(number("limit", default_limit, 1), MAX_LIMIT), number("offset", 0, 0))

    @property
    def stop(self) -> int:
        return self.offset + self.limit

    def next_offset(self, count: int) -> int | None:
        return self.stop if self.stop < count else None

    def previous_offset(self) -> int | None:
        return max(self.offset - self.limit, 0) if self.offset else None
