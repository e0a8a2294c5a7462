"""Reads all instances' rows, as every request and every tick of the background work must."""

import threading
from copy import copy

from django.db import connection
from django.db.models import TextField
from django.db.models.expressions import RawSQL

from inventory.models import Instance

_lock = threading.Lock()
_read: dict[int, tuple[str, Instance]] = {}  # each with its stamp


def _stamp() -> RawSQL:
    """Text that changes whenever the row does, whoever wrote it. PostgreSQL knows which version of a row it has."""
    table = Instance._meta.db_table
    if connection.vendor == "postgresql":
        return RawSQL(f"concat({table}.token, {table}.xmin, {table}.ctid)", (), TextField())
    columns = (f'quote({table}."{each.column}")' for each in Instance._meta.concrete_fields)
    return RawSQL(f"printf('{'%%s,' * len(Instance._meta.concrete_fields)}', {', '.join(columns)})", (), TextField())


def instance_rows() -> list[Instance]:
    """Returns the rows, in no order, with `watched_at`. Only changed ones are loaded, so do not change the others."""
    global _read
    with _lock:
        stamped = Instance.objects.annotate(stamp=_stamp())
        current = list(stamped.values_list("pk", "stamp", "watchprogress__current_at"))
        known = {pk: _read[pk] for pk, stamp, _ in current if pk in _read and _read[pk][0] == stamp}
        changed = stamped.in_bulk([pk for pk, _, _ in current if pk not in known])
        known |= {pk: (vars(row)["stamp"], row) for pk, row in changed.items()}
        for pk, _, watched_at in current:
            if pk in known and known[pk][1].watched_at != watched_at:
                known[pk] = known[pk][0], copy(known[pk][1])
                known[pk][1].watched_at = watched_at
        _read = known
        return [row for _, row in known.values()]
