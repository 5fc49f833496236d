import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import event

from app.db import engine
from tests.api import crowd
from tests.fixtures.service import Service

FIXES = 130
CELL_STATES = {
    "needs_you": {"held", "conflict"},
    "open": {"held", "conflict", "approved", "sweeping", "rejected"},
    **{word: {word} for word in ("approved", "merged", "missing", "likely", "dismissed")},
}


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def api(request, tmp_path_factory):
    on_postgres = request.param == "postgresql"
    url = request.getfixturevalue("postgres").create_database() if on_postgres else None
    with Service(tmp_path_factory.mktemp("crowd"), url) as service:
        service.configure(crowd.CONFIG)
        crowd.populate(FIXES, 12)
        with crowd.client(service) as client:
            yield client


def walk(api, path, **query):
    query, items = {key: value for key, value in query.items() if value}, []
    while True:
        page = api.get(f"/api/v1/{path}", params=query).raise_for_status().json()
        items += page["items"]
        if not page["next"]:
            return items
        query["cursor"] = page["next"]


@pytest.fixture(scope="module")
def everything(api):
    return walk(api, "fixes", limit=200)


def test_fixes_that_need_a_person_come_first(everything):
    order = [(fix["needs_you"], fix["id"]) for fix in everything]
    assert len(order) == FIXES
    assert order == sorted(order, reverse=True)
    assert order[0][0] is True
    assert order[-1][0] is False


@settings(max_examples=25)
@given(
    limit=st.integers(3, 60),
    show=st.sampled_from([None, *CELL_STATES]),
    branch=st.sampled_from([None, "release/2.3"]),
    q=st.sampled_from(["", "OVERFLOW", "amd tanh"]),
)
def test_paging_through_any_filter_gives_each_matching_fix_once(
    api, everything, limit, show, branch, q
):
    def has(fix, word):
        cells = (cell for cell in fix["cells"] if branch in (None, cell["branch"]))
        return any(cell["state"] in CELL_STATES[word] for cell in cells)

    expected = [
        (has(fix, "needs_you"), fix["id"])
        for fix in everything
        if all(word in fix["subject"].lower() for word in q.lower().split())
        and (not show or has(fix, show))
    ]
    found = walk(api, "fixes", limit=limit, show=show, branch=branch, q=q)
    assert [(fix["needs_you"], fix["id"]) for fix in found] == sorted(expected, reverse=True)


def test_search_finds_a_hash_or_a_ticket_and_takes_wildcards_as_text(api, everything):
    fix = next(fix for fix in everything if fix["id"] == 120)
    assert walk(api, "fixes", q=fix["commits"][0][:9].upper()) == [fix]
    assert walk(api, "fixes", q="swdev-120") == [fix]
    assert walk(api, "fixes", q="%") == walk(api, "fixes", q="_") == []


def test_an_unknown_branch_is_named(api):
    response = api.get("/api/v1/fixes?branch=release/9")
    assert response.status_code == 404
    assert "release/9" in response.json()["error"]["message"]


@pytest.mark.parametrize("path", ["backports", "verdicts", "events"])
def test_lists_page_newest_first(api, path):
    ids = [item["id"] for item in walk(api, path, limit=40)]
    assert len(ids) > 80
    assert ids == list(range(len(ids), 0, -1))


def test_backports_are_filtered_by_branch_and_by_several_states(api):
    expected = [
        each
        for each in walk(api, "backports", limit=200)
        if each["branch"]["name"] == "release/2.3" and each["state"] in ("merged", "held")
    ]
    assert expected
    assert walk(api, "backports", branch="release/2.3", state=["merged", "held"]) == expected


@pytest.mark.parametrize(
    "path",
    ["/", "/verdicts", *(f"/api/v1/{x}" for x in ("fixes", "backports", "verdicts", "events"))],
)
def test_the_number_of_queries_does_not_grow_with_the_page(api, path):
    def queries(limit):
        made = []
        listener = (engine(), "before_cursor_execute", lambda *call: made.append(call[2]))
        event.listen(*listener)
        api.get(path, params={"limit": limit, "cursor": 100}).raise_for_status()
        event.remove(*listener)
        return len(made)

    assert 0 < queries(2) == queries(90)
