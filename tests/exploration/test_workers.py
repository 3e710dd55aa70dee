import os
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from dask import config
from distributed import Client, LocalCluster

import dse
from dse.exploration.workers import cluster
from tests.exploration.runs import SMALL, STUDY, environment
from tests.workload.graphs import encoder

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals")
LOOPBACK = "127.0.0.1"
NO_DASHBOARD = {"host": LOOPBACK, "dashboard_address": f"{LOOPBACK}:0", "scheduler_kwargs": {"dashboard": False}}


def assert_only_72_sms_failed(front):
    whole = dse.explore(STUDY, set=SMALL, workers=1)
    (failed,) = (each for each in front.evaluated if each not in whole.evaluated)
    assert list(failed.design.values()) == [72]
    assert "its worker died" in failed.reason
    assert "1 design could not be evaluated" in front.warnings[-1]


def test_a_dead_workers_design_is_retried_and_one_that_always_kills_is_recorded(tmp_path, monkeypatch):
    fault = "def fault(sms): print('noise'); (sms == 72 or (sms == 96 and is_first_time())) and die()"
    monkeypatch.setenv("PYTHONPATH", environment(tmp_path, fault)["PYTHONPATH"])
    assert_only_72_sms_failed(dse.explore(STUDY, set=SMALL, workers=2))
    assert (tmp_path / "mark").exists()


def test_workers_that_cannot_start_end_the_run(monkeypatch):
    monkeypatch.setattr(sys, "executable", "/nowhere/python")
    with pytest.raises(dse.DseError, match="a worker process cannot start"):
        dse.explore(STUDY, set=SMALL, workers=2)


# Its workers may not open a study's own files, and die of a design with 72 SMs if `poison` exists.
CLUSTER_FAULT = """
def fault(sms): sms == 72 and Path("poison").exists() and die()
def audit(event, arguments):
    if event == "open" and "private" in Path(str(arguments[0])).parts: raise PermissionError(arguments[0])
sys.addaudithook(audit)
"""


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    """A client, a function that tops its scheduler up to a number of workers, and the workers' folder."""
    folder = tmp_path_factory.mktemp("dask")
    with ExitStack() as stack:
        stack.enter_context(config.set({"distributed.comm.timeouts.connect": "3s"}))  # to a worker that has died
        scheduler = stack.enter_context(LocalCluster(n_workers=0, **NO_DASHBOARD))
        client = stack.enter_context(Client(scheduler, set_as_default=False))
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address, "--nthreads=2"]
        command += [f"--host={LOOPBACK}", "--no-nanny", "--no-dashboard", f"--dashboard-address={LOOPBACK}:0"]
        processes = []

        def have(count):
            while len(alive := [each for each in processes if each.poll() is None]) < count:
                process = subprocess.Popen(command, cwd=folder, env=environment(folder, CLUSTER_FAULT))
                processes.append(stack.enter_context(process))
                stack.callback(process.kill)
            client.wait_for_workers(count, timeout=120)
            return alive

        yield client, have, folder


def test_dask_gives_the_same_front_though_a_worker_is_killed(dask, tmp_path):
    client, have, _ = dask
    victim = have(2)[0]
    front = dse.explore(
        STUDY, scheduler=client.scheduler.address, out=tmp_path, progress=lambda done, _: done == 5 and victim.kill()
    )
    assert victim.wait() == -9
    assert front == dse.explore(STUDY, workers=1)


@pytest.mark.parametrize(
    "vary",
    [
        "{workload.sizes.sequence: [8, 64]}",
        "{chip: [slow.yaml, h100_sxm, {name: 2 GHz, set: {chip.clock: 2 GHz}}], workload.batch: [1, 2]}",
    ],
)
def test_dask_workers_need_none_of_a_studys_files(vary, dask, write):
    client, have, _ = dask
    have(1)
    write(encoder().model().SerializeToString(), "private/model.onnx")
    write("chip: {base: h100_sxm, clock: 1 GHz}", "private/slow.yaml")
    write("software: {base: general, name: mine}", "private/mine.yaml")
    study = f"""
        chip: h100_sxm
        software: mine.yaml
        workload: {{base: model.onnx, batch: 1, sizes: {{sequence: 16}}}}
        explore: {{vary: {vary}, minimize: [doubled_j], maximize: [macs]}}
    """
    spec, metrics = (
        Path(write(study, "private/spec.yaml")).absolute(),
        {"doubled_j": lambda e: 2 * e.metrics["energy_j"]},
    )
    assert dse.explore(spec, client=client, metrics=metrics) == dse.explore(spec, workers=1, metrics=metrics)
    assert client.status == "running"


def test_a_dask_worker_with_another_version_is_refused(dask, monkeypatch):
    client, have, _ = dask
    have(1)
    monkeypatch.setattr(cluster, "dse_version", lambda: "9.0")
    with pytest.raises(dse.DseError, match=rf"worker at tcp://{LOOPBACK}:\d+ has dse 0.*, but this is dse 9\.0"):
        dse.explore(STUDY, set=SMALL, client=client)


def test_a_design_that_kills_dask_workers_is_recorded(dask, monkeypatch):
    client, have, folder = dask
    have(3)
    monkeypatch.setattr(client.cluster.scheduler, "allowed_failures", 0)  # so that it takes only two deaths
    (folder / "poison").touch()
    try:
        assert_only_72_sms_failed(dse.explore(STUDY, set=SMALL, client=client))
    finally:
        (folder / "poison").unlink()


def test_a_task_that_raises_is_one_error(dask, monkeypatch):
    client, have, _ = dask
    have(1)
    monkeypatch.setattr(cluster.Packer, "pack", lambda *_: b"")
    with pytest.raises(dse.DseError, match=r"a Dask worker could not run its task \(EOFError.*--resume"):
        dse.explore(STUDY, set=SMALL, client=client)


def test_the_time_limit_ends_a_wait_for_dask_workers(monkeypatch):
    monkeypatch.setattr(cluster, "_QUIET_S", 0.05)
    with LocalCluster(n_workers=0, **NO_DASHBOARD) as scheduler:
        front = dse.explore(
            STUDY,
            set={"explore.vary": {"chip.levels.l2.fanout": [72, 132]}, "explore.time_limit": "0.1 s"},
            scheduler=scheduler.scheduler_address,
        )
    assert (front.stopped_by, front.metrics["designs_evaluated"]) == ("time_limit", 1)  # the spec's own


def test_an_address_where_nothing_listens_is_one_error(cli, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_S", 0.2)
    with socket.socket() as unused:
        unused.bind((LOOPBACK, 0))
        status, _, err = cli("explore", "h100_cluster", f"--scheduler=tcp://{LOOPBACK}:{unused.getsockname()[1]}")
    assert (status, err.count("\n")) == (2, 1)
    assert "cannot reach a Dask scheduler" in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"client": "tcp://127.0.0.1:1"}, "`client` takes a `distributed.Client`"),
        ({"client": object(), "workers": 2}, "give only one"),
        ({"scheduler": "tcp://127.0.0.1:port"}, "cannot reach a Dask scheduler"),
        ({"resume": True}, "name that with `out`"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(dse.SpecError, match=message):
        dse.explore(STUDY, **arguments)


def test_without_dask_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(dse.SpecError, match=r'pip install "\.\[dask\]"'):
        dse.explore(STUDY, client=object())
