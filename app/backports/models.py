"""The tables of branches, fixes, backports, verdicts and what people decided about them."""

from datetime import datetime
from typing import Literal, get_args

from sqlalchemy import BigInteger, Column, Double, Enum, ForeignKey, Index, Table, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.backports.states import State
from app.db import Base, Document, now
from app.git.results import Pick
from kernels.model import Model
from kernels.report import Report
from kernels.report import Verdict as Outcome
from workers.jobs import CompileJob

FixKind = Literal["pick", "bump"]
Origin = Literal["clean", "proposal", "conflict", "person"]
Stage = Literal["queued", "compiling", "sweeping", "done", "superseded"]
CheckState = Literal["pending", "success", "failure"]


_STATE = Enum(State, native_enum=False, length=20, values_callable=lambda _: list(map(str, State)))


def _word(literal: object) -> Enum:
    """A column of fixed words, stored as text so that a new word needs no migration."""
    return Enum(*get_args(literal), native_enum=False, length=20)


needs = Table(
    "needs",
    Base.metadata,
    Column("fix_id", ForeignKey("fixes.id"), primary_key=True),
    Column("needed_id", ForeignKey("fixes.id"), primary_key=True, index=True),
)
carries = Table(
    "carries",
    Base.metadata,
    Column("bump_id", ForeignKey("backports.id"), primary_key=True),
    Column("carried_id", ForeignKey("backports.id"), primary_key=True, index=True),
)
followers = Table(
    "followers",
    Base.metadata,
    Column("backport_id", ForeignKey("backports.id"), primary_key=True),
    Column("verdict_id", ForeignKey("verdicts.id"), primary_key=True, index=True),
)


