"""A real Dask scheduler and two worker processes, all on loopback."""

import json
import socket
import subprocess
import sys
from contextlib import contextmanager

import distributed
import numpy as np

from landfuse.algorithms.options import SCHEDULER
from landfuse.core import engine
from landfuse.tests import jobs, make

QUIET = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextmanager
def cluster(folder, workers):
    """Give the address, and the processes: the scheduler's first. Workers cannot import QGIS."""

    def start(role, *arguments):
        code = "import sys; sys.modules['qgis'] = None\n"
        code += f"from distributed.cli.dask_{role} import main; main()"
        command = [
            sys.executable,
            "-c",
            code,
            *QUIET,
            "--scheduler-file",
            folder / "s.json",
            *arguments,
        ]
        return subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)

    processes = [start("scheduler", "--port", "0")]
    processes += [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(workers)]
    try:
        with distributed.Client(
            scheduler_file=str(folder / "s.json"), timeout=90, set_as_default=False
        ) as client:
            if workers:
                client.wait_for_workers(workers, 90)
        yield json.loads((folder / "s.json").read_text())["address"], processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_every_tool_gives_what_local_threads_give(
    run, scene, clean_result, tmp_path_factory, monkeypatch
):
    expected = {job: clean_result(job) for job in jobs.JOBS if job != "traininglayer"}
    monkeypatch.setattr(engine, "TILE", 32)
    with cluster(tmp_path_factory.mktemp("dask"), 2) as (address, _):
        monkeypatch.setenv(SCHEDULER, address)
        for job, local in expected.items():
            output = run(job.split()[0], **jobs.parameters(job, scene))["OUTPUT"]
            assert "Tiles go to 2 thread(s)" in run.log.infos[0]
            np.testing.assert_array_equal(jobs.content(output), local, job)


def test_losing_a_worker_and_then_the_scheduler(run, park, log, tmp_path_factory, monkeypatch):
    monkeypatch.setattr(engine, "TILE", 128)
    job = {"INPUT": [park.lidar], "GRID": park.image}
    local = make.values(run("lidartoraster", **job)["OUTPUT"])
    with cluster(tmp_path_factory.mktemp("dask"), 2) as (address, (boss, worker, _)):
        monkeypatch.setenv(SCHEDULER, address)
        log.progressChanged.connect(lambda done: done > 80 and worker.kill())
        output = run("lidartoraster", log=log, **job)["OUTPUT"]
        assert worker.wait() == -9
        np.testing.assert_array_equal(make.values(output), local)
        for stop, words in (
            (lambda log: log.cancel(), "Cancelled"),
            (lambda _: boss.kill(), "was lost"),
        ):
            log = type(log)()
            log.progressChanged.connect(lambda done, log=log, stop=stop: done > 80 and stop(log))
            assert words in run.refusal("lidartoraster", log=log, **job)


def test_a_scheduler_that_is_down_or_has_no_workers(run, scene, tmp_path_factory, monkeypatch):
    monkeypatch.setattr("landfuse.core.cluster._CONNECT_SECONDS", 1)
    job = jobs.parameters("texture", scene)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for address in (f"tcp://127.0.0.1:{closed.getsockname()[1]}", "nonsense://"):
            monkeypatch.setenv(SCHEDULER, address)
            assert "cannot be reached" in run.refusal("texture", **job)
        assert run("traininglayer", CLASSES="a, b")["OUTPUT"]
    with cluster(tmp_path_factory.mktemp("dask"), 0) as (address, _):
        monkeypatch.setenv(SCHEDULER, address)
        assert "has no workers" in run.refusal("texture", **job)
