"""The settings from which `tune` starts a method: none of them has won an earlier search."""

from collections.abc import Collection
from typing import Any

from sstc_bench.method import Method


def untuned_settings(method: Method, keys: Collection[str]) -> dict[str, Any]:
    """Return these settings as the method's class declares them, with the defaults that its profile gives to all.

    Outside `paper`, a built-in method's own `profile_defaults` are the winners of earlier searches, so they are left
    out. That also holds where a plug-in inherits them.
    """
    settings, profile = dict[str, Any](), method.profile
    for base in reversed(type(method).__mro__):
        settings |= {key: vars(base)[key] for key in keys if key in vars(base)}
        if profile.name == "paper" or not base.__module__.startswith("sstc_methods."):
            for name in profile.defaults:
                defaults = vars(base).get("profile_defaults", {}).get(name, {})
                settings |= {key: defaults[key] for key in keys if key in defaults}
    return settings
