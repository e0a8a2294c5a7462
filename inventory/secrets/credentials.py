"""Where the operator keeps a credential. It is read at each use, so none is stored and a new one needs no restart."""

import os
from dataclasses import dataclass
from pathlib import Path


class UnreadableSecret(Exception):
    """Its message names the place, and never the content."""


@dataclass(frozen=True)
class SecretPlace:
    """An environment variable, or else a file."""

    variable: str = ""
    file: str = ""

    def __bool__(self) -> bool:
        return bool(self.variable or self.file)

    def __str__(self) -> str:
        return self.file or self.variable

    def read(self) -> str:
        """Gives the secret without the white space around it; empty if there is none."""
        try:
            text = Path(self.file).read_text("utf-8-sig", "replace") if self.file else os.environ.get(self.variable, "")
        except OSError as error:
            raise UnreadableSecret(f"{self.file} cannot be read: {error.strerror}") from None
        return text.strip()


@dataclass(frozen=True)
class UrlCredential:
    """For the addresses that start with `url`."""

    url: str
    secret: SecretPlace = SecretPlace()  # a password or a token
    username: str = ""
    ssh_key_file: str = ""
    ca_file: str = ""
