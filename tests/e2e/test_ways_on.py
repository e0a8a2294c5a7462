"""An answer names the true cause, and leads to the next step. In Chromium, on the demo."""

from playwright.sync_api import expect


def test_a_missing_binding_is_blamed_only_for_a_cluster_in_that_set(demo, page):
    page.goto(f"{demo.url}/explain/?instance=production&appset=edge-cache&cluster=prod-us-west")

    expect(page.locator(".explained")).to_contain_text("in none of the Placement's cluster sets (edge)")
    expect(page.locator(".explained")).not_to_contain_text("not bound")


def test_a_mistyped_cluster_is_not_said_to_lack_the_application(demo, page):
    page.goto(f"{demo.url}/explain/?instance=production&appset=checkout&cluster=prod-us-wset")

    expect(page.locator(".explained")).to_contain_text("did you mean prod-us-west")
    expect(page.locator(".explained")).not_to_contain_text("does not have it")


def test_a_findings_fix_can_be_tried_and_preview_points_to_the_what_if(demo, page):
    page.goto(f"{demo.url}/findings/?code=clusterset-unbound")
    page.get_by_role("button", name="Try it").click()
    expect(page.locator(".outcome")).to_contain_text("mends the problem clusterset-unbound")

    page.get_by_role("button", name="Preview").click()

    expect(page.locator("#answer")).to_contain_text("a what-if tells what its other objects would do")


def test_a_links_instance_and_mode_go_before_those_of_a_draft(demo, page):
    page.goto(f"{demo.url}/preview/?instance=staging")
    page.locator(".CodeMirror").evaluate("({CodeMirror: editor}) => editor.setValue(`# mine\\n${editor.getValue()}`)")

    page.goto(f"{demo.url}/preview/?instance=production&ask=whatif")

    expect(page.locator("#restored")).to_be_visible()
    expect(page.get_by_label("Against")).to_have_value("production")
    expect(page.locator("[aria-pressed=true]")).to_have_text("What if I apply it?")


def test_the_tightest_project_does_not_blame_its_rules_for_a_cluster_that_is_not_registered(demo, page):
    page.goto(f"{demo.url}/projects/staging/data/suggestion/")

    expect(page.locator("[data-code=cluster-not-registered]")).to_contain_text("perf-eu")
    expect(page.locator("[data-code=project-widened]")).to_have_count(0)
