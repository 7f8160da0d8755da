"""Join the cluster that the environment names, or start a Ray that stays on this machine."""

import logging
import os
import secrets
import site
import socket
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

import ray
from ray._private import ray_constants
from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

from dsec.errors import DsecError
from dsec.store.files import Location

_EMBEDDED = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system: bind to loopback and skip address discovery
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or, under `uv run`, Ray uploads the current folder
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.2",  # each checkpoint waits for the next check
    "NCCL_SOCKET_IFNAME": "lo",
    "GLOO_SOCKET_IFNAME": "lo" if Path("/sys/class/net/lo").exists() else "lo0",
}


def _in_real_home() -> dict[str, str]:
    """What Ray's workers would lose with another HOME."""
    home = Path.home()
    defaults = {
        "PYTHONUSERBASE": site.getuserbase(),
        "XDG_CACHE_HOME": str(home / ".cache"),
        "AWS_CONFIG_FILE": str(home / ".aws/config"),
        "AWS_SHARED_CREDENTIALS_FILE": str(home / ".aws/credentials"),
    }
    return {name: os.environ.get(name, path) for name, path in defaults.items()}


def _kept_here(closed: socket.socket) -> dict[str, str]:
    """Keep Ray's requests off any proxy, and send those that need no answer to a port of ours that refuses them.

    Ray Train asks the dashboard's usual port after its actors, and another cluster of the user's may be there.
    """
    nowhere = "http://{}:{}".format(*closed.getsockname())
    direct = ",".join(filter(None, [os.environ.get("no_proxy", os.environ.get("NO_PROXY")), "127.0.0.1,localhost,::1"]))
    return {
        "RAY_API_SERVER_ADDRESS": nowhere,
        "RAY_USAGE_STATS_REPORT_URL": nowhere,
        "no_proxy": direct,
        "no_grpc_proxy": direct,
    }


@contextmanager
def _embedded() -> Iterator[None]:
    with ExitStack() as stack:
        # Ray's logs and spilled objects live here, readable by this user alone, and go when it ends.
        # Not in TMPDIR, which may be too long a path for Ray's sockets.
        parent = os.environ.get("RAY_TMPDIR", "/tmp")
        home = stack.enter_context(tempfile.TemporaryDirectory(prefix="dsec-", dir=parent, ignore_cleanup_errors=True))
        closed = stack.enter_context(socket.socket())
        closed.bind(("127.0.0.1", 0))
        # Even with usage stats off, Ray asks cloud metadata addresses where it runs, unless this file is in HOME.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        stack.enter_context(
            patch.dict(
                os.environ, _EMBEDDED | _in_real_home() | _kept_here(closed), RAY_AUTH_TOKEN=secrets.token_hex(32)
            )
        )
        # Ray read two of those variables when it was imported.
        stack.enter_context(
            patch.multiple(ray_constants, ENABLE_RAY_CLUSTER=False, RAY_ENABLE_UV_RUN_RUNTIME_ENV=False)
        )
        stack.callback(AuthenticationTokenLoader.instance().reset_cache)
        stack.callback(ray.shutdown)
        with patch.dict(os.environ, HOME=home):
            AuthenticationTokenLoader.instance().reset_cache()
            ray.init("local", include_dashboard=False, log_to_driver=False, logging_level=logging.ERROR, _temp_dir=home)
        yield


@contextmanager
def _joined(address: str) -> Iterator[None]:
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ray.exceptions.AuthenticationError) as error:
        raise DsecError(
            f"Cannot join the Ray cluster at {address}: {error}\nUnset RAY_ADDRESS to run on this machine."
        ) from None
    try:
        yield
    finally:
        ray.shutdown()


@contextmanager
def ray_session() -> Iterator[bool]:
    """Gives True if Ray is our own embedded one. `ray job submit` sets RAY_ADDRESS."""
    if ray.is_initialized():
        yield False
    elif (address := os.environ.get("RAY_ADDRESS", "")) not in ("", "local"):
        with _joined(address):
            yield False
    else:
        with _embedded():
            yield True


def check_outlives_job(pool: Location) -> None:
    """A submitted job runs in a temporary copy of its working folder."""
    if "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ and pool.is_local and "runtime_resources" in Path(pool.path).parts:
        raise DsecError(f"{pool} would vanish with the job's temporary folder. Give --out an absolute path or a URI.")


def check_shared(work: Location) -> None:
    """Stages hand their results on through the work folder, so every node has to see it."""
    nodes = [node["NodeID"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
    if not work.is_local or nodes == [ray.get_runtime_context().get_node_id()]:
        return
    look = ray.remote(num_cpus=0)(lambda: os.path.exists(work.path))
    if not all(ray.get([look.options(label_selector={"ray.io/node-id": node}).remote() for node in nodes])):
        raise DsecError(f"Other nodes cannot see the work folder {work}. Give --work a shared folder or a URI.")
