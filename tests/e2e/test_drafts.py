"""A draft belongs to one user, and ends with their sign-in. Chromium, and a real OpenID provider."""

import sqlite3
from contextlib import closing

from playwright.sync_api import expect

from tests.e2e.test_preview import editor_text, replace_in_editor
from tests.e2e.test_sign_in import FLEET, OIDC, sign_in, start_provider
from tests.support.processes import free_port


def write_draft(page, url):
    page.goto(f"{url}/preview/")
    replace_in_editor(page, "name: storefront", "name: hunter2")
    assert is_stored(page)


def is_stored(page):
    return "hunter2" in page.evaluate("JSON.stringify([{...sessionStorage}, {...localStorage}])")


def test_a_draft_outlives_an_expired_sign_in_but_not_a_sign_out_or_another_user(argoview, browser, tmp_path):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    argoview.load(*FLEET)
    argoview.serve(port=port, **OIDC, ARGOVIEW_URL=url, ARGOVIEW_OIDC_ISSUER=start_provider(argoview, url))

    with browser.new_context() as context:
        editor, away, other = (context.new_page() for _ in range(3))
        sign_in(other, url, "ana+shop")
        write_draft(editor, url)
        with closing(sqlite3.connect(tmp_path / "home" / "argoview.sqlite3")) as database, database:
            database.execute("UPDATE signin_credential SET expires_at = '2000-01-01'")
        editor.get_by_role("button", name="Preview").click()
        expect(editor.locator("#answer")).to_contain_text("no longer signed in")
        editor.get_by_role("link", name="Sign in").click()
        expect(editor.locator("#restored")).to_be_visible()
        assert "hunter2" in editor_text(editor)

        write_draft(away, url)
        away.goto("about:blank")
        other.goto(url)
        other.get_by_role("button", name="Sign out").click()
        expect(editor.locator("#answer")).to_contain_text("The editor was emptied")
        assert (editor_text(editor), is_stored(editor)) == ("", False)
        away.go_back()
        away.get_by_role("link", name="Sign in").click()
        expect(away.locator(".outcome")).to_be_visible()
        assert "hunter2" not in editor_text(away)
        assert not is_stored(away)

        write_draft(editor, url)
        context.clear_cookies()
        sign_in(other, url, "bob+shop")
        expect(editor.locator("#answer")).to_contain_text("The editor was emptied")
        editor.reload()
        assert "hunter2" not in editor_text(editor)
        assert not is_stored(editor)
