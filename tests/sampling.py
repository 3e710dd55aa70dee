"""How many cases a property is tried on."""

from hypothesis import settings


def tries(count, **others):
    """So many in the usual run, and 30 times as many under `--hypothesis-profile=long`."""
    return settings(max_examples=count * settings.default.max_examples // 100, **others)
