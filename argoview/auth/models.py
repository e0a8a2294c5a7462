from django.db import models


class Credential(models.Model):
    """An API token or a browser's sign-in. Only a hash of the secret is kept, so the table grants nothing."""

    TOKEN, SIGN_IN = "token", "sign-in"

    kind = models.TextField()
    digest = models.TextField(unique=True)
    user = models.TextField()
    groups = models.JSONField(default=list)
    claims = models.JSONField(default=list)
    label = models.TextField(default="")  # a token's purpose, or a person's name as the provider shows it
    created_at = models.DateTimeField()
    expires_at = models.DateTimeField(db_index=True)
