"""Finds the lists, checks and panels of an app, so that a new module needs no line elsewhere."""

import pkgutil
from importlib import import_module


def import_modules_of(*packages: str) -> None:
    """Imports every module of these packages, which runs their `@question`, check and `@panel` decorators."""
    for package in packages:
        for module in pkgutil.iter_modules(import_module(package).__path__):
            import_module(f"{package}.{module.name}")
