"""The states of a backport, and the one table of transitions between them."""

from enum import StrEnum

from app.errors import ConflictError


class State(StrEnum):
    PICKING = "picking"
    BLOCKED = "blocked"
    """It needs another fix first, or travels with a pin bump."""
    CONFLICT = "conflict"
    COMPILING = "compiling"
    SWEEPING = "sweeping"
    CHECKING = "checking"
    """It waits for outside checks."""
    HELD = "held"
    INCONCLUSIVE = "inconclusive"
    REJECTED = "rejected"
    PUSHING = "pushing"
    """Nothing stands in its way, and its head branch is being written."""
    APPROVED = "approved"
    FAILED = "failed"
    """Git could not pick, push or merge it."""
    MERGED = "merged"
    PRESENT = "present"
    CANCELLED = "cancelled"


GATED = frozenset(
    {
        State.COMPILING,
        State.SWEEPING,
        State.CHECKING,
        State.HELD,
        State.INCONCLUSIVE,
        State.REJECTED,
        State.PUSHING,
        State.APPROVED,
    }
)
"""It has a candidate, and its state follows from the policy's decision on that candidate."""
OPEN = GATED | {State.PICKING, State.BLOCKED, State.CONFLICT, State.FAILED}
ON_BRANCH = frozenset({State.MERGED, State.PRESENT})
WORKING = frozenset({State.PICKING, State.COMPILING, State.SWEEPING, State.PUSHING})
"""It is the service's turn."""
NEEDS_PERSON = frozenset({State.CONFLICT, State.HELD, State.INCONCLUSIVE, State.FAILED})


class Trigger(StrEnum):
    REQUEST = "request"
    RETRY = "retry"
    MOVE = "move"
    """The base, the head branch, the configuration or a needed fix changed."""
    PICK = "pick"
    DECIDE = "decide"
    REJECT = "reject"
    FAIL = "fail"
    LAND = "land"
    LOSE = "lose"
    """A force push or a revert took the fix off the branch."""
    CANCEL = "cancel"


_PICKED = {State.BLOCKED, State.CONFLICT, State.PRESENT, State.COMPILING}

# trigger: (the states that it may leave, the states that it may enter)
TRANSITIONS: dict[Trigger, tuple[frozenset[State], set[State]]] = {
    Trigger.REQUEST: (frozenset({State.CANCELLED}), {State.PICKING}),
    Trigger.RETRY: (OPEN | {State.PRESENT, State.CANCELLED}, {State.PICKING}),
    Trigger.MOVE: (OPEN, {State.PICKING}),
    Trigger.PICK: (frozenset({State.PICKING}), _PICKED),
    Trigger.DECIDE: (GATED, set(GATED)),
    Trigger.REJECT: (OPEN, {State.REJECTED}),
    Trigger.FAIL: (OPEN, {State.FAILED}),
    Trigger.LAND: (OPEN | {State.PRESENT, State.CANCELLED}, {State.MERGED}),
    Trigger.LOSE: (ON_BRANCH, {State.PICKING}),
    Trigger.CANCEL: (OPEN, {State.CANCELLED}),
}


def allows(state: State, trigger: Trigger) -> bool:
    return state in TRANSITIONS[trigger][0]


def following(state: State, trigger: Trigger, chosen: State | None = None) -> State:
    """The state after a trigger. `chosen` is for the triggers that have several."""
    sources, targets = TRANSITIONS[trigger]
    if state not in sources:
        raise ConflictError(f"Cannot {trigger} this backport: its state is {state}.")
    (target,) = targets & {chosen} if chosen else targets
    return target
