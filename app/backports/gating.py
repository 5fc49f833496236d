"""Takes a verdict through its stages: toolchains from git, jobs for the workers, the outcome."""

from dataclasses import dataclass, field

from sqlalchemy.orm import Session

from app.backports import candidates, decisions, findings, journal, setbacks, verdicts
from app.backports.mirrors import mirror_of
from app.backports.models import Verdict, Work
from app.backports.pins.checks import pin_problems
from app.backports.pins.lowering_code import edited_lowering_code
from app.backports.pins.reading import read_pins
from app.backports.pins.resolve import resolve
from app.backports.rules import contracts_of, project_of, rules_of
from app.config.lowerings import Lowerings
from app.config.project import Project
from app.db import reading, transaction
from app.git.patches import conflict_markers
from app.git.repository import Repository
from app.jobs.judging import Pending, judge
from app.jobs.store import artifact_store
from kernels.cache import digest
from kernels.errors import UnavailableError
from kernels.report import Report
from kernels.report import Verdict as Outcome
from kernels.wording import some
from workers.jobs import CompileJob
from workers.logs import log_context


@dataclass(frozen=True)
class _Setback:
    cause: str


@dataclass
class _Prepared:
    """What git says about a verdict's commits: work to do, or else the end of the matter."""

    candidate: str
    pins: dict[str, str] = field(default_factory=dict)
    edits: list[str] = field(default_factory=list)
    pin_problems: list[str] = field(default_factory=list)
    result: Work | _Setback | Report | tuple[Outcome, str] = (
        "pass",
        "The project has no lowerings, so nothing was compiled or swept.",
    )


def advance(verdict_id: int) -> None:
    with reading() as session:
        seen = session.get_one(Verdict, verdict_id)
        if seen.stage not in verdicts.UNFINISHED:
            return
        prepared = _prepare(seen) if seen.stage == "queued" else None
        waiting = [{"backport_id": each.id} for each in verdicts.backports_of(session, seen)]
    with log_context(**next(iter(waiting), {})), transaction() as session:
        journal.lock(session)
        verdict = session.get_one(Verdict, verdict_id)
        if verdict.attempt != seen.attempt or verdict.stage not in verdicts.UNFINISHED:
            return
        if verdict.contracts != contracts_of(verdict.branch):
            verdicts.supersede(session, verdict)
        elif prepared and verdict.stage == "queued":
            _begin(session, verdict, prepared)
        if verdict.work and verdict.stage in verdicts.UNFINISHED:
            _continue(session, verdict, verdict.work)
        decisions.decide_all(session, verdict)


def _prepare(verdict: Verdict) -> _Prepared:
    prepared = _Prepared(verdict.head)
    try:
        project = project_of(verdict.branch)
        with mirror_of(project).repo.reading() as repo:
            if verdict.base and not _examine(project, repo, verdict.base, prepared):
                return prepared
            prepared.pins = read_pins(project, prepared.candidate)
            if lowerings := rules_of(verdict.branch).lowerings:
                prepared.result = _work(project, repo, lowerings, verdict, prepared.candidate)
    except Exception as error:
        cause = setbacks.explain(error)
        final = setbacks.is_final(error, verdict.updated_at)
        prepared.result = Report(toolchain="none", problems=(cause,)) if final else _Setback(cause)
    return prepared


def _examine(project: Project, repo: Repository, base: str, prepared: _Prepared) -> bool:
    """Whether the change can be judged at all. No waiver or override helps one that cannot."""
    candidate, conflicts = candidates.brought_up_to(repo, prepared.candidate, base)
    prepared.candidate = candidate
    if conflicts:
        paths = some(conflicts)
        prepared.result = "fail", f"It conflicts with the branch in {paths}. Rebase it."
    elif markers := conflict_markers(repo, base, candidate):
        prepared.result = "fail", f"Conflict markers are left in {some(markers)}."
    else:
        prepared.edits = edited_lowering_code(project, base, candidate)
        prepared.pin_problems = pin_problems(project, base, candidate)
        return True
    return False


def _work(
    project: Project, repo: Repository, lowerings: Lowerings, verdict: Verdict, candidate: str
) -> Work:
    def job(commit: str, pins: dict[str, str]) -> CompileJob | None:
        table = repo.read_file(commit, lowerings.table) if lowerings.table else None
        if lowerings.table and table is None:
            return None
        return CompileJob(
            recipe=resolve(project, commit, pins),
            scope=lowerings.scope,
            table=None if table is None else artifact_store().put(table),
        )

    if not (after := job(candidate, verdict.trial_pins)):
        raise UnavailableError(
            f"{candidate[:12]} has no {lowerings.table}, the table of lowerings."
        )
    policy = rules_of(verdict.branch).policy
    return Work(
        candidate=after,
        base=job(verdict.base, verdict.base_trial_pins) if verdict.base else None,
        # A GPU tries every input unasked, and a CPU's long run could not satisfy a native policy.
        exhaustive=policy.coverage == "exhaustive" and policy.evidence == "emulated",
    )


def _begin(session: Session, verdict: Verdict, prepared: _Prepared) -> None:
    verdict.candidate, verdict.pins = prepared.candidate, prepared.pins
    verdict.edits, verdict.pin_problems = prepared.edits, prepared.pin_problems
    if isinstance(prepared.result, Work):
        verdict.work = prepared.result
        verdicts.enter(session, verdict, "compiling")
    elif isinstance(prepared.result, _Setback):
        summary = f"It will be tried again. {prepared.result.cause}"
        verdicts.enter(session, verdict, "queued", summary)
    else:
        _finish(session, verdict, prepared.result)


def _continue(session: Session, verdict: Verdict, work: Work) -> None:
    found = judge(
        session,
        verdicts.waiter(verdict),
        work.candidate,
        work.base,
        trusted=verdict.allowed,
        exhaustive=work.exhaustive,
    )
    if not isinstance(found, Pending):
        _finish(session, verdict, found)
    elif found.stage == "compile":
        verdicts.enter(session, verdict, "compiling", found.reason or "")
    else:
        verdicts.enter(session, verdict, "sweeping", found.reason or "")


def _finish(session: Session, verdict: Verdict, result: Report | tuple[Outcome, str]) -> None:
    if isinstance(result, Report):
        verdict.report = result
        verdict.fingerprints = digest({each.key: each.fingerprint for each in result.lowerings})
        verdict.outcome, summary = findings.conclude(result, rules_of(verdict.branch).policy)
    else:
        verdict.fingerprints = digest({})
        verdict.outcome, summary = result
    verdicts.enter(session, verdict, "done", summary)
