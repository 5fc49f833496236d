import shutil

import pytest

from app.operations.backup import back_up, restore
from kernels.errors import InputError
from tests.fleet.deployment import Deployment

TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"


def succeed(deployment, *arguments):
    done = deployment.run("admin", *arguments)
    assert done.returncode == 0, done.stderr


def dump(deployment):
    return {
        name: sorted(deployment.rows(f'SELECT * FROM "{name}"'), key=str)
        for (name,) in deployment.rows(TABLES)
    }


def test_data_moves_from_a_running_sqlite_service_to_postgresql_and_back(fork, postgres, tmp_path):
    config = fork.config("approvals = 1")
    first, second = (fork.upstream.commit({name: "New.\n"}, f"Add {name} ✓") for name in "xy")
    with Deployment(tmp_path / "old", config) as old:
        old.serve()
        old.request(first)
        held = old.settled()
        succeed(old, "backup", tmp_path / "backup")
        headers = dict(old.api.headers)
    shutil.rmtree(old.home)

    with Deployment(tmp_path / "new", config, database=postgres.create_database()) as new:
        succeed(new, "restore", tmp_path / "backup")
        succeed(new, "backup", tmp_path / "again")
        new.api.headers = headers
        new.serve()
        assert new.backports() == held
        # Its candidate was never pushed, so this needs the mirror from the backup.
        new.api.post(f"/api/v1/backports/{held[0]['id']}/approve").raise_for_status()
        new.request(second)
        assert [each["state"] for each in new.settled()] == ["approved", "held", "held", "held"]
    assert fork.repo.sha(held[0]["head_branch"]) == held[0]["candidate"]

    before, after = (
        dump(
            Deployment(tmp_path / "read", "", database=f"sqlite:///{tmp_path / name}/cherrygate.db")
        )
        for name in ("backup", "again")
    )
    assert before["events"]
    assert before == after


def test_nothing_is_written_over(installation, tmp_path):
    installation()
    with pytest.raises(InputError, match="Name a new folder"):
        back_up(tmp_path)
    with pytest.raises(InputError, match="Name a folder from"):
        restore(tmp_path)
    back_up(tmp_path / "backup")
    with pytest.raises(InputError, match="is in use"):
        restore(tmp_path / "backup")
