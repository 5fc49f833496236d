"""docker-compose.yml as Compose reads it, and its commands run as plain processes."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from kernels.cache import cache_dir
from tests.docs.manual import blocks
from tests.fixtures.jobs import TANH
from tests.fixtures.servers import eventually, free_port, missing
from tests.fleet.deployment import ROOT, Deployment, configuration

[STARTING] = [text for text in blocks("docs/operations.md", "sh") if "docker compose up" in text]
WRITE_SECRETS = STARTING.partition("docker compose")[0]
SECRETS = {
    name: secrets.token_hex(16)
    for name in ("POSTGRES_PASSWORD", "REDIS_PASSWORD", "CHERRYGATE_WORKER_TOKEN")
}


def compose(folder, variables):
    for program in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(program[0]) and not subprocess.run([*program, "version"]).returncode:
            shutil.copy(ROOT / "docker-compose.yml", folder)
            command = [*program, "--profile", "*", "config", "--format", "json"]
            env = {name: os.environ[name] for name in ("PATH", "HOME")} | variables
            return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    return missing("Docker Compose")


@pytest.fixture
def services(tmp_path):
    (tmp_path / "github.env").write_text("CHERRYGATE_GITHUB_TOKEN=ghp_secret\n")
    subprocess.run(["sh", "-ec", WRITE_SECRETS], cwd=tmp_path, check=True)
    done = compose(tmp_path, {})
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.replace("$$", "$"))["services"]


@pytest.mark.parametrize("name", SECRETS)
def test_no_secret_has_a_default(tmp_path, name):
    done = compose(tmp_path, SECRETS | {name: ""})
    assert done.returncode
    assert name in done.stderr


def test_workers_get_no_credentials_and_none_of_the_services_disk(services):
    assert all(service["healthcheck"] for service in services.values())
    assert "ghp_secret" in str(services["scheduler"])
    for worker in (services[name] for name in ("builder", "nvidia", "amd")):
        assert "ghp_secret" not in str(worker)
        assert services["postgres"]["environment"]["POSTGRES_PASSWORD"] not in str(worker)
        assert "data" not in [volume["source"] for volume in worker["volumes"]]
        assert not worker["networks"].keys() & services["postgres"]["networks"].keys()


def test_the_commands_make_a_healthy_fleet_that_approves_a_fix(services, postgres, repo, tmp_path):
    if not shutil.which("redis-server"):
        missing("redis-server")
    repo.commit({"triton.txt": "3.5.1\n", "lowerings.py": TANH})
    repo.branch("release/1")
    fix = repo.commit({"README": "Harmless.\n"})
    fleet = Deployment(tmp_path, configuration(repo), database=postgres.create_database())
    redis_port = free_port()
    here = {
        services["service"]["environment"]["CHERRYGATE_DATABASE_URL"]: fleet.database,
        "/etc/cherrygate.toml": str(tmp_path / "cherrygate.toml"),
        "redis:6379": f"127.0.0.1:{redis_port}",
        "service:8000": f"127.0.0.1:{fleet.port}",
        "127.0.0.1:8000": f"127.0.0.1:{fleet.port}",
        "0.0.0.0 --port 8000": f"127.0.0.1 --port {fleet.port}",
        "redis-server -": f"redis-server - --bind 127.0.0.1 --port {redis_port}",
        "redis-cli": f"redis-cli -p {redis_port}",
    }

    def localised(text):
        for there, local in here.items():
            text = text.replace(there, local)
        return text

    with fleet:
        environments = {}
        for name in ("redis", "service", "scheduler", "builder"):
            service = services[name]
            image = {
                "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
                "CHERRYGATE_HOME": str(tmp_path / "unused" if name == "builder" else fleet.home),
                "CHERRYGATE_CACHE": str(cache_dir()),
                "CHERRYGATE_HEALTH_FILE": str(tmp_path / f"{name}.healthy"),
            }
            given = {key: localised(value) for key, value in service["environment"].items()}
            env = environments[name] = os.environ | image | given
            words = service["command"]
            command = (
                [*words[:2], localised(words[2])]
                if words[0] == "sh"
                else localised(" ".join(words)).split()
            )
            fleet.start(name, command, env)
            check = localised(service["healthcheck"]["test"][1])
            eventually(
                lambda c=check, e=env: not subprocess.call(["sh", "-c", c], env=e), pause=0.5
            )
        name, line = re.search(r"docker compose exec (\w+) (.*)", STARTING).groups()
        link = subprocess.check_output(line, shell=True, env=environments[name], text=True)
        assert fleet.api.get(link.strip()).cookies
        fleet.sign_in()
        fleet.request(fix)
        assert [each["state"] for each in fleet.settled()] == ["approved"]
        lines = [json.loads(line) for line in fleet.log("builder").splitlines()]
        assert any(line.get("backport_id") for line in lines)
    assert not (tmp_path / "unused").exists()
