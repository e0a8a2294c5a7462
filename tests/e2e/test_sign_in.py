"""Sign-in as people meet it: Chromium, a real OpenID provider, and a proxy that ends TLS and adds a sub-path."""

import http.client
import json
import sqlite3
import ssl
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support import chains
from tests.support.chromium import complaints_of
from tests.support.manifests import application, policy
from tests.support.processes import free_port, is_listening, missing, program

ROOT = Path(__file__).parents[2]
PROVIDER = Path(__file__).with_name("provider")
FLEET = [
    policy("g, shop, role:shop", "p, role:shop, applications, get, shop/*, allow", "g, root, role:admin"),
    application("cart", ["Service"], project="shop"),
    application("vault", ["Secret"], project="infra"),
]
OIDC = {"ARGOVIEW_AUTH": "oidc", "ARGOVIEW_OIDC_CLIENT_ID": "argoview", "ARGOVIEW_OIDC_CLIENT_SECRET": "client-secret"}
PROXY = {"ARGOVIEW_AUTH": "proxy", "ARGOVIEW_TRUSTED_PROXIES": "127.0.0.1/32"}


@contextmanager
def tls_proxy(folder, port, upstream, prefix):
    """Serves only below `prefix`, cuts that off, and sends the upstream's own name as the Host."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if not self.path.startswith(f"{prefix}/"):
                self.send_error(404)
                return
            headers = {**self.headers, "Host": f"127.0.0.1:{upstream}", "X-Forwarded-Proto": "https"}
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            with closing(http.client.HTTPConnection("127.0.0.1", upstream)) as connection:
                connection.request(self.command, self.path.removeprefix(prefix), body, headers)
                reply = connection.getresponse()
                self.send_response_only(reply.status)
                for name, value in reply.getheaders():
                    if name not in ("Transfer-Encoding", "Connection"):
                        self.send_header(name, value)
                self.end_headers()
                self.wfile.write(reply.read())

        do_POST = do_GET

    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -keyout key -out certificate"
    subprocess.run([program("openssl"), *request.split()], cwd=folder, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "certificate", folder / "key")
    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


def start_provider(argoview, public_url):
    if not (PROVIDER / "node_modules").is_dir():
        missing("the OpenID provider is not installed in tests/e2e/provider")
    port = free_port()
    process = argoview.start(program("node"), PROVIDER / "serve.js", port, f"{public_url}/auth/callback")
    process.wait_until(lambda: is_listening(port))
    return f"http://127.0.0.1:{port}"


def sign_in(page, url, user):
    page.goto(url)
    page.fill("[name=login]", user)
    page.fill("[name=password]", "any")
    page.get_by_role("button", name="Sign-in").click()
    page.get_by_role("button", name="Continue").click()
    expect(page.locator(".account")).to_be_visible()


def test_signing_in_and_out_behind_tls_and_under_a_sub_path(argoview, browser, tmp_path):
    port = free_port()
    url = f"https://127.0.0.1:{port}/tools/argoview"
    argoview.load(*FLEET)
    site = argoview.serve(**OIDC, ARGOVIEW_URL=url, ARGOVIEW_OIDC_ISSUER=start_provider(argoview, url))
    proxy = tls_proxy(tmp_path, port, site.port, "/tools/argoview")

    with proxy, browser.new_context(ignore_https_errors=True) as context:
        page = context.new_page()
        complaints, lost = complaints_of(page), []
        page.on("response", lambda reply: reply.status == 404 and "favicon" not in reply.url and lost.append(reply.url))
        sign_in(page, f"{url}/applications/?sync=Synced", "ana+shop")

        expect(page).to_have_url(f"{url}/applications/?sync=Synced")
        expect(page.locator("tbody th")).to_have_text(["cart"])
        expect(page.locator(".account")).to_contain_text("ana@example.com")
        links = page.eval_on_selector_all("a[href], form", "all => all.map(each => each.href ?? each.action)")
        assert [each for each in links if not each.startswith(f"{url}/")] == []
        [cookie] = [each for each in context.cookies() if each["name"] == "argoview_sign_in"]
        assert (cookie["secure"], cookie["httpOnly"], cookie["path"]) == (True, True, "/tools/argoview/")
        assert context.request.get(f"{url}/api/v1/").json()["resources/"] == f"{url}/api/v1/resources/"

        # Once it has expired, even a form leads through the provider and on to its result.
        with closing(sqlite3.connect(tmp_path / "home" / "argoview.sqlite3")) as database, database:
            database.execute("UPDATE signin_credential SET expires_at = '2000-01-01'")
        assert context.request.get(f"{url}/api/v1/resources/").status == 401
        page.evaluate("search.value = 'cart'; search.form.submit()")
        expect(page.get_by_role("button", name="Sign out")).to_be_visible()
        page.wait_for_function("() => !location.search.includes('Synced') && document.querySelector('.account')")
        assert "cart" in page.inner_text("main")

        [cookie] = [each for each in context.cookies() if each["name"] == "argoview_sign_in"]
        other_tab = context.new_page()
        other_tab.goto(f"{url}/applications/?sync=Synced")
        page.get_by_role("button", name="Sign out").click()
        expect(page.locator("h1")).to_have_text("Signed out")

        # The provider still knows her, so the other tab's poll must not go there.
        expect(other_tab.locator("#signed-out")).to_be_visible(timeout=20_000)
        assert "argoview_sign_in" not in [each["name"] for each in context.cookies()]
        other_tab.get_by_role("link", name="Sign in").click()
        expect(other_tab.locator("#signed-out")).to_be_hidden()
        expect(other_tab.locator("tbody th")).to_have_text(["cart"])
        expect(other_tab).to_have_url(f"{url}/applications/?sync=Synced")
        context.add_cookies([cookie])
        assert context.request.get(f"{url}/api/v1/resources/").status == 401

    assert complaints + lost == []
    assert "client-secret" not in site.process.output


def test_after_sign_out_only_a_click_on_sign_in_leads_to_the_provider(argoview, browser):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    provider = start_provider(argoview, url)
    argoview.load(*FLEET)
    argoview.serve(port=port, **OIDC, ARGOVIEW_URL=url, ARGOVIEW_OIDC_ISSUER=provider)

    with browser.new_context() as context:
        page, clicking, searching, reloading, bookmark = tabs = [context.new_page() for _ in range(5)]
        sign_in(page, url, "ana+shop")
        for tab in (clicking, searching, reloading):
            tab.goto(f"{url}/clusters/")
        at_provider = []
        context.on("request", lambda request: request.url.startswith(provider) and at_provider.append(request.url))
        page.get_by_role("button", name="Sign out").click()
        used_link = page.get_by_role("link", name="Sign in").get_attribute("href")

        page.go_back()
        clicking.get_by_role("link", name="Applications", exact=True).click()
        searching.fill("#search", "cart")
        expect(searching.locator("#signed-out")).to_be_visible()
        searching.press("#search", "Enter")
        reloading.reload()
        bookmark.goto(f"{url}/auth/login")

        for tab in tabs:
            expect(tab.locator("main")).to_contain_text("You signed out on this browser")
        assert at_provider == []

        clicking.get_by_role("link", name="Sign in").click()
        expect(clicking.locator("tbody th")).to_have_text(["cart"])
        expect(clicking).to_have_url(f"{url}/applications/")

        # The link of one sign-out, which the history may hold, does not undo the next.
        context.clear_cookies(name="argoview_csrf")
        clicking.get_by_role("button", name="Sign out").click()
        expect(clicking.locator("main")).to_contain_text("could not be checked, so nothing has changed")
        clicking.get_by_role("button", name="Sign out").click()
        expect(clicking.locator("h1")).to_have_text("Signed out")
        bookmark.goto(url + used_link)
        expect(bookmark.locator("h1")).to_have_text("Signed out")


def test_with_a_token_the_commands_ask_the_server_and_need_no_database(argoview, tmp_path):
    argoview.load(*FLEET, *chains.HEALTHY)
    token = argoview.run("token", "create", "--user", "ci", "--group", "root").stdout
    site = argoview.serve(**PROXY, ARGOVIEW_URL="https://argoview.invalid/sub")
    (tmp_path / "appset.json").write_text(json.dumps(chains.appset()))
    laptop = {"ARGOVIEW_HOME": str(tmp_path / "laptop"), "ARGOVIEW_SERVER": f"{site.url}/sub"}

    def ask(token, *words, code=0):
        return argoview.run(*words, code=code, **laptop, ARGOVIEW_TOKEN=token)

    assert [row["name"] for row in json.loads(ask(token, "applications", "-o", "json").stdout)] == ["cart", "vault"]
    assert "web-eu-1" in ask(token, "preview", "appset.json", "--instance", "default").stdout
    assert "argoview token create" in ask("", "resources", code=1).stderr
    assert not list((tmp_path / "laptop").glob("*.sqlite3"))


@pytest.mark.parametrize("mode", [PROXY, OIDC | {"ARGOVIEW_OIDC_ISSUER": "https://id.invalid"}], ids=["proxy", "oidc"])
def test_djangos_deployment_check_is_clean(argoview, mode):
    command = [sys.executable, ROOT / "manage.py", "check", "--deploy", "--fail-level", "INFO"]

    done = subprocess.run(command, env=argoview.env | mode, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
