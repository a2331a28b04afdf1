"""The page in headless Chromium. Its microphone is a file of espeak-ng's speech, played in a loop.

On a busy machine that audio stutters, so nothing here depends on when something is heard.
Set SCREENSHOTS to a folder to get a picture of each test's last page.
"""

import os
import re
import shutil
import signal
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from edgeturn.maptask.conditions import models_for
from edgeturn.maptask.dialogue import EVENTS, POINTER, Dialogue, read_channels, wav_bytes
from edgeturn.maptask.folder import MANIFEST
from examples.rig import wait_until
from examples.rig.speech import recording
from tests.maptask.scripted import Always, read_lines, record

TIMEOUT_MS = 90_000
DESKTOP, TABLET = {"width": 1280, "height": 800}, {"width": 768, "height": 1024}
MARKUP = '<img src="x" onerror="document.title = 1"> turn <b>left</b>'
# A recognizer that hears markup, and a policy whose wait is a fifth of the patience, in seconds.
RIGGED = f"""
from edgeturn.decision.policy import Policy
from edgeturn.recognizers import Transcript
from edgeturn.turns.models import Models

class Markup:
    name, gives_text, language = "markup", True, "en"
    stream = lambda self: self
    feed = lambda self, samples: None
    peek = finish = lambda self: Transcript({MARKUP!r})

load = Models.load
Models.load = lambda config: load(config, Markup())
Policy.wait_s = lambda self, log_odds, profile, patience, before: patience / 5
"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    microphone = tmp_path_factory.mktemp("microphone") / "speech.wav"
    microphone.write_bytes(wav_bytes(recording(0.8, "go past the", 0.6, "old church", 3.2)))
    flags = [
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={microphone}",
        "--deny-permission-prompts",
        "--disable-gpu",
    ]
    chromium = shutil.which("chromium")
    assert chromium, "these tests need Chromium, which `make test-tools` installs"
    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=flags, chromium_sandbox=os.geteuid() != 0
        )


@pytest.fixture
def visit(browser, request):
    """Also fails a test whose page had an error, or asked anything of another host."""
    contexts, faults = [], []

    def visit(url, viewport=DESKTOP, permissions=("microphone",), **options):
        contexts.append(browser.new_context(viewport=viewport, permissions=permissions, **options))
        contexts[-1].set_default_timeout(TIMEOUT_MS)
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: "//127.0.0.1:" in sent.url or faults.append(sent.url))
        page.on("dialog", lambda question: question.accept())
        page.goto(url)
        return page

    yield visit
    for context in contexts:
        if context.pages and (folder := os.environ.get("SCREENSHOTS")):
            context.pages[-1].screenshot(path=f"{folder}/{request.node.name}.png", full_page=True)
        context.close()
    assert faults == []


def button(page, name):
    return page.get_by_role("button", name=name)


def press_enter_on(page, control):
    """Where the page has put the focus by itself."""
    expect(control).to_be_focused()
    page.keyboard.press("Enter")


def consent(page, name):
    page.get_by_label("I am wearing headphones").set_checked(True)
    page.get_by_label("Your name").fill(name)
    button(page, "Yes, record me").press("Enter")


def sign_in(page, view, name):
    page.get_by_role("link", name=view).press("Enter")
    expect(page.get_by_role("heading", name=view)).to_be_visible()
    expect(page.get_by_label("Your name")).to_be_focused()
    page.keyboard.type(name)
    page.keyboard.press("Enter")


def row(page, heading):
    return page.get_by_role("row").filter(has=page.get_by_role("cell", name=heading, exact=True))


def fits_its_width(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def dialogue_by(server, name):
    def listed():
        return [each for each in server.get("dialogues") if each["speaker"] == name]

    return Dialogue.load(server.out / "dialogues" / wait_until(listed)[0]["id"])


def test_by_keyboard_a_user_consents_gets_the_listener_there_and_deletes_it(server, visit):
    page = visit(server.url)
    button(page, "Yes, record me").press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("A recording needs a name")
    consent(page, "Ada")
    press_enter_on(page, button(page, "Start"))
    expect(page.get_by_text("● Recording")).to_be_visible()
    expect(page.get_by_label("Live view")).not_to_be_checked()
    expect(page.locator("canvas")).to_be_hidden()
    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("slider")).to_have_attribute("aria-valuenow", "1")
    for _ in range(10):
        page.keyboard.press("PageUp")
    expect(page.get_by_text("found the way. The recording is saved.")).to_be_visible()
    expect(button(page, "Next map")).to_be_focused()

    dialogue = dialogue_by(server, "ada")
    kinds = [each["kind"] for each in read_lines(dialogue.path / EVENTS) if "kind" in each]
    assert (kinds[0], kinds[-1]) == ("introduction", "ending")
    assert (np.abs(read_channels(dialogue.path)).max(axis=0) > 3000).all()
    assert dialogue.summary.units and dialogue.setting.headphones and not dialogue.summary.watched
    last = read_lines(dialogue.path / POINTER)[-1]
    destination = server.get("plan?name=ada")[0]["map"]["route"][-1]
    assert [last["x"], last["y"]] == pytest.approx(destination, abs=1)

    page.keyboard.press("Tab")
    press_enter_on(page, button(page, "Delete this recording"))
    expect(page.get_by_text("The recording is deleted.")).to_be_visible()
    assert not dialogue.path.exists()


def test_on_a_tablet_a_finger_follows_the_route_and_a_no_keeps_nothing(server, visit):
    before = sorted(server.out.rglob("*"))
    page = visit(server.url, TABLET, has_touch=True)
    button(page, "No, just try it").tap()
    button(page, "Start").tap()
    expect(page.locator(".caption.speaking")).to_be_visible()
    map_ = page.get_by_role("slider")
    scale, (x, y) = map_.bounding_box()["width"] / 1000, server.get("plan")[0]["map"]["route"][150]
    map_.tap(position={"x": x * scale, "y": y * scale})
    expect(map_).to_have_attribute("aria-valuenow", "50")
    expect(page.get_by_label("Turn is over")).not_to_have_attribute("value", "0")
    expect(page.get_by_text("Not recorded")).to_be_visible()
    assert fits_its_width(page)
    page.get_by_label("Live view").tap()
    expect(page.locator("canvas")).to_be_hidden()
    button(page, "Stop").tap()
    expect(page.get_by_text("Stopped.", exact=True)).to_be_visible()
    assert sorted(server.out.rglob("*")) == before


def test_a_closed_tab_keeps_what_was_said_and_the_list_plays_and_deletes_it(server, visit):
    page = visit(server.url)
    consent(page, "bo")
    page.get_by_label("Live view").check()
    button(page, "Start").click()
    expect(page.get_by_label("Turn is over")).not_to_have_attribute("value", "0")
    minutes, seconds = map(int, page.locator(".clock").inner_text().split(":"))
    talking, page = page, visit(f"{server.url}#recordings", TABLET)
    expect(page.get_by_text("Still being recorded or saved: 1 dialogue")).to_be_visible()
    talking.close()
    dialogue = dialogue_by(server, "bo")
    assert dialogue.summary.duration_s >= 60 * minutes + seconds
    assert dialogue.summary.units and dialogue.summary.watched

    button(row(page, "bo"), "Play").click()
    wait_until(lambda: page.evaluate("document.querySelector('audio').currentTime > 0"))
    assert fits_its_width(page)
    button(row(page, "bo"), "Delete").click()
    expect(row(page, "bo")).to_have_count(0)
    assert not dialogue.path.exists()


def test_free_talk_shows_it_all_keeps_words_as_text_and_tells_of_a_lost_server(serve, visit):
    server = serve(prelude=RIGGED)
    page = visit(f"{server.url}#free")
    press_enter_on(page, button(page, "Start"))
    expect(page.locator(".words")).to_have_text(MARKUP)
    expect(page.locator("main img, .words b")).to_have_count(0)
    expect(page.locator(".events .restore").first).to_contain_text("you went on after")
    has_pitch = """() => {
        const canvas = document.querySelector("canvas");
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        return new Uint32Array(data.buffer).includes(0xffc9547d);  // its purple
    }"""
    wait_until(lambda: page.evaluate(has_pitch))
    page.get_by_label("Patience").press("End")
    expect(page.get_by_label("Still waiting")).to_have_attribute("max", "2")
    assert list(server.out.iterdir()) == []

    server.stop(signal.SIGKILL)
    expect(page.get_by_role("alert")).to_contain_text("The connection to edgeturn is lost.")
    expect(button(page, "Start")).to_be_visible()


def test_a_denied_microphone_gets_a_plain_message_and_no_recording(server, visit):
    page = visit(server.url, permissions=())
    consent(page, "cy")
    button(page, "Start").click()
    expect(page.get_by_role("alert")).to_contain_text("The microphone is blocked. Allow it")
    expect(button(page, "Start")).to_be_focused()
    assert not [path for path in server.out.glob("*/*/setting.json") if '"cy"' in path.read_text()]


def test_two_labellers_mark_by_key_and_the_report_gives_their_kappa(study, serve, visit):
    dialogue = record(study, 0.5, *["turn left at the", 0.7, "old church", 0.9] * 2)
    summary = dialogue.path / "summary.json"
    summary.write_text(summary.read_text().replace('"text": ""', '"text": "<b>left</b>"'))
    server = serve()
    page = visit(server.url, TABLET)
    for name, keys in ("bo", ["h", "h", "ArrowLeft", "r", "h", "r"]), ("cy", "hror"):
        sign_in(page, "Label", name)
        press_enter_on(page, button(page, "Label"))
        expect(page.locator(".words")).to_have_text("<b>left</b>")
        wait_until(lambda: page.evaluate("document.querySelector('audio').currentTime > 0"))
        for key in keys:
            page.keyboard.press(key)
        expect(page.get_by_role("status")).to_contain_text("Every unit is labelled and saved")
        assert fits_its_width(page)
        press_enter_on(page, button(page, "Back to the list"))
        expect(page.get_by_text("4 of 4 labelled")).to_be_visible()
        page.get_by_role("link", name="Report").click()
        expect(page.get_by_role("heading", name="Agreement")).to_be_visible()
    cells = row(page, "bo and cy").get_by_role("cell")
    expect(cells).to_have_text(["bo and cy", "4", "75.0%", "100.0%", "0.60"])
    assert [len(turn["speech"]) for turn in read_lines(server.out / MANIFEST)] == [2, 1]


def test_a_judge_presses_at_a_response_and_the_report_counts_it(study, serve, visit):
    hasty = replace(study, models=models_for("random", study.models, Always(0)))
    dialogue = record(hasty, 0.5, "go to the", 1.2)
    record(hasty, 0.5, "turn left", 0.5, name="bo")
    page = visit(serve().url)
    sign_in(page, "Judge", "bo")
    expect(row(page, "bo")).to_contain_text("were the speaker")
    press_enter_on(page, button(page, "Judge"))
    expect(button(page, "Play")).to_be_focused()
    # The page itself presses, at the very end, as this test could come too late for that.
    page.locator("audio").evaluate("""audio => audio.addEventListener("ended", () => {
        for (const key of [" ", " ", "Backspace"]) {
            document.dispatchEvent(new KeyboardEvent("keydown", { key }));
        }
    })""")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_have_text("1 press, saved. Thank you!")
    assert not re.search("trained|random", page.locator("main").inner_html(), re.IGNORECASE)
    (press_s,) = Dialogue.load(dialogue.path).presses["bo"]
    assert press_s == pytest.approx(dialogue.summary.duration_s, abs=1.51)
    press_enter_on(page, button(page, "Back to the list"))
    expect(row(page, "ada")).to_contain_text("have judged it")
    expect(button(page, "Judge")).to_have_count(0)

    page.get_by_role("link", name="Report").click()
    for measure, counts in ("Presses", "10"), ("False responses", "10"), ("Misses", "00"):
        expect(row(page, measure).get_by_role("cell")).to_have_text([measure, *counts])


def test_another_site_in_the_browser_can_neither_connect_nor_read(study, serve, visit, tmp_path):
    dialogue, server = record(study, 0.5, "turn left", 0.5), serve()
    reach = """async ([url, id]) => {
        const opens = (target, success) => new Promise((resolve) => {
            target.addEventListener(success, () => resolve(true));
            target.addEventListener("error", () => resolve(false));
        });
        const sound = `${url}api/dialogues/${id}/audio`;
        return Promise.all([
            opens(new WebSocket(`${url.replace("http", "ws")}api/talk`), "open"),
            fetch(sound).then((response) => response.ok, () => false),
            fetch(sound, { mode: "no-cors" }).then(() => true, () => false),
        ]);
    }"""
    assert visit(server.url).evaluate(reach, [server.url, dialogue.id]) == [True] * 3

    (tmp_path / "site").mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        page = visit(f"http://127.0.0.1:{site.server_port}/")
        site.shutdown()
    assert page.evaluate(reach, [server.url, dialogue.id]) == [False] * 3
