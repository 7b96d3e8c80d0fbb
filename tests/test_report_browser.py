"""Each example's report in headless Chromium, at the widths of a phone and a desktop."""

import json
import re
import shutil
import subprocess

import pytest
from support import EXAMPLES

import prespec

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome", "chrome"])), None)
WIDTHS = (360, 1300)
MEASURE = """<script>
onload = () => document.title = JSON.stringify(Array.from(frames, page => ({
  overflow: page.document.documentElement.scrollWidth - page.document.documentElement.clientWidth,
  fetched: page.performance.getEntriesByType("resource").length,
  broken: [...page.document.images].filter(image => !image.naturalWidth || !image.alt).length,
})));
</script>"""
SOUND = [{"overflow": 0, "fetched": 0, "broken": 0}] * len(WIDTHS)

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")


def opened(folder):
    """Measurements at each width, and the console. A request that the page's policy blocks shows in the console."""
    frames = "".join(f'<iframe src="report.html" width="{width}" height="800"></iframe>' for width in WIDTHS)
    (folder / "frames.html").write_text(MEASURE + frames, encoding="utf-8")
    options = [
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--allow-file-access-from-files",
        "--enable-logging=stderr",
    ]
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command = [
        CHROMIUM,
        *options,
        *offline,
        f"--user-data-dir={folder / 'profile'}",
        "--dump-dom",
        (folder / "frames.html").as_uri(),
    ]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300, check=True)
    return json.loads(re.search("<title>(.*)</title>", done.stdout)[1]), re.findall(".*:CONSOLE.*", done.stderr)


@pytest.mark.parametrize("plan", sorted(EXAMPLES.glob("*/plan.yaml")), ids=lambda plan: plan.parent.name)
def test_an_example_opens_without_request_error_or_overflow(plan, tmp_path):
    assert not prespec.run(plan, out=tmp_path, quick=True, workers=1).failures
    assert opened(tmp_path) == (SOUND, [])


def test_the_check_sees_a_page_that_is_unsound(tmp_path):
    policy = """<meta http-equiv="Content-Security-Policy" content="img-src data:">"""
    (tmp_path / "report.html").write_text(f'<!DOCTYPE html>{policy}<img src="a.png"><p style="width: 900px">wide')
    (phone, desktop), console = opened(tmp_path)
    assert phone["overflow"] > 0 and desktop["overflow"] == 0 and phone["broken"] and "a.png" in console[0]