class Branch(Base):
    __tablename__ = "branches"
    __table_args__ = (UniqueConstraint("project", "name"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    project: Mapped[str]
    name: Mapped[str]
    tip: Mapped[str]
    rank: Mapped[int] = mapped_column(default=0)
    """Its place among the project's branches, oldest release first."""
    active: Mapped[bool] = mapped_column(default=True)
    """False once it is deleted, or the configuration no longer names it."""
    rules: Mapped[str] = mapped_column(default="")
    """A digest of its configuration when that was last applied."""


class Fix(Base):
    __tablename__ = "fixes"
    __table_args__ = (UniqueConstraint("project", "key"), Index(None, "project", "id"))

    id: Mapped[int] = mapped_column(primary_key=True)
    project: Mapped[str]
    key: Mapped[str]
    """The hash of its one commit, or a digest."""
    kind: Mapped[FixKind] = mapped_column(_word(FixKind), default="pick")
    commits: Mapped[list[str]]
    subject: Mapped[str]
    author: Mapped[str] = mapped_column(default="")
    committed_at: Mapped[datetime] = mapped_column(default=now)
    description: Mapped[str] = mapped_column(default="")
    source_url: Mapped[str | None]
    ticket: Mapped[str | None] = mapped_column(index=True)
    repairs: Mapped[list[str]] = mapped_column(default=list)
    """Lowerings, each as words that its key must have, such as `tanh` or `gfx942/tanh/fp32`."""
    reverted_by: Mapped[str | None]
    """The upstream commit that reverts it."""
    created_at: Mapped[datetime] = mapped_column(default=now)

    backports: Mapped[list["Backport"]] = relationship(back_populates="fix", order_by="Backport.id")
    needs: Mapped[list["Fix"]] = relationship(
        secondary=needs, primaryjoin=id == needs.c.fix_id, secondaryjoin=id == needs.c.needed_id
    )


class Work(Model):
    """What the workers are given for a verdict."""

    candidate: CompileJob
    base: CompileJob | None
    exhaustive: bool


class Verdict(Base):
    """One run of the gate, for exact commits and contracts. With no base it is an audit."""

    __tablename__ = "verdicts"
    __table_args__ = (Index(None, "branch_id", "head"), Index(None, "branch_id", "base"))

    id: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(unique=True)
    branch_id: Mapped[int] = mapped_column(ForeignKey("branches.id"))
    head: Mapped[str]
    """The commit that was asked about."""
    candidate: Mapped[str]
    """`head`, or its merge with the base if it does not descend from that."""
    base: Mapped[str | None]
    contracts: Mapped[str]
    """A digest of all configuration that the report depends on."""
    pins: Mapped[dict[str, str]] = mapped_column(default=dict)
    """What the candidate pins."""
    trial_pins: Mapped[dict[str, str]] = mapped_column(default=dict)
    base_trial_pins: Mapped[dict[str, str]] = mapped_column(default=dict)
    """Pinned project: the commit to use in place of the one that each side pins."""
    asked_by: Mapped[str | None]
    """Who asked for it, unless a backport or an audit did."""
    follow_until: Mapped[datetime | None]
    """Up to this time, another is asked for when the base moves."""
    allowed: Mapped[bool] = mapped_column(default=False)
    """Its code has landed or a maintainer vouches for it, so it needs no sandbox."""
    stage: Mapped[Stage] = mapped_column(_word(Stage), default="queued", index=True)
    attempt: Mapped[int] = mapped_column(default=1)
    outcome: Mapped[Outcome | None] = mapped_column(_word(Outcome))
    """With the branch's evidence policy applied, and before any waiver or override."""
    summary: Mapped[str] = mapped_column(default="")
    fingerprints: Mapped[str | None]
    report: Mapped[Report | None] = mapped_column(Document(Report), deferred=True)
    """None until it has compiled, and where the project has no lowerings."""
    edits: Mapped[list[str]] = mapped_column(default=list)
    """The lowering code that the candidate edits."""
    pin_problems: Mapped[list[str]] = mapped_column(default=list)
    work: Mapped[Work | None] = mapped_column(Document(Work), deferred=True)
    timings: Mapped[dict[str, float]] = mapped_column(default=dict)
    """Seconds spent in each stage."""
    created_at: Mapped[datetime] = mapped_column(default=now)
    updated_at: Mapped[datetime] = mapped_column(default=now)
    """When it entered its stage."""

    branch: Mapped[Branch] = relationship(lazy="joined", innerjoin=True)


class Backport(Base):
    __tablename__ = "backports"
    __table_args__ = (
        UniqueConstraint("fix_id", "branch_id"),
        Index(None, "branch_id", "state"),
        Index(None, "state", "fix_id"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    fix_id: Mapped[int] = mapped_column(ForeignKey("fixes.id"))
    branch_id: Mapped[int] = mapped_column(ForeignKey("branches.id"))
    state: Mapped[State] = mapped_column(_STATE)
    reason: Mapped[str] = mapped_column(default="")
    """Why it is in this state, and what to do next."""
    requested_by: Mapped[str]
    rejected_by: Mapped[str | None]
    """The maintainer who rejected it. Only a retry undoes that."""
    prerequisites: Mapped[list[str]] = mapped_column(default=list)
    """Accepted commits that are picked before the fix. `pick` has the offered ones."""

    base: Mapped[str | None]
    candidate: Mapped[str | None] = mapped_column(index=True)
    origin: Mapped[Origin | None] = mapped_column(_word(Origin))
    patch: Mapped[str | None]
    """A digest of the lines that the candidate adds and removes."""
    pick: Mapped[Pick | None] = mapped_column(Document(Pick), deferred=True)
    verdict_id: Mapped[int | None] = mapped_column(ForeignKey("verdicts.id"), index=True)
    holds: Mapped[list[str]] = mapped_column(default=list)
    """The kinds of hold that an approval would release."""
    overridden: Mapped[bool] = mapped_column(default=False)

    head_branch: Mapped[str] = mapped_column(index=True)
    pushed_head: Mapped[str | None]
    """Where `head_branch` was last seen on the remote."""
    written: Mapped[list[str]] = mapped_column(default=list)
    """Candidates that hold nobody's work but ours, and so may be overwritten."""
    landed: Mapped[str | None]
    """The commit that put it on the branch."""
    pull_number: Mapped[int | None]
    pull_url: Mapped[str | None]

    version: Mapped[int] = mapped_column(default=0)
    """Counts transitions, so that work begun before one is not recorded after it."""
    stalled_at: Mapped[datetime | None]
    """Since when its next step has kept failing."""
    created_at: Mapped[datetime] = mapped_column(default=now)
    updated_at: Mapped[datetime] = mapped_column(default=now)

    fix: Mapped[Fix] = relationship(back_populates="backports", lazy="joined", innerjoin=True)
    branch: Mapped[Branch] = relationship(lazy="joined", innerjoin=True)
    verdict: Mapped[Verdict | None] = relationship()
    followers: Mapped[list[Verdict]] = relationship(secondary=followers, order_by=Verdict.id)
    """The candidate's verdict on each branch that pins this one."""
    carries: Mapped[list["Backport"]] = relationship(
        secondary=carries,
        primaryjoin=id == carries.c.bump_id,
        secondaryjoin=id == carries.c.carried_id,
        order_by=id,
        back_populates="bumps",
    )
    """For a pin bump: the pinned project's backports in it, and this branch's that need those."""
    bumps: Mapped[list["Backport"]] = relationship(
        secondary="carries",
        primaryjoin="Backport.id == carries.c.carried_id",
        secondaryjoin="Backport.id == carries.c.bump_id",
        back_populates="carries",
    )
    events: Mapped[list["Event"]] = relationship(order_by="Event.id", viewonly=True)
    approvals: Mapped[list["Approval"]] = relationship(
        order_by="Approval.id", cascade="all, delete-orphan"
    )


class Event(Base):
    __tablename__ = "events"

    id: Mapped[int] = mapped_column(primary_key=True)
    backport_id: Mapped[int] = mapped_column(ForeignKey("backports.id"), index=True)
    actor: Mapped[str]
    action: Mapped[str]
    """A trigger, or for what leaves the state alone a word such as `waive` or `push`."""
    state: Mapped[State] = mapped_column(_STATE)
    """The state after it."""
    detail: Mapped[str]
    candidate: Mapped[str | None]
    verdict_id: Mapped[int | None] = mapped_column(ForeignKey("verdicts.id"))
    created_at: Mapped[datetime] = mapped_column(default=now)

    backport: Mapped[Backport] = relationship()


class Decided:
    """Who decided something, when and why."""

    id: Mapped[int] = mapped_column(primary_key=True, sort_order=-1)
    actor: Mapped[str]
    reason: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)


class Approval(Decided, Base):
    __tablename__ = "approvals"

    backport_id: Mapped[int] = mapped_column(ForeignKey("backports.id"), index=True)
    verdict_id: Mapped[int] = mapped_column(ForeignKey("verdicts.id"))
    patch: Mapped[str]
    holds: Mapped[list[str]]
    """The holds that the maintainer was shown."""

    verdict: Mapped[Verdict] = relationship()


class Waiver(Decided, Base):
    """For one fix on one branch, or for one commit that belongs to no backport."""

    __tablename__ = "waivers"

    branch_id: Mapped[int] = mapped_column(ForeignKey("branches.id"), index=True)
    fix_id: Mapped[int | None] = mapped_column(ForeignKey("fixes.id"), index=True)
    commit: Mapped[str | None] = mapped_column(index=True)
    lowering: Mapped[str]
    """The lowering's key."""
    kind: Mapped[str]
    count: Mapped[int] = mapped_column(BigInteger)
    severity: Mapped[float] = mapped_column(Double)

    branch: Mapped[Branch] = relationship()
    fix: Mapped[Fix | None] = relationship()


class Override(Decided, Base):
    __tablename__ = "overrides"
    __table_args__ = (Index(None, "branch_id", "commit"),)

    branch_id: Mapped[int] = mapped_column(ForeignKey("branches.id"))
    commit: Mapped[str]
    check: Mapped[str | None]
    """An outside check's name, or None for an inconclusive verdict."""

    branch: Mapped[Branch] = relationship()


class OutsideCheck(Base):
    """The latest word of another CI system on one commit."""

    __tablename__ = "outside_checks"
    __table_args__ = (UniqueConstraint("project", "commit", "name"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    project: Mapped[str]
    commit: Mapped[str]
    name: Mapped[str]
    state: Mapped[CheckState] = mapped_column(_word(CheckState))
    url: Mapped[str | None]
    actor: Mapped[str]
    updated_at: Mapped[datetime] = mapped_column(default=now, onupdate=now)
