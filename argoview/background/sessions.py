"""Makes PostgreSQL free the locks of a background process that hangs or is cut off, so that others can go on."""

from typing import Any

from django.db.backends.signals import connection_created

# The client's own keepalives only tell the client. The server would wait for two hours, or for ever.
LIMITS = {
    "idle_in_transaction_session_timeout": "15s",
    "tcp_keepalives_idle": "10s",
    "tcp_keepalives_interval": "5s",
    "tcp_keepalives_count": "3",
    "tcp_user_timeout": "25s",
}


def _set_limits(connection: Any, **_: Any) -> None:
    if connection.vendor == "postgresql":
        connection.connection.execute("; ".join(f"SET {name} = '{value}'" for name, value in LIMITS.items()))


def limit_sessions(**_: Any) -> None:
    """Applies to the connections that this process opens from now on."""
    connection_created.connect(_set_limits)
