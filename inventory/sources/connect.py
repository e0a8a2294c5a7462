"""Chooses the source for an instance."""

from inventory.sources.apiserver import ApiServer
from inventory.sources.config import InstanceConfig
from inventory.sources.source import Source


def connect(instance: InstanceConfig) -> Source:
    return ApiServer(instance)
