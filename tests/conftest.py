import gc
import os
import shutil

import pytest
from hypothesis import settings

# Tests run in several processes at once, so a thread that spins while it waits takes another's
# core. NumPy and torch read these when they are first imported.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

# Keep the browser itself off the network, so that any request seen comes from the page.
CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
BLANK_SVG = b'<svg xmlns="http://www.w3.org/2000/svg" width="4" height="3"/>'


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Keep the garbage collector from walking torch, Keras and the rest again and again."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.fixture(scope="session", autouse=True)
def no_reports_by_the_clock():
    """What a test hears must not depend on how busy the machine is."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("glassgauge.core.progress.LONGEST_SILENCE", float("inf"))
        patch.setattr("glassgauge.cli.progress.SECONDS_BETWEEN_LOG_LINES", 1e6)
        yield


@pytest.fixture(scope="module", autouse=True)
def every_measure_has_words():
    """Fails any file of tests in which a command gives a measure that a report could only name."""
    from glassgauge.words.lookup import words_for  # Here, so that NumPy loads after the above.
    from glassgauge.workflows.job import Job

    finish, names = Job.finish, set()

    def noted(job, result, **more):
        if job.command != "reproduce":  # A claim's checks carry their own words.
            names.update(result.measures)
        return finish(job, result, **more)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Job, "finish", noted)
        yield
    wordless = {name for name in names if not words_for(name).meaning}
    assert not wordless, "Give these their words, in src/glassgauge/words/."


@pytest.fixture
def unrendered(monkeypatch):
    """Reports build their figures, but leave them blank. Rendering is most of a report's cost."""
    monkeypatch.setattr("glassgauge.report.html._svg", lambda _: BLANK_SVG)


@pytest.fixture(scope="session")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("needs chromium on PATH")
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        chromium = driver.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS)
        yield chromium
        chromium.close()


@pytest.fixture
def open_report(browser):
    """Opens a report in Chromium. The test fails if the page asks for anything or logs an error."""
    context, problems = browser.new_context(offline=True), []

    def opened(path):
        page, address = context.new_page(), path.as_uri()

        def note_request(request):
            if request.url != address and not request.url.startswith("data:"):
                problems.append(f"request for {request.url}")

        page.on("request", note_request)
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("console", lambda message: problems.append(message.text))
        page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        page.goto(address)
        return page

    yield opened
    context.close()
    assert problems == []
