"""One seed gives one result, wherever and on however many workers it runs."""

import json
import os
import signal
import subprocess
import sys
import threading

import pytest

import propersem as ps
from propersem.cli import main
from propersem.studies import executor

POPULATION = "f =~ 0.8*x1 + 0.6*x2 + 0.5*x3 + 0.7*x4"
MODEL = "f =~ x1 + x2 + x3 + x4"


def study(replications=700, **options):
    found = ps.study(POPULATION, MODEL, [40, 80], [None, "pmle"], replications, seed=1, **options)
    return found.summary(), found.parameters(), found.replications()


def bootstrap(**options):
    found = ps.bootstrap(ps.sem(MODEL, ps.simulate(POPULATION, 60, seed=1)), 900, 1, **options)
    return found.estimates(), found.draws, found.outcomes


def same(first, second):
    return all(one.equals(other) for one, other in zip(first, second, strict=True))


@pytest.fixture
def files(tmp_path):
    for name, text in (("population", POPULATION), ("model", MODEL)):
        (tmp_path / name).write_text(text)
    return [str(tmp_path / name) for name in ("population", "model")]


@pytest.mark.parametrize("run", [study, bootstrap])
def test_threads_give_the_results_of_one(run):
    assert same(run(n_jobs=1), run(n_jobs=3))


@pytest.mark.slow
def test_processes_give_the_results_of_one(monkeypatch):
    monkeypatch.setattr(executor, "_WORTH_PROCESSES", 0)
    assert same(*(study(100, n_jobs=n_jobs, estimator="MLM") for n_jobs in (1, 2)))


@pytest.mark.slow
def test_a_cluster_gives_the_local_results_even_if_a_worker_dies(files, capsys):
    distributed = pytest.importorskip("distributed")
    local, local_draws = study(6000, n_jobs=1), bootstrap(n_jobs=1)
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        assert same(local_draws, bootstrap(client=client))
        address, pid = next(iter(client.run(os.getpid).items()))
        finished, killed_midway = threading.Event(), []

        def kill_once_it_has_worked():
            while not finished.wait(0.01):
                done = client.run(lambda dask_worker: dask_worker.state.executed_count)[address]
                if done > before + 5:
                    killed_midway.append(any(client.processing().values()))
                    os.kill(pid, signal.SIGTERM if os.name == "nt" else signal.SIGKILL)
                    return

        before = client.run(lambda dask_worker: dask_worker.state.executed_count)[address]
        killer = threading.Thread(target=kill_once_it_has_worked)
        killer.start()
        try:
            remote = study(6000, client=client)
        finally:
            finished.set()
            killer.join()
        assert killed_midway == [True] and pid not in client.run(os.getpid).values()
        assert same(local, remote)
        command = ["study", *files, "--n", "50", "--seed", "1", "--json"]
        outputs = []
        for extra in ([], ["--scheduler", cluster.scheduler_address]):
            assert main(command + extra) == 0
            outputs.append(capsys.readouterr().out)
        assert outputs[0] == outputs[1]


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="sends SIGINT")
def test_long_work_shows_progress_and_stops_on_ctrl_c(files):
    study(2)  # so that the command need not compile
    command = [sys.executable, "-m", "propersem", "study", *files, "--n", "50", "--progress"]
    with subprocess.Popen(
        [*command, "--replications", "5000000"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as child:
        try:
            shown = b""
            while b"samples/s" not in shown and (more := child.stderr.read1()):
                shown += more
            child.send_signal(signal.SIGINT)
            out, err = child.communicate(timeout=20)  # the whole study would take many minutes
        finally:
            child.kill()
    assert b"/5000000" in shown and child.returncode == 130 and out == b""
    assert err.rstrip().endswith(b"propersem: stopped") and b"Traceback" not in err


def test_the_commands_give_the_results_of_the_functions(files, tmp_path, capsys):
    def run(*arguments):
        assert main([*map(str, arguments), "--seed", "1"]) == 0
        return capsys.readouterr().out

    data, saved = tmp_path / "data.csv", tmp_path / "saved.csv"
    data.write_text(run("simulate", files[0], "--n", 80, "--kurtosis", "x1=2"))
    frame = ps.simulate(POPULATION, 80, seed=1, kurtosis={"x1": 2})
    assert data.read_text() == frame.to_csv(index=False, lineterminator="\n")
    printed = run("bootstrap", files[1], data, "--draws", 99, "--interval", "bca", "--save", saved)
    expected = ps.bootstrap(ps.sem(MODEL, data), 99, seed=1, interval="bca")
    assert printed == expected.summary() + "\n" and len(saved.read_text().splitlines()) == 100
    sizes = ("--n", "50/60", "--replications", 20)
    printed = run("study", *files, *sizes, "--penalties", "none", "pmle:lam=0.01", "--json")
    expected = ps.study(POPULATION, MODEL, [(50, 60)], [None, ps.PMLE(0.01)], 20, seed=1)
    assert json.loads(printed) == expected.to_dict()
    assert "n=(50, 60), auto" in run("study", *files, *sizes)
    printed = run("sample-size", *files, "--parameter", "f =~ x2", "--replications", 50)
    expected = ps.sample_size(POPULATION, MODEL, parameter="f=~x2", replications=50, seed=1)
    assert f"n = {expected.n} gives 80% power" in printed
    assert main(["simulate", files[0], "--n", "5", "--skewness", "much"]) == 2
