from pathlib import Path

import pytest

from app.backports import actions
from examples.inductor import repositories

CONFIG = Path(repositories.__file__).with_name("cherrygate.toml")


def fp32(backport):
    [lowering] = [each for each in backport.verdict.report.lowerings if each.dtype == "fp32"]
    new = {finding.kind for finding in lowering.findings if finding.status == "new"}
    return backport.state, lowering.expression, lowering.evidence, new


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_the_fast_tanhf_story_on_released_inductor(idle_service):
    requests = repositories.create(idle_service.folder)
    service = idle_service.start(CONFIG.read_text(), web=False)
    fixes = [service.request(each.commits, each.branches) for each in requests]
    fast, guarded, [pinned] = (
        [service.wait(fix, branch, seconds=900) for branch in request.branches]
        for fix, request in zip(fixes, requests, strict=True)
    )

    assert list(map(fp32, fast)) == [
        ("rejected", "libdevice.fast_tanhf(x)", "compiled", {"compile"}),
        ("rejected", "libdevice.fast_tanhf(x)", "compiled", {"compile"}),
        ("rejected", "libdevice.fast_tanhf(x)", "emulated", {"nan", "zero_sign"}),
    ]
    for backport in fast[:2]:
        assert "has no attribute 'fast_tanhf'" in backport.verdict.report.model_dump_json()
    for backport in guarded:
        assert fp32(backport) == ("held", "libdevice.tanh(x)", "unchanged", set())
        assert "TritonOverrides.tanh and has no effect" in backport.reason
    assert fp32(pinned) == ("held", "libdevice.fast_tanhf(x)", "emulated", set())
    assert (pinned.verdict.outcome, pinned.verdict.pins) == ("pass", {"triton": "3.6.0"})
    assert pinned.holds == ["rounding"]
    service.act(actions.approve, pinned, "Speed matters more than the last bit of fp16.")
    service.wait(pinned.fix_id, "release/2.9", "approved")
