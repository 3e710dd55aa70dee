"""A study's evaluations in SQLite, written as they finish."""

import json
import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from dse.exploration.identity import Identity
from dse.exploration.outcome import Outcome
from dse.spec.errors import DseError, SpecError

FORMAT = 1
_TABLES = (
    "CREATE TABLE study (identity TEXT NOT NULL, finished INTEGER NOT NULL)",
    "CREATE TABLE evaluations"
    " (design TEXT PRIMARY KEY, record TEXT NOT NULL, error TEXT NOT NULL, checksum INTEGER NOT NULL)",
)
_REFUSED_WRITES = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)


class Held(NamedTuple):
    """What a store holds. `identity` is that of its latest run."""

    identity: Identity
    finished: bool


class Store:
    """Designs are keyed by their JSON text. Without `resume`, those of earlier runs are kept but never read."""

    def __init__(self, path: Path, identity: Identity, resume: bool) -> None:
        self._path, self._resume = path, resume
        self._added: list[str] = []
        self._may_finish = True
        with _reporting(path):
            self._database = sqlite3.connect(path)
            try:
                self._begin(identity)
            except BaseException:
                self.close()
                raise

    def _begin(self, identity: Identity) -> None:
        # With a write-ahead log a commit need not wait for the disk, and a reader never holds up the run.
        self._database.execute("PRAGMA journal_mode = WAL")
        self._database.execute("PRAGMA synchronous = NORMAL")
        with self._database as database:
            database.execute("BEGIN")
            if _format_of(database) == 0:
                for statement in (*_TABLES, f"PRAGMA user_version = {FORMAT}"):
                    database.execute(statement)
            database.execute("DELETE FROM study")
            database.execute("INSERT INTO study VALUES (?, 0)", [json.dumps(asdict(identity))])

    def find(self, design: str, even_failed: bool = False) -> Outcome | None:
        """A design that failed counts as missing: the cause may have been the machine's."""
        if not self._resume:
            return None
        with _reporting(self._path):
            query = "SELECT record, checksum, error FROM evaluations WHERE design = ? AND (? OR error = '')"
            row = self._database.execute(query, [design, even_failed]).fetchone()
        return _checked(self._path, design, *row) if row else None

    def add(self, outcomes: Mapping[str, Outcome]) -> None:
        rows = [(design, *each, _checksum(design, each.record)) for design, each in outcomes.items()]
        with _reporting(self._path), self._database as database:
            database.executemany("INSERT OR REPLACE INTO evaluations VALUES (?, ?, ?, ?)", rows)
        self._added += outcomes

    def discard_added(self) -> None:
        """Earlier runs' evaluations stay, unless this run replaced them."""
        with _reporting(self._path), self._database as database:
            database.executemany("DELETE FROM evaluations WHERE design = ?", [[design] for design in self._added])

    def keep_unfinished(self) -> None:
        """Even after `finish`, so that a plain run does not replace this one."""
        self._may_finish = False

    def finish(self) -> None:
        with _reporting(self._path), self._database as database:
            database.execute("UPDATE study SET finished = ?", [self._may_finish])

    def close(self) -> None:
        with suppress(sqlite3.Error):  # what was committed stays in the log
            self._database.close()


def held_in(path: Path) -> Held | None:
    """None if there is no store, or its run was stopped while making it."""
    if not path.exists():
        return None
    with _reading(path) as database:
        if (found := _format_of(database)) > FORMAT:
            raise SpecError(
                f"{path}: this release reads stores of format {FORMAT}, not {found}; "
                "use the newer dse that wrote it, name another folder with --out, or pass --force to replace it"
            )
        if found == 0 and not database.execute("SELECT name FROM sqlite_master").fetchone():
            return None
        if database.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise _damaged(path, "it fails SQLite's check")
        try:
            identity, finished = database.execute("SELECT identity, finished FROM study").fetchone()
            return Held(Identity(**json.loads(identity)), bool(finished))
        except (TypeError, ValueError):
            raise _damaged(path, "it names no study") from None


def outcomes_in(path: Path) -> dict[str, Outcome]:
    with _reading(path) as database:
        rows = database.execute("SELECT design, record, checksum, error FROM evaluations").fetchall()
    return {row[0]: _checked(path, *row) for row in rows}


def files_of(path: Path) -> list[Path]:
    """The store, and last its log: one that outlives its store is ignored."""
    return [path.with_name(path.name + ending) for ending in ("", "-wal", "-shm", "-journal")]


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """SQLite's lock on an empty file. It works on every system, and ends with its process however that ends."""
    with _reporting(path):
        lock = sqlite3.connect(path, timeout=0.2)
    with closing(lock):
        with _reporting(path):
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        yield


@contextmanager
def _reading(path: Path) -> Iterator[sqlite3.Connection]:
    """SQLite makes a log beside even a store that it only reads, unless it is told that nothing can change it."""
    uri = path.absolute().as_uri() + "?immutable=1" * (not os.access(path.parent, os.W_OK))
    with _reporting(path), closing(sqlite3.connect(uri, uri=True)) as database:
        yield database


def _checked(path: Path, design: str, record: str, checksum: int, error: str) -> Outcome:
    if _checksum(design, record) != checksum:
        raise _damaged(path, "a record does not match its checksum")
    return Outcome(record, error)


def _format_of(database: sqlite3.Connection) -> int:
    return database.execute("PRAGMA user_version").fetchone()[0]


def _checksum(design: str, record: object) -> int:
    return crc32(f"{design}{record}".encode())


def _damaged(path: Path, why: str) -> SpecError:
    return SpecError(
        f"{path}: the store is damaged ({why}); name another folder with --out, or pass --force to start again"
    )


@contextmanager
def _reporting(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            problem = "another run is using this folder; wait for it, or name another folder with --out"
            raise SpecError(f"{path.parent}: {problem}") from None
        if code in _REFUSED_WRITES:
            raise DseError(
                f"{path}: cannot write there ({error}); the disk may be full or read-only. "
                "Mend that, and continue with --resume"
            ) from None
        raise _damaged(path, str(error)[:80]) from None
