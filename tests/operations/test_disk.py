import errno
from pathlib import Path

import pytest

from tests.fixtures.servers import eventually, missing
from tests.fleet.deployment import Deployment
from workers.sandbox import sandbox_problem


def test_a_full_disk_gives_an_error_and_no_damage(fork, tmp_path):
    if sandbox_problem():
        missing("A working bubblewrap")
    first, second = (fork.upstream.commit({name: "New.\n"}) for name in "xy")
    with Deployment(tmp_path / "service", fork.config()) as service:
        service.sign_in()
        seed = service.home.rename(tmp_path / "seed")
        # The service gets a small disk of its own, which the test reaches through /proc.
        mount = ["bwrap", "--die-with-parent", "--dev-bind", "/", "/", "--size", 2**24, "--tmpfs"]
        copy = ["sh", "-c", f'cp -a "{seed}/." "{service.home}" && exec "$@"', "sh"]
        service.serve([*mount, service.home, *copy])
        (inside,) = service.processes["service"].children()
        home = Path(f"/proc/{inside.pid}/root{service.home}")
        service.request(first)
        before = service.settled()

        with pytest.raises(OSError, match=str(errno.ENOSPC)):
            (home / "filler").write_bytes(bytes(2**24))
        refused = service.api.post("/api/v1/fixes", json={"commits": [second]})
        assert refused.status_code == 503
        assert "space" in refused.text or "Nothing was changed" in refused.text
        assert service.backports() == before

        (home / "filler").unlink()
        service.request(second)
        eventually(lambda: [each["state"] for each in service.backports()] == ["approved"] * 4)
        service.home.mkdir(exist_ok=True)
        for file in home.glob("cherrygate.db*"):
            (service.home / file.name).write_bytes(file.read_bytes())
    assert service.rows("PRAGMA integrity_check") == [("ok",)]
