"""Standard output and error that outlast their reader, and a terminal that lacks some letters."""

import sys
from io import BufferedWriter, FileIO, TextIOWrapper
from typing import Any


class _Pipe(FileIO):
    """Once `head` has had enough, the rest is dropped. The command goes on to write its files."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


def prepare_streams() -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is not None and stream is getattr(sys, f"__{name}__") and not stream.isatty():
            pipe = BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
            setattr(sys, name, TextIOWrapper(pipe, stream.encoding, stream.errors, line_buffering=True))
