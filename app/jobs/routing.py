"""Sends each job to the queue with the best evidence that workers offer."""

from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.db import now
from app.jobs.models import Worker
from workers.offers import Grade, Offer, queue_name
from workers.settings import FleetSettings


@dataclass(frozen=True)
class Route:
    queue: str | None
    grade: Grade | None = None
    reason: str | None = None
    """Why there is no queue."""


@dataclass(frozen=True)
class Fleet:
    """The workers seen lately, so that one that restarts keeps its jobs from a worse one."""

    offers: list[Offer]
    settings: FleetSettings

    @classmethod
    def load(cls, session: Session) -> "Fleet":
        settings = FleetSettings.read()
        since = now() - timedelta(seconds=settings.unserved_seconds)
        offers = session.scalars(select(Worker.offer).where(Worker.seen_at > since))
        return cls(list(offers), settings)

    @property
    def testing(self) -> bool:
        return any(offer.testing for offer in self.offers)

    @property
    def complete(self) -> bool:
        """No other worker can come: the embedded one has said all that it can do."""
        return not self.settings.broker_url and bool(self.offers) and not self.testing

    def slots(self, queue: str) -> int:
        return sum(queue in queues for offer in self.offers for queues in offer.slots)

    def route(self, target: str | None, trusted: bool) -> Route:
        for grade in sorted(Grade, reverse=True) if target else [None]:
            if self.slots(queue := queue_name(target, grade, trusted)):
                return Route(queue, grade)
        return Route(None, reason=self._why_unserved(target, trusted))

    def _why_unserved(self, target: str | None, trusted: bool) -> str:
        if not trusted and self.route(target, trusted=True).queue:
            return (
                "This commit has not landed, and no worker for it has a sandbox. "
                "Install bubblewrap on one, or have a maintainer allow the commit."
            )
        if target and self.testing:
            return "A worker is running its self-test."
        if not target:
            return "No worker compiles. Start `cherrygate worker --role compile`."
        problems = {d.problem for offer in self.offers for d in offer.devices if d.problem}
        advice = f"No worker serves {target}. Start `cherrygate worker` on a machine that runs it."
        return " ".join([advice, *sorted(problems)])
