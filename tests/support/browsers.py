"""The Chromium browser that the page tests drive."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

CHROMIUM_PATH = shutil.which("chromium") or shutil.which("chromium-browser")
CHROMIUM_OFFLINE_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
expect.set_options(timeout=60_000)  # a first query compiles kernels


@contextmanager
def launch_browser():
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM_PATH, args=CHROMIUM_OFFLINE_FLAGS) as browser,
    ):
        yield browser


@contextmanager
def open_checked_page(browser):
    """Yield a function that opens a URL. On exit, assert no foreign request, no error and no executed label."""
    with browser.new_context() as context:
        page = context.new_page()
        requested_urls = []
        errors = []
        opened_urls = []

        def record_console_error(message):
            if message.type == "error" and not any(f"status of {status}" in message.text for status in (401, 422)):
                errors.append(message.text)

        page.on("request", lambda request: requested_urls.append(request.url))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", record_console_error)

        def navigate_to(url, width=1200):
            opened_urls.append(url.partition("#")[0])
            page.set_viewport_size({"width": width, "height": 800})
            page.goto(url)
            return page

        yield navigate_to
        assert errors == []
        assert [url for url in requested_urls if not url.startswith((*opened_urls, "data:", "blob:"))] == []
        assert page.evaluate("[window.ran, document.images.length]") == [None, 0]
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
