"""What the controller may do to an ApplicationSet's Applications."""

from dataclasses import dataclass

from inventory.argocd.settings import ArgoSettings
from inventory.kube.objects import Object, text_at

POLICY = "applicationsetcontroller.policy"
POLICY_OVERRIDE = "applicationsetcontroller.enable.policy.override"
GLOBALLY_PRESERVED = "applicationsetcontroller.global.preserved."


def flag(argo: ArgoSettings, key: str, default: bool = False) -> bool:
    return {"true": True, "false": False}.get(argo.params.get(key, "").lower(), default)


@dataclass(frozen=True)
class SyncPolicy:
    asked: str  # the ApplicationSet's `applicationsSync`
    effective: str

    @classmethod
    def of(cls, spec: Object, argo: ArgoSettings) -> "SyncPolicy":
        asked, imposed = text_at(spec, "syncPolicy", "applicationsSync"), argo.params.get(POLICY, "")
        honoured = asked and flag(argo, POLICY_OVERRIDE, default=not imposed)
        return cls(asked, asked if honoured else imposed or "sync")

    @property
    def updates(self) -> bool:
        return self.effective in ("sync", "create-update")

    @property
    def deletes(self) -> bool:
        return self.effective not in ("create-only", "create-update")

    @property
    def is_ignored(self) -> bool:
        return self.asked not in ("", self.effective)


def is_rolling(spec: Object, argo: ArgoSettings) -> bool:
    enabled = flag(argo, "applicationsetcontroller.enable.progressive.syncs")
    return enabled and text_at(spec, "strategy", "type") == "RollingSync"
