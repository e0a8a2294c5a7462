"""Chooses the source for an instance."""

from functools import partial

from inventory.sources.apiserver import ApiServer
from inventory.sources.argocd_api import ArgoCdApi
from inventory.sources.config import InstanceConfig
from inventory.sources.source import Source


def connect(instance: InstanceConfig) -> Source:
    if instance.api and not instance.reads_kubernetes:
        return ArgoCdApi(instance.api, instance.namespace, partial(ApiServer, instance))
    return ApiServer(instance)
