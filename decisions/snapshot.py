"""The public import path of `Snapshot`."""

from decisions.base.snapshot import Snapshot

__all__ = ["Snapshot"]
