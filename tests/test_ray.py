"""Real runs on Ray. It is only ever started by the product's embedded start."""

import contextlib
import ipaddress
import json
import os
import socketserver
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
import ray
from building import QUICK_OFFLINE, command
from toy_task import Memory, toy_start, toy_task

import dsec
from dsec.engine.data import map_on_ray
from dsec.engine.session import ray_session
from dsec.engine.train import Trainer
from dsec.store.files import Location
from dsec.training.loop import fit
from dsec.training.team import ALONE

JOB = Path(__file__).parents[1] / "jobs/build_pool.py"


@pytest.fixture
def proxied():
    """An environment whose HTTP clients can reach only a stub, and the requests that the stub has had."""
    requests = []

    class Record(socketserver.StreamRequestHandler):
        def handle(self):
            requests.append(self.rfile.readline().decode())
            self.wfile.write(b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n")

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Record) as stub:
        threading.Thread(target=stub.serve_forever, daemon=True).start()
        own = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("RAY_", "GLOO_")) and "proxy" not in name.lower()
        }
        yield (
            own | {f"{scheme}_proxy": f"http://127.0.0.1:{stub.server_address[1]}" for scheme in ("http", "https")},
            requests,
        )
        stub.shutdown()


def addresses_used(process):
    """Every address that the process and its children listen on or talk to, until it ends."""
    seen = set()
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            for member in [process, *process.children(recursive=True)]:
                seen |= {
                    end.ip
                    for link in member.net_connections("inet")
                    if link.status != "CLOSE"
                    for end in (link.laddr, link.raddr)
                    if end
                }
        time.sleep(0.2)
    return {ipaddress.ip_address(address.removeprefix("::ffff:")) for address in seen}


def test_the_job_builds_on_an_embedded_ray_that_contacts_nothing(demo, tmp_path, proxied):
    environment, requests = proxied
    # Ray asks for cloud metadata with this library, so such a request would be seen.
    subprocess.run(
        [sys.executable, "-c", "import requests; requests.get('http://stub.invalid/')"], env=environment, check=True
    )
    assert requests.pop().startswith("GET http://stub.invalid/")

    home = tmp_path / "home"
    home.mkdir()
    environment |= {"HOME": str(home), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    arguments = [JOB, demo / "chats.csv", "--out", tmp_path / "pool", "--set=training.workers=2", *QUICK_OFFLINE]
    with psutil.Popen(
        [sys.executable, *arguments], env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as job:
        addresses = addresses_used(job)
        shown, progress = job.communicate()

    assert job.returncode == 0, progress
    assert requests == []
    assert {address.is_loopback for address in addresses} == {True}
    assert list(home.iterdir()) == []
    assert "Your refund of {amount} will arrive within 7 to 10 business days." in shown
    assert "2 CPU workers, on Ray Train" in progress
    assert [line[:22].strip() for line in progress.splitlines()] == list(
        json.loads((tmp_path / "pool/versions/0001/manifest.json").read_text())["seconds"]
    )


class TestOnOneSession:
    @pytest.fixture(scope="class", autouse=True)
    @classmethod
    def session(cls):
        with ray_session() as embedded:
            assert embedded
            yield

    def test_two_workers_learn_what_one_does_even_when_one_is_killed(self, tmp_path):
        make, died = toy_task(start=toy_start()), tmp_path / "died"

        def make_mortal(team):
            task = make(team)
            review = task.review

            def review_or_die(history):
                if team.rank == 1 and len(history) == 3 and not died.exists():
                    died.touch()
                    os._exit(1)
                with (tmp_path / f"reviews-{team.rank}").open("a") as log:
                    log.write(f"{len(history)} ")
                return review(history)

            task.review = review_or_die
            return task

        one = fit(make(ALONE), ALONE, Memory())
        pair = Trainer(workers=2, use_gpu=False, cpus_each=0.5, embedded=True, precision="float32")
        two = pair.fit(make_mortal, Location.of(tmp_path / "run"))
        assert died.exists()
        assert (tmp_path / "reviews-0").read_text().split().count("0") == 1  # it resumed, and did not start again
        assert [entry["step"] for entry in two.history] == [entry["step"] for entry in one.history]
        for name, weight in one.weights.items():
            np.testing.assert_allclose(two.weights[name], weight, atol=2e-3)

    def test_a_tasks_complaint_comes_back_as_it_was(self):
        def task(number):
            raise dsec.DsecError("Mend it.")

        with pytest.raises(dsec.DsecError, match=r"^Mend it\.$"):
            list(map_on_ray(task, 2))

    def test_ray_address_joins_that_cluster(self, demo, tmp_path):
        environment = os.environ | {"RAY_ADDRESS": ray.get_runtime_context().gcs_address}
        options = ["--out", tmp_path / "pool", "--work", tmp_path / "work", "--set=word_conversations=9999"]
        jobs_before = len(ray._private.state.jobs())
        result = command("build", demo / "chats.csv", *options, env=environment)
        assert "400 conversations" in result.stderr
        assert "No reply is repeated enough" in result.stderr
        assert result.returncode == 2
        assert len(ray._private.state.jobs()) == jobs_before + 1


def test_the_function_leaves_no_ray_and_no_changed_environment_behind(demo, tmp_path):
    before = {name: os.environ.get(name) for name in ("HOME", "RAY_AUTH_TOKEN", "RAY_USAGE_STATS_ENABLED")}
    steps = {f"{phase}.max_steps": 40 for phase in ("warmup", "refine", "ranker")}
    pool = dsec.build(
        demo / "chats.csv", tmp_path / "pool", method="dsec-paper", size=12, work=tmp_path, settings=steps
    )
    assert 8 <= len(pool.templates) <= 12
    assert not ray.is_initialized()
    assert {name: os.environ.get(name) for name in before} == before
