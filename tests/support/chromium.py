from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.processes import program

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@contextmanager
def chromium():
    # The shell is first, since the whole browser spends nearly as much again on a window for each test.
    path = program("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=_QUIET)
        yield browser
        browser.close()


def complaints_of(page):
    """A list that fills with script errors, policy violations and requests to other hosts."""
    found = []

    def on_console(message):
        if message.type == "error" and "status of 4" not in message.text:
            found.append(message.text)

    def on_request(request):
        if not request.url.startswith(("http://127.0.0.1", "https://127.0.0.1", "http://localhost", "data:")):
            found.append(f"a request to {request.url}")

    page.on("console", on_console)
    page.on("pageerror", lambda error: found.append(str(error)))
    page.on("request", on_request)
    return found
