"""Searches and comparisons on a real Dask scheduler and workers, all started here on loopback."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from distributed import Client

import dosefind
from dosefind import calibrate
from dosefind.simulation import cluster

DESIGN = {
    "doses": [5, 10, 20, 40],
    "target": 0.25,
    "model": {"type": "crm", "skeleton": [0.1, 0.25, 0.4, 0.55], "sd": 1},
    "stop": {"max_patients": 18},
}
SCENARIOS = [[0.25, 0.4, 0.5, 0.6], [0.05, 0.1, 0.25, 0.45]]
VARY = {"sd": [0.5, 0.75, 1, 1.25, 1.5], "halfwidth": [0.04, 0.06, 0.08], "mtd_level": [1, 2, 3, 4]}


@pytest.fixture
def start(tmp_path):
    """Starts a scheduler, or a worker of one, and gives its process and address."""
    started = []

    def node(*scheduler):
        line = [sys.executable, str(Path(__file__).with_name("dask_node.py")), *scheduler]
        scratch = {"DASK_TEMPORARY_DIRECTORY": str(tmp_path), "OPENBLAS_NUM_THREADS": "1"}
        # Dask would try for 30 s to fetch a result from the worker that was killed.
        scratch["DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT"] = "5s"
        process = subprocess.Popen(
            line, stdout=subprocess.PIPE, text=True, env=os.environ | scratch
        )
        started.append(process)
        address = process.stdout.readline().strip()
        assert address.startswith("tcp://127.0.0.1:")
        return process, address

    yield node
    for process in started:
        process.kill()
        process.communicate()


def test_a_worker_killed_part_way_changes_nothing(start):
    _, address = start()
    (victim, doomed), _ = start(address), start(address)
    lost = []
    with Client(address, set_as_default=False) as watcher:

        def kill_part_way(done):
            if done > 0.1 and not lost and (held := watcher.processing()[doomed]):
                victim.kill()
                lost.extend(held)

        shared = calibrate.tune(
            DESIGN, SCENARIOS, vary=VARY, scheduler=address, progress=kill_part_way
        )
        assert lost
        assert victim.wait() != 0
        assert len(watcher.nthreads()) == 1
    assert len(shared.candidates) == 60
    assert shared.to_dict() == calibrate.tune(DESIGN, SCENARIOS, vary=VARY, workers=1).to_dict()

    alone, there = (
        dosefind.compare([DESIGN], SCENARIOS, counterparts=True, trials=300, **where).to_dict()
        for where in ({"workers": 1}, {"scheduler": address})
    )
    assert there == alone


def test_a_scheduler_without_workers_and_one_that_dies(start, monkeypatch):
    scheduler, address = start()
    monkeypatch.setattr(cluster, "IDLE", 0.2)
    with pytest.raises(dosefind.InputError, match="no workers"):
        dosefind.compare([DESIGN], SCENARIOS, scheduler=address)
    monkeypatch.setattr(cluster, "IDLE", 60)
    monkeypatch.setattr(cluster, "CONNECTING", 2)
    start(address)
    with pytest.raises(dosefind.InputError, match="connection was lost"):
        calibrate.tune(
            DESIGN, SCENARIOS, vary=VARY, scheduler=address, progress=lambda _: scheduler.kill()
        )


@pytest.fixture
def silent_port():
    """A port of our own on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


def test_a_scheduler_that_does_not_answer(silent_port, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECTING", 0.3)
    with pytest.raises(dosefind.InputError, match="no answer from"):
        dosefind.compare([DESIGN], SCENARIOS, scheduler=f"tcp://{silent_port}")
    with pytest.raises(dosefind.InputError, match="tcp://HOST:PORT"):
        dosefind.compare([DESIGN], SCENARIOS, scheduler=f"tpc://{silent_port}")


def test_without_the_extra(silent_port, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(dosefind.InputError, match=r"pip install .*\[cluster\]"):
        calibrate.tune(DESIGN, SCENARIOS, scheduler=f"tcp://{silent_port}")
