"""A plugin of Argo CD's plugin generator."""

from typing import Any

import orjson

from decisions.forges.forge import exactly
from decisions.forges.service import ServiceApi, asked_once


class Plugin(ServiceApi):
    takes_paths_below = False  # it gets a POST, which a manifest must not be able to aim at a forge's routes

    @asked_once
    def parameter_sets(self, appset: str, inputs: bytes, timeout: float) -> list[dict[str, Any]]:
        """`inputs` are the generator's `input.parameters`, as JSON."""
        parameters = orjson.loads(inputs)
        body = {"applicationSetName": appset, "input": {"parameters": parameters} if parameters else {}}
        reply = self.client.call("POST", "api/v1/getparams.execute", body=body, timeout=timeout)
        found = reply["output"].get("parameters")
        return [{} if each is None else exactly(dict, each) for each in ([] if found is None else exactly(list, found))]
