"""The traces that a spec replays. Unlike its other files, they are read only when a design runs."""

from functools import lru_cache
from hashlib import file_digest
from typing import Any

from dse.inference.serving.trace import MAX_BYTES
from dse.study.sections.trace_paths import file_version
from dse.study.spec import Spec
from dse.study.tasks import kind_of


def trace_checksums(spec: Spec) -> dict[str, str]:
    """By path. A trace that cannot be read is the spec's fault."""
    checksums = {}
    for member in spec.members.values() or [spec]:
        if (path := member.sections.requests.trace) and kind_of(member) == "arrivals":
            if (checksum := checksum_of(path)) is None:
                raise member.tree.error(["requests", "trace"], f"there is no file `{path}` to read; check the path")
            checksums[path] = checksum
    return checksums


def by_contents(spec: Spec) -> dict[str, Any]:
    """The spec as data, with each trace's checksum in place of its path."""
    data, checksums = spec.to_dict(), trace_checksums(spec)
    for holder in (data, *data.get("workloads", ())):
        if (path := (holder.get("requests") or {}).get("trace")) in checksums:
            holder["requests"] = holder["requests"] | {"trace": checksums[path]}
    return data


def checksum_of(path: str) -> str | None:
    try:
        return _checksum(path, *version) if (version := file_version(path)) else None
    except OSError:
        return None


@lru_cache(maxsize=64)
def _checksum(path: str, size_bytes: int, *_version: int) -> str:
    if size_bytes > MAX_BYTES:  # the reader refuses it
        return f"{size_bytes} B"
    with open(path, "rb") as file:
        return file_digest(file, "sha256").hexdigest()
