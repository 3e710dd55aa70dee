"""Standard output and error that outlast their reader, and a terminal that lacks some letters."""

import os
import sys
from io import BufferedWriter, FileIO, TextIOWrapper
from typing import Any

from dse.spec.errors import DseError


class _Pipe(FileIO):
    """Once `head` has had enough, the rest is dropped. The command goes on to write its files."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)
        except OSError as error:  # such as a full disk
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())  # or the flush at exit would fail too
            raise DseError(f"cannot write the output: {error.strerror}") from None


def prepare_streams() -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is not None and stream is getattr(sys, f"__{name}__") and not stream.isatty():
            pipe = BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
            setattr(sys, name, TextIOWrapper(pipe, stream.encoding, stream.errors, line_buffering=True))
