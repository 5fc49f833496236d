"""The commands of operations.md, with this machine's addresses in place of the examples'."""

import re
import shlex

from tests.docs.manual import blocks
from tests.fixtures.servers import eventually
from tests.fleet.deployment import Deployment


def script(holding, replacements):
    [text] = [block for block in blocks("docs/operations.md", "sh") if holding in block]
    for example, actual in replacements.items():
        text, count = re.subn(example, shlex.quote(str(actual)), text)
        assert count, example
    return text


def test_a_worker_joins(shell, fork, postgres, redis_server, tmp_path):
    servers = {"database": postgres.create_database(), "broker": redis_server.url}
    with Deployment(tmp_path, fork.config(), **servers) as fleet:
        fleet.serve()
        ours = {
            r"redis://\S+": redis_server.url,
            r"\.\.\.": fleet.shared["CHERRYGATE_WORKER_TOKEN"],
            r"https://\S+": fleet.url,
        }
        lines = script("cherrygate worker", ours).replace(
            "cherrygate worker", "exec cherrygate worker"
        )
        bare = {name: value for name, value in fleet.shared.items() if "CHERRYGATE" not in name}
        fleet.start("worker", ["sh", "-c", lines], bare)

        def sweepers():
            workers = fleet.api.get("/api/v1/workers").json()["workers"]
            return [each for each in workers if each["devices"]]

        [worker] = eventually(sweepers, 120, pause=0.3)
    assert not worker["builders"]
    assert "gfx942" in worker["devices"][-1]["targets"]


def test_a_backup_is_restored_on_postgresql(shell, postgres, tmp_path):
    shell("cherrygate token create kept")
    folder, database = {"/backups/monday": tmp_path / "monday"}, postgres.create_database()
    shell(script("admin backup", folder))

    restoring = script("admin restore", folder | {r"postgresql://\S+": database})
    new_home = {"CHERRYGATE_HOME": str(tmp_path / "new")}
    assert "kept" in shell(f"set -e\n{restoring}cherrygate token list", **new_home)
    assert not (tmp_path / "new/cherrygate.db").exists()
