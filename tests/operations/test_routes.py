import socket

import httpx
import pytest
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

from app.api.app import create_app
from app.operations.limits import MAX_BODY_BYTES
from tests.fixtures.jobs import TANH, ask, compile_job
from tests.fixtures.servers import Postgres
from workers.offers import Offer

WORKER_TOKEN = "a-token-for-workers"


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def test_readiness_needs_the_database_and_only_reports_the_broker(installation, redis_server):
    with Postgres() as postgres:
        installation(DATABASE_URL=postgres.create_database(), BROKER_URL=redis_server.url)
        client = TestClient(create_app())
        assert client.get("/readyz").json() == {"database": "ok", "broker": "ok"}
        redis_server.stop()
        assert client.get("/readyz").json() == {"database": "ok", "broker": "down"}
        postgres.stop()
        assert [client.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
        postgres.start()
        assert client.get("/readyz").status_code == 200


def test_metrics_count_jobs_and_name_what_no_worker_serves(installation, database_url):
    token = installation().token("viewer")
    ask(compile_job(TANH))
    client = TestClient(create_app())
    assert client.get("/metrics").status_code == 401
    families = text_string_to_metric_families(client.get("/metrics", headers=bearer(token)).text)
    samples = {(s.name, *s.labels.values()): s.value for each in families for s in each.samples}
    assert samples["cherrygate_jobs", "queued"] == 1
    assert samples["cherrygate_queue_depth", "unserved"] == 1
    assert samples["cherrygate_unserved", "gfx942"] == 1


def test_the_worker_token_claims_a_job_and_only_the_jobs_token_works_on_it(installation):
    maintainer = installation(WORKER_TOKEN=WORKER_TOKEN).token()
    client, work = TestClient(create_app()), compile_job(TANH)
    offer = Offer(name="builder", sandboxed=True, builders=1).model_dump(mode="json")
    assert client.put("/worker/offer", json=offer, headers=bearer(maintainer)).status_code == 401
    assert client.put("/worker/offer", json=offer, headers=bearer(WORKER_TOKEN)).is_success
    assert client.get("/api/v1/backports", headers=bearer(WORKER_TOKEN)).status_code == 401
    ask(work)
    claim = {"worker": "builder", "queues": ["compile"]}
    lease = client.post("/worker/claims", json=claim, headers=bearer(WORKER_TOKEN)).json()

    job, held = f"/worker/jobs/{lease['job_id']}", bearer(lease["token"])
    table = f"{job}/artifacts?name={work.table}"
    assert client.get(table, headers=bearer(WORKER_TOKEN)).status_code == 410
    assert client.get(table, headers=held).text == TANH
    assert client.put(f"{job}/outcome", content="{", headers=held).status_code == 422
    assert client.put(f"{job}/outcome", json={"error": "No."}, headers=held).is_success
    assert client.get(table, headers=held).status_code == 410


def test_a_body_over_the_limit_is_refused_whether_or_not_it_is_declared(serve, fork):
    service = serve(fork.config())
    chunks = (bytes(2**20) for _ in range(MAX_BODY_BYTES // 2**20 + 1))
    answer = service.api.post("/api/v1/fixes", content=chunks)
    assert answer.status_code == 413
    assert "32 MiB" in answer.json()["error"]["message"]

    url = httpx.URL(service.url)
    with socket.create_connection((url.host, url.port), timeout=10) as connection:
        head = f"POST /api/v1/fixes HTTP/1.1\r\nHost: {url.host}\r\nContent-Length: {2**40}\r\n\r\n"
        connection.sendall(head.encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize(
    ("token", "message"),
    [
        ("", "Set CHERRYGATE_BROKER_URL and CHERRYGATE_WORKER_TOKEN"),
        ("short", "Correct the variable CHERRYGATE_WORKER_TOKEN"),
        ("not-the-services-token", "the same CHERRYGATE_WORKER_TOKEN"),
    ],
)
def test_a_worker_with_a_wrong_token_says_so(serve, fork, cherrygate, redis_server, token, message):
    fleet = {"CHERRYGATE_BROKER_URL": redis_server.url, "CHERRYGATE_WORKER_TOKEN": WORKER_TOKEN}
    url = serve(fork.config(), fleet).url
    done = cherrygate("worker", "--url", url, env={"CHERRYGATE_WORKER_TOKEN": token})
    assert done.returncode == 2
    assert message in done.stderr
