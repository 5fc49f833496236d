"""Fills a database with many fixes, straight through its tables."""

import random
import socket
import threading
from contextlib import contextmanager

import httpx
import uvicorn
from sqlalchemy import String, case, cast, insert, literal, select, text

from app.api.app import create_app
from app.backports.models import Backport, Branch, Event, Fix, Verdict
from app.backports.states import State
from app.db import engine
from app.tracking.models import Presence, Tracker

CONFIG = '[projects.lib]\nfork = "fork.git"\nbranches = ["release/*"]\n'

_AREAS = ["AMD", "Inductor", "NVIDIA", "Frontend", "Backend", "Runtime"]
_FAULTS = ["crash", "overflow", "race", "leak", "NaN", "wrong result", "hang", "regression"]
_PLACES = ["tanh", "the autotuner", "layout conversion", "reductions", "fp8 casts", "the pipeliner"]

_CELLS = select(Fix.id).join(Branch, Branch.project == Fix.project).order_by(Fix.id, Branch.id)
_DRAW = (Fix.id * 7919 + Branch.id * 104729) % 1009 % 1000
"""A number below 1000 for each cell, which decides its state."""


def populate(fixes, branches):
    """Of the cells, 71% are present, 8% merged, 19% missing, and the rest in every other state."""
    with engine().begin() as connection:
        names = [{"name": f"release/2.{n}", "rank": n} for n in range(branches)]
        connection.execute(insert(Branch).values(project="lib", tip="0" * 40), names)
        connection.execute(insert(Tracker).values(project="lib", tips={"release/2.0": "0" * 40}))
        connection.execute(insert(Fix), list(_fixes(fixes)))
        for statement in (_presences(), _backports(), _verdicts(), _events()):
            connection.execute(statement)
        connection.execute(text("UPDATE backports SET verdict_id = id"))
        # PostgreSQL does this by itself within a minute. SQLite never does.
        if connection.dialect.name == "postgresql":
            connection.execute(text("ANALYZE"))


@contextmanager
def client(service):
    """A maintainer's HTTP client of the API and the dashboard, with no task running behind them."""
    token = service.token()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server = uvicorn.Server(uvicorn.Config(create_app(), log_config=None))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with httpx.Client(
                base_url=f"http://127.0.0.1:{listener.getsockname()[1]}",
                headers={"Authorization": f"Bearer {token}"},
                cookies={"cherrygate": token},
                trust_env=False,
                timeout=60,
            ) as made:
                yield made
        finally:
            server.should_exit = True
            thread.join()


def _fixes(count):
    draw = random.Random(1)
    for number in range(1, count + 1):
        sha = f"{draw.getrandbits(160):040x}"
        area, fault, place = map(draw.choice, (_AREAS, _FAULTS, _PLACES))
        yield {
            "project": "lib",
            "key": sha,
            "commits": [sha],
            "subject": f"[{area}] Fix a {fault} in {place} when shapes are dynamic (#{number})",
            "author": f"Author {draw.randrange(500)}",
            "ticket": f"SWDEV-{number}" if number % 10 == 0 else None,
        }


def _presences():
    state = case(
        (_DRAW < 10, "missing"), (_DRAW < 800, "present"), (_DRAW < 802, "likely"), else_="missing"
    )
    dismissed = _DRAW >= 990
    return _copy(
        Presence,
        _CELLS,
        fix_id=Fix.id,
        branch_id=Branch.id,
        state=state,
        evidence=literal("origin"),
        dismissed_by=case((dismissed, "maria")),
        dismissed_reason=case((dismissed, "Not needed here.")),
        dismissed_at=case((dismissed, Fix.created_at)),
    )


def _backports():
    unmerged = [State.HELD, State.CONFLICT, State.APPROVED, State.SWEEPING, State.REJECTED]
    return _copy(
        Backport,
        _CELLS.where(_DRAW < 90),
        fix_id=Fix.id,
        branch_id=Branch.id,
        state=case({n: str(s) for n, s in enumerate(unmerged * 2)}, value=_DRAW, else_="merged"),
        requested_by=literal("maria"),
        head_branch=Fix.key,
        candidate=Fix.key,
    )


def _verdicts():
    return _copy(
        Verdict,
        select(Backport.id).order_by(Backport.id),
        key=cast(Backport.id, String),
        branch_id=Backport.branch_id,
        head=Backport.candidate,
        candidate=Backport.candidate,
        base=Backport.candidate,
        contracts=literal(""),
        stage=literal("done"),
        outcome=literal("pass"),
    )


def _events():
    return _copy(
        Event,
        select(Backport.id).order_by(Backport.id),
        backport_id=Backport.id,
        actor=Backport.requested_by,
        action=literal("decide"),
        state=Backport.state,
        detail=Backport.reason,
    )


def _copy(table, source, **columns):
    return insert(table).from_select(list(columns), source.with_only_columns(*columns.values()))
