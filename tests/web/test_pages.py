"""Every page in Chromium, on projects whose subjects, tickets, diffs and logs hold HTML."""

import pytest
from playwright.sync_api import expect

from tests.fixtures.service import Service
from tests.web.scene import MARKUP, pages, play


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scene")
    with Service(folder / "service") as service:
        yield play(service, folder)


@pytest.fixture
def visit(page, scene):
    cookie = {"name": "cherrygate", "value": scene.service.token(), "url": scene.service.url}
    page.context.add_cookies([cookie])
    return lambda path: page.goto(scene.service.url + path)


def forgive_refusal(page):
    """The browser logs a refused form as an error."""
    page.errors[:] = [error for error in page.errors if "422" not in error]


def test_every_page_is_accessible_and_keeps_html_as_text(page, visit, scene, assert_accessible):
    quoting = set()
    for path in pages(scene):
        assert visit(path).ok, path
        assert page.locator("main img, [href^=javascript]").count() == 0, path
        if MARKUP in page.locator("main").text_content():
            quoting.add(path.rpartition("/")[2].strip("0123456789") or path.split("/")[1])
        assert_accessible(page)
    assert quoting >= {"", "fixes", "backports", "diff", "logs", "notes"}
    visit(f"/backports/{scene.waiting.id}/logs")
    expect(page.get_by_label("Log of job")).to_have_text(MARKUP)


def test_an_error_page_keeps_what_it_quotes_as_text(page, visit):
    assert visit(f"/?branch=`{MARKUP}`").status == 404
    expect(page.locator(".notice code")).to_have_text(MARKUP)
    page.errors[:] = [error for error in page.errors if "404" not in error]


def test_a_fix_is_drawn_through_the_pins(page, visit, scene):
    visit(f"/fixes/{scene.landed.fix_id}")
    expect(page.locator(".step")).to_contain_text(
        [
            "Source",
            "triton release/3.4",
            "lacks the fix",
            "must land first",
            "merged",
            "lacks the fix",
            "The pin bump is held",
        ]
    )


def test_search_and_filters_live_in_the_address(page, visit):
    visit("/")
    page.keyboard.press("/")
    page.keyboard.type("fix a")
    page.get_by_label("Show").select_option("missing")
    page.get_by_label("Search").fill("RACE")
    page.wait_for_url("**q=RACE&show=missing**")
    page.reload()
    expect(page.get_by_role("rowheader")).to_contain_text(["Fix a race"])
    expect(page.get_by_role("rowheader")).to_have_count(1)

    visit("/?limit=4")
    page.get_by_role("link", name="Next page").click()
    expect(page.get_by_role("rowheader")).to_contain_text(["Fix a leak"])


def test_a_row_is_dismissed_with_a_reason_and_restored(page, visit):
    visit("/?q=leak")
    page.get_by_role("button", name="Select row").press("Enter")
    page.get_by_role("button", name="Dismiss").click()
    expect(page.locator("#alert")).to_contain_text("Give a reason")
    forgive_refusal(page)
    page.get_by_label("Reason for dismissing").fill("No cache here.")
    page.keyboard.press("Enter")
    expect(page.get_by_role("cell")).to_have_text(["dismissed", "dismissed"])

    page.get_by_role("checkbox").first.check()
    page.get_by_role("button", name="Restore").click()
    expect(page.get_by_role("cell")).to_have_text(["missing", "dismissed"])


def test_a_refused_request_keeps_what_was_typed(page, visit, scene, assert_accessible):
    commits = [scene.triton.upstream.commit({name: "new"}, "Add a file") for name in "xy"]
    visit("/")
    page.get_by_role("button", name="Request…").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("release/3.5").check()
    dialog.get_by_label("Commits").fill("0123456789")
    page.keyboard.press("Enter")
    expect(dialog.get_by_role("alert")).to_contain_text("0123456789")
    forgive_refusal(page)
    assert_accessible(page)

    dialog.get_by_label("Commits").fill(", ".join(commits))
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Add a file")
    expect(page.locator(".step .badge")).to_contain_text(["missing", "checking"])


def test_a_live_update_keeps_the_focus(page, visit, scene):
    backport = scene.service.wait(scene.fixes["conflict"], "release/3.5")
    visit("/?q=rsqrt")
    link = page.get_by_role("link", name="Fix the sign of zero")
    link.focus()
    scene.service.api.post(f"/api/v1/backports/{backport.id}/reject", json={"reason": "No."})
    expect(page.get_by_role("cell")).to_have_text(["conflict", "rejected"])
    expect(link).to_be_focused()


def test_buttons_without_a_reason_and_overrides_reach_their_actions(page, visit, scene):
    backport = scene.service.wait(scene.fixes["dependent"], "release/3.5")
    visit(f"/backports/{backport.id}")
    page.get_by_role("button", name="Retry with them").click()
    heading = page.get_by_role("heading", level=1)
    expect(heading).to_contain_text("checking")
    page.get_by_role("button", name="Override…").click()
    page.keyboard.type("The runner is down.")
    page.get_by_role("button", name="Override", exact=True).click()
    expect(heading).to_contain_text("approved overridden")
    page.get_by_role("button", name="Cancel…").click()
    page.get_by_role("button", name="Cancel", exact=True).click()
    expect(heading).to_contain_text("cancelled")
    page.get_by_role("button", name="Retry").click()
    expect(heading).not_to_contain_text("cancelled")


def test_the_chosen_theme_outlasts_a_reload(page, visit):
    visit("/workers")
    page.get_by_role("button", name="Light / dark").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 18, 23)")
