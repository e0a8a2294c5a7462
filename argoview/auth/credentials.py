"""Issues, looks up and revokes API tokens and browser sign-ins."""

import hashlib
import secrets
from datetime import datetime, timedelta

from django.utils import timezone

from argoview.auth.models import Credential
from inventory.argocd.rbac.identity import Identity

# Lets secret scanners find a leaked token, and tells ours from a provider's that a proxy passes on.
TOKEN_PREFIX = "argoview_"
_EXPIRED_TOKENS_LISTED_FOR = timedelta(days=30)


def _digest(secret: str) -> str:
    """Hashes a secret. It has 256 random bits, so a fast hash is enough."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def issue(kind: str, identity: Identity, expires_at: datetime, label: str = "") -> tuple[Credential, str]:
    """Creates a credential and returns it with its secret. Only a hash is stored, so the secret cannot be recovered."""
    now = timezone.now()
    Credential.objects.filter(kind=Credential.SIGN_IN, expires_at__lt=now).delete()
    Credential.objects.filter(expires_at__lt=now - _EXPIRED_TOKENS_LISTED_FOR).delete()
    secret = (TOKEN_PREFIX if kind == Credential.TOKEN else "") + secrets.token_urlsafe(32)
    row = Credential.objects.create(
        kind=kind,
        digest=_digest(secret),
        user=identity.user,
        groups=identity.groups,
        claims=identity.claims,
        label=label,
        created_at=now,
        expires_at=expires_at,
    )
    return row, secret


def find(kind: str, secret: str) -> Credential | None:
    return Credential.objects.filter(kind=kind, digest=_digest(secret), expires_at__gt=timezone.now()).first()


def withdraw(kind: str, secret: str) -> bool:
    return bool(Credential.objects.filter(kind=kind, digest=_digest(secret)).delete()[0])


def identity_of(row: Credential) -> Identity:
    return Identity(row.user, tuple(row.groups), tuple((name, tuple(values)) for name, values in row.claims))
