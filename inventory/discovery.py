"""Finds the lists, checks and panels of an app, so that a new module needs no line elsewhere."""

import pkgutil
from importlib import import_module
from typing import Literal

# `lists` are the lists and the checks, and `kinds` those that a sync stores.
Extension = Literal["lists", "panels", "kinds"]
LEFT_OUT: set[Extension] = set()  # by a command that never asks for them, before Django is set up


def import_modules_of(*packages: str) -> None:
    """Imports every module of these packages, which runs their `@question`, check and `@panel` decorators."""
    for package in packages:
        for module in pkgutil.iter_modules(import_module(package).__path__):
            import_module(f"{package}.{module.name}")


def extend(extension: Extension, *modules: str) -> None:
    """Imports what an app adds to the others, unless this process has left that out. A package counts whole."""
    for name in () if extension in LEFT_OUT else modules:
        if hasattr(import_module(name), "__path__"):
            import_modules_of(name)
