"""A release manager's way through `cherrygate demo`, in Chromium."""

import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect


@pytest.fixture
def sign_in_link():
    command = [Path(sys.executable).with_name("cherrygate"), "demo"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            yield next(line.split()[-1] for line in demo.stdout if line.startswith("Sign in:"))
        finally:
            demo.terminate()


def newest_cell(page, subject):
    row = page.get_by_role("row").filter(has=page.get_by_role("link", name=subject, exact=True))
    return row.get_by_role("cell").last


def decide(page, action, reason):
    page.get_by_role("button", name=f"{action}…").first.click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Reason").fill(reason)
    with page.expect_event("load"):
        dialog.get_by_role("button", name=action).click()


def test_sign_in_request_watch_plot_waive_approve(sign_in_link, page, assert_accessible):
    page.goto(sign_in_link)
    heading = page.get_by_role("heading", level=1)
    expect(heading).to_have_text("Fixes of mathlib")

    guarded = newest_cell(page, "Use fast_expf on newer Triton")
    guarded.get_by_role("checkbox").check()
    with page.expect_event("load"):
        page.get_by_role("button", name="Request", exact=True).click()
    page.evaluate("window.neverReloaded = true")
    expect(guarded).to_have_text("held")
    expect(page.locator("tbody tr").first).to_have_text("Needs you")
    assert page.evaluate("window.neverReloaded")

    newest_cell(page, "Use fast_tanhf").get_by_role("link", name="rejected").click()
    page.get_by_role("link", name="Open the report").click()
    plot = page.get_by_role("img", name="nan from 44.36142")
    expect(plot).to_be_visible()
    region = plot.locator(".candidate .region").last.bounding_box()
    mark = plot.locator(".mark path").first.bounding_box()
    assert abs(region["x"] - mark["x"]) < 5 < 150 < region["width"]
    expect(page.get_by_role("cell", name="0x42317218")).to_be_visible()
    for part in ("Assembly diff", "Reproducer"):
        page.get_by_text(part, exact=True).click()
    expect(page.get_by_label("Reproducer")).to_contain_text("fast_tanhf")
    assert_accessible(page)

    decide(page, "Waive", "Inputs are clamped before this op.")
    expect(heading).to_contain_text("fail")
    decide(page, "Waive", "Nothing reads the sign.")
    expect(heading).to_contain_text("waived")
    page.get_by_role("link", name="release/2.9").click()
    expect(page.get_by_text("Inputs are clamped before this op.")).to_be_visible()
    assert_accessible(page)

    page.get_by_role("link", name="Fixes", exact=True).click()
    expect(newest_cell(page, "Use fast_tanhf")).to_have_text("approved")
    guarded.get_by_role("link").click()
    expect(page.locator(".notice.warning")).to_contain_text("no effect")
    decide(page, "Approve", "The guard is meant to be off here.")
    expect(heading).to_contain_text("approved")
    expect(page.locator(".timeline")).to_contain_text("The guard is meant to be off here.")
