"""Tells whether a host is this machine. Every command needs that, so it imports no HTTP client."""

from ipaddress import ip_address


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False
