"""schemathesis against the running service, which holds real fixes, backports and verdicts."""

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from tests.fixtures.repos import numbered

CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]


def test_no_request_gets_a_server_error_or_an_undescribed_answer(serve, fork):
    probe(serve, fork, examples=5)


@pytest.mark.slow
def test_nor_does_one_among_many_more_on_either_database(serve, fork, database_url):
    probe(serve, fork, examples=60)


def probe(serve, fork, examples):
    service = serve(fork.config())
    commit = fork.upstream.commit({"a.txt": numbered(l3="mended")})
    service.wait(service.request(commit), "release/1.0", "approved")
    schema = schemathesis.openapi.from_dict(service.api.get("/openapi.json").json())
    headers = {"Authorization": service.api.headers["Authorization"]}
    known = {
        "project": "lib",
        "commit": commit,
        "fix_id": 1,
        "backport_id": 1,
        "verdict_id": 1,
        "branch_id": 1,
    }
    statuses = []

    for operation in (result.ok() for result in schema.get_all_operations()):
        valid, invalid = (
            operation.as_strategy(generation_mode=m) for m in schemathesis.GenerationMode
        )

        @settings(
            max_examples=examples, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
        )
        @given(valid | invalid, st.booleans())
        def check(case, made_up):
            # Made-up names would seldom get past the look-up.
            if not made_up:
                case.path_parameters |= {k: known[k] for k in known.keys() & case.path_parameters}
            response = case.call_and_validate(service.url, headers=headers, checks=CHECKS)
            statuses.append(response.status_code)

        check()
    assert {200, 404, 409, 422} <= set(statuses)
