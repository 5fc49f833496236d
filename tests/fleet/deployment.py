"""cherrygate as separate processes on loopback, each of which can be killed and started again."""

import os
import secrets
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil
from sqlalchemy import text
from sqlalchemy.orm import Session

from app.access.roles import Role
from app.access.tokens import create_token
from app.backports.states import WORKING
from app.db import connect, migrate
from kernels.cache import cache_dir
from tests.fixtures.servers import eventually, free_port

ROOT = Path(__file__).parents[2]
PROGRAM = [sys.executable, "-c", "from app.cli.main import main; main()"]

CONFIG = """
[projects.fork]
fork = "{fork}"
branches = ["release/*"]
pins = [{{ path = "triton.txt", form = "version", package = "triton" }}]
policy = {{ evidence = "{evidence}", coverage = "sampled" }}

[projects.fork.lowerings]
targets = ["{target}"]
frontends = ["file"]
table = "lowerings.py"
ops = ["tanh"]
dtypes = ["fp32"]
audit = false
overrides = [{{ op = "tanh", contract = "approximate", reason = "Speed is the point." }}]
"""


def configuration(fork, target="gfx942", evidence="emulated"):
    return CONFIG.format(fork=fork, target=target, evidence=evidence)


class Deployment:
    """Embedded, or with a `broker` a fleet. Leaving the `with` block ends every process."""

    def __init__(self, folder, config, *, database=None, broker=None, variables=None):
        self.folder, self.port = Path(folder), free_port()
        self.folder.mkdir(parents=True, exist_ok=True)
        self.home = self.folder / "home"
        self.database = database or f"sqlite:///{self.home / 'cherrygate.db'}"
        self.url, self.broker = f"http://127.0.0.1:{self.port}", broker
        (self.folder / "cherrygate.toml").write_text(config)
        self.shared = {
            **{k: v for k, v in os.environ.items() if not k.startswith("CHERRYGATE_")},
            "PYTHONPATH": os.pathsep.join([str(ROOT), *filter(None, sys.path)]),
            "CHERRYGATE_CACHE": str(cache_dir()),
            "CHERRYGATE_BROKER_URL": broker or "",
            "CHERRYGATE_WORKER_TOKEN": secrets.token_hex(),
            "CHERRYGATE_URL": self.url,
            "CHERRYGATE_LEASE_SECONDS": "6",
        }
        self.private = {
            "CHERRYGATE_HOME": str(self.home),
            "CHERRYGATE_CONFIG": str(self.folder / "cherrygate.toml"),
            "CHERRYGATE_DATABASE_URL": database or "",
            "CHERRYGATE_REPAIR_SECONDS": "2",
            **(variables or {}),
        }
        self.processes, self._launches = {}, {}
        self.api = httpx.Client(base_url=self.url, timeout=60)

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        for name in list(self.processes):
            self.kill(name)
        self.api.close()
        for name in self._launches if failure else ():
            print(f"--- {name}\n{self.log(name)[-4000:]}")

    def use_default_timings(self):
        """Tests have short leases and frequent repairs, so as not to wait for them."""
        del self.shared["CHERRYGATE_LEASE_SECONDS"], self.private["CHERRYGATE_REPAIR_SECONDS"]

    def run(self, *arguments):
        return subprocess.run(
            [*PROGRAM, *map(str, arguments)],
            env=self.shared | self.private,
            capture_output=True,
            text=True,
        )

    def sign_in(self):
        self.home.mkdir(exist_ok=True)
        with self._connected() as database:
            migrate(database)
            with Session(database) as session, session.begin():
                token = create_token(session, secrets.token_hex(4), Role.MAINTAINER)
        self.api.headers["Authorization"] = f"Bearer {token}"

    def serve(self, wrapper=()):
        if "Authorization" not in self.api.headers:
            self.sign_in()
        variables = self.shared | self.private
        self.start("service", [*wrapper, *PROGRAM, "serve", "--port", self.port], variables)
        if self.broker:
            self.start("scheduler", [*PROGRAM, "admin", "scheduler"], variables)
        self.wait_until_ready()

    def add_worker(self, name, *options, **variables):
        self.start(name, [*PROGRAM, "worker", "--name", name, *options], self.shared | variables)

    def start(self, name, command, variables):
        self._launches[name] = command, variables
        with (self.folder / f"{name}.log").open("a") as log:
            self.processes[name] = psutil.Popen(
                list(map(str, command)), env=variables, cwd=self.folder, stdout=log, stderr=log
            )

    def kill(self, name):
        """SIGKILL for that process alone. What it started must look after itself."""
        process = self.processes.pop(name)
        with suppress(psutil.NoSuchProcess):
            process.kill()
        process.wait()

    def restart(self, name):
        self.kill(name)
        self.start(name, *self._launches[name])

    def revive(self):
        """As Compose would, for a process that started while the database was down."""
        for name, process in list(self.processes.items()):
            if process.poll() is not None:
                assert "The database cannot be used" in self.log(name)[-1000:], self.log(name)
                self.restart(name)

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def wait_until_ready(self):
        def ready():
            assert self.processes["service"].poll() is None, self.log("service")
            with suppress(httpx.TransportError):
                return self.api.get("/readyz").is_success

        eventually(ready, 120)

    def rows(self, query):
        with self._connected() as db, db.execution_options(reads_only=True).connect() as reader:
            return reader.execute(text(query)).all()

    @contextmanager
    def _connected(self):
        database = connect(self.database)
        try:
            yield database
        finally:
            database.dispose()

    def request(self, commit, *branches):
        answer = self.api.post("/api/v1/fixes", json={"commits": [commit], "branches": branches})
        assert answer.is_success, answer.text

    def backports(self):
        return self.api.get("/api/v1/backports").raise_for_status().json()["items"][::-1]

    def settled(self, seconds=300):
        """The backports, oldest first, once none is being worked on."""
        eventually(lambda: not WORKING & {each["state"] for each in self.backports()}, seconds, 0.2)
        return self.backports()
