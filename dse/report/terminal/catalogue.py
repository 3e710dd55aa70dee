"""What ships, in the terminal."""

from collections.abc import Mapping

from dse.report.terminal.text import print_blocks


def print_catalogue(kinds: Mapping[str, Mapping[str, str]]) -> None:
    width = max(len(name) for entries in kinds.values() for name in entries)
    lines = {kind: [f"  {name:{width}}  {text}" for name, text in entries.items()] for kind, entries in kinds.items()}
    print_blocks(*("\n".join([kind.capitalize(), *each]) for kind, each in lines.items()))
