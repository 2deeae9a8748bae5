import json
import re
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from cluster.runtime.programs import SHANGYOU
from experiments.processes import Program

pytestmark = [
    pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the path"),
    pytest.mark.services,
    pytest.mark.xdist_group("browser"),
]
QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
NAME = "<img src=x>"
SIZES = (360, 640), (844, 390), (1280, 800)
# What sticks out of the window, or lies under something else where a finger would touch it.
MISFITS = """() => [...document.querySelectorAll("#felt, #prompt, .frame :is(button, a), #plot")].filter((each) => {
    const { left, top, right, bottom } = each.getBoundingClientRect();
    if (each.closest("#mistakes") || getComputedStyle(each).visibility === "hidden") return false;
    const isCovered = each.dataset.id && !each.contains(document.elementFromPoint(left + 6, top + 6));
    return isCovered || left < 0 || top < 0 || right > innerWidth || bottom > innerHeight;
}).map((each) => each.outerHTML).concat(document.documentElement.scrollHeight > innerHeight ? ["it scrolls"] : [])"""
expect.set_options(timeout=20_000)


@contextmanager
def serving(log, *arguments, port=0):
    with Program(log, *SHANGYOU, *arguments, "--port", port) as server:
        server.wait_for_output("until Ctrl-C")
        assert server.addresses() == {"127.0.0.1"}
        yield re.search(r"http://\S+", server.output)[0]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET.split())


@pytest.fixture
def visit(browser):
    faults, contexts = [], {}

    def open_page(url, size=SIZES[-1], locale="en", pause=0):
        contexts[locale] = contexts.get(locale) or browser.new_context(locale=locale)
        page, (root, _, address) = contexts[locale].new_page(), url.replace(f"?pause={pause}", "").partition("#")
        resize(page, size)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith(root) or faults.append(request.url))
        page.goto(f"{root}?pause={pause}#{address}")
        return page

    yield open_page
    for context in contexts.values():
        context.close()
    assert not faults


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    records = tmp_path_factory.mktemp("records")
    with serving(records / "log", "play", "--records", records, "--seed", 3) as url:
        yield url


def resize(page, size):
    page.set_viewport_size({"width": size[0], "height": size[1]})


def control(page, action, value=None):
    return page.locator(f"[data-action={action}]" + ("" if value is None else f"[data-value='{value}']"))


def sit_down(page, game, rules=None):
    page.select_option("[data-key=game]", game)
    if rules:
        page.select_option(f"[data-key='{game} rules']", rules)
    control(page, "start").click()
    return stage(page)


def stage(page):
    page.wait_for_selector(".play:not([data-stage=watching]) .moves button:enabled")
    return page.get_attribute(".play", "data-stage")


def scene(page):
    return control(page, "hint").get_attribute("data-scene")


def hand(page):
    return page.eval_on_selector_all("#hand .card", "cards => cards.map(card => card.dataset.card)")


def moved_on(page, before):
    expect(control(page, "hint")).not_to_have_attribute("data-scene", before)
    return stage(page)


def follow_hint(page):
    """By the keyboard alone."""
    before = scene(page)
    if before.endswith("turn"):
        page.keyboard.press("h")
        page.wait_for_selector(".verdict:enabled")
    page.keyboard.press("Enter")
    return moved_on(page, before)


def check_frame(page):
    for size in SIZES:
        resize(page, size)
        assert page.evaluate(MISFITS) == [], size


def check_reload(page):
    def looks():
        return stage(page), hand(page), page.inner_text(".notice" if stage(page) == "notice" else "#felt")

    before = looks()
    page.reload()
    assert looks() == before


def test_guandan_reloads_in_every_phase_and_fits_every_screen(table, visit):
    page = visit(table)
    page.fill("[data-key=name]", NAME)
    sit_down(page, "guandan")
    expect(page.locator(".you .player")).to_have_text(NAME)
    assert len(hand(page)) == 27 and not page.locator("img").count()
    resize(page, SIZES[0])
    seen, places = set(), set()
    while "notice" not in seen:
        phase = page.inner_text("#prompt")[:6] or stage(page)
        if phase not in seen:
            check_reload(page)
            check_frame(page)
            resize(page, SIZES[0])
        seen.add(phase)
        places.add(tuple(page.locator(".moves .main").bounding_box().values()))
        if phase == "result":
            expect(page.locator(".story")).to_contain_text(re.compile("rises [123], from 2 to [345]"))
            assert page.locator(".standings .card").count()
        follow_hint(page)
    assert {"Your l", "Beat i", "result"} <= seen and len(places) == 1


def test_the_largest_hand_fits_in_every_order(table, visit):
    def with_tribute(route):
        view = route.fetch().json()
        cards = [f"{suit}8" for suit in "SSHHCCDD"] + [f"S{rank}" for rank in "2345679TJQKA"]
        view["scenes"][-1]["hands"][0] = ["HR", "SB", *cards, *(f"H{rank}" for rank in "234567")]
        route.fulfill(body=json.dumps(view))

    page = visit(table)
    sit_down(page, "guandan")
    page.route("**/api/tables/*", with_tribute)
    page.reload()
    stage(page)
    for _ in range(3):
        assert len(hand(page)) == 28
        check_frame(page)
        control(page, "sort").click()


def test_picking_grouping_and_refusals(table, visit):
    page = visit(table)
    sit_down(page, "guandan")
    dealt, picked = hand(page), page.locator("#hand [aria-pressed=true]")
    page.locator("#hand .card").nth(6).click(position={"x": 8, "y": 30})
    page.keyboard.press(dealt[-1][1])
    control(page, "group").click()
    assert hand(page)[:2] == [dealt[6], dealt[-1]] and not picked.count()
    for place in (0, 1):
        page.locator("#hand .card").nth(place).click(position={"x": 8, "y": 30})
    control(page, "counter").click()
    page.keyboard.press("Enter")  # plays, and does not press that button again
    expect(page.locator("#prompt")).to_have_text("Those cards do not make a play.")
    control(page, "language").click()
    expect(page.locator("#prompt")).to_have_text("这些牌不成牌型。")
    assert picked.count() == 2 and not page.locator("#counter span").count()
    for key in ("Escape", "1", "0"):
        page.keyboard.press(key)
    assert picked.count() == any(card[1] == "T" for card in dealt)
    page.keyboard.press("Escape")
    box = page.locator("#hand .card").first.bounding_box()
    page.mouse.move(box["x"] + 5, box["y"] + 20)
    page.mouse.down()
    page.mouse.move(box["x"] + 5, box["y"] - 150)
    page.mouse.up()
    assert not picked.count()
    control(page, "arrange").click()
    expect(page.locator(".group .card")).to_have_count(27)


def test_a_double_click_on_any_control_makes_one_move(table, visit):
    """Its second click comes once the next scene's buttons are ready, as with a quick server."""
    page, sent = visit(table, SIZES[0], "zh-CN"), []
    page.on("request", lambda request: request.method == "POST" and sent.append(request.url.rpartition("/")[2]))

    def double_click(target, moves_on=True):
        expect(target).to_be_enabled()
        box, before, count = target.bounding_box(), scene(page), len(sent)
        page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        for clicks in (1, 2):
            page.mouse.down(click_count=clicks)
            page.mouse.up(click_count=clicks)
            if clicks == 1:
                moved_on(page, before) if moves_on else page.wait_for_selector(".verdict:enabled")
                after = scene(page)
        assert (stage(page), scene(page)) == (after.split()[-1], after) and len(sent) - count <= 1

    sit_down(page, "doudizhu")
    double_click(control(page, "declare", 3))
    expect(page.locator(".notice")).to_contain_text("你是地主")
    assert page.locator("#hand .new").count() == 3
    double_click(control(page, "read"))
    check_reload(page)
    while stage(page) == "turn":
        double_click(control(page, "hint"), moves_on=False)
        double_click(page.locator(".verdict").first, moves_on=False)
        double_click(control(page, "play" if page.locator("#hand [aria-pressed=true]").count() else "pass"))
    expect(page.locator(".story")).to_contain_text("叫 3 分")
    check_frame(page)
    ended = page.url
    double_click(control(page, "deal"))
    assert sent.count("deals") == 1

    page.goto(ended.partition("#")[0] + "#/deals")
    page.select_option("[data-key=game]", "doudizhu")
    expect(page.locator(".list li")).to_have_count(1)
    page.click(".list a")
    expect(page.locator("#plot polyline")).to_have_count(3)
    resize(page, SIZES[0])
    box = page.locator("#later").bounding_box()
    for _ in range(12):
        page.mouse.click(box["x"] + 5, box["y"] + 5)
    page.keyboard.press("ArrowRight")
    page.reload()
    expect(page.locator("#prompt")).to_contain_text("第 14 /")
    check_frame(page)


def test_a_press_that_began_before_its_button_appeared_does_nothing(table, visit):
    page = visit(table)
    sit_down(page, "doudizhu", "cardplay")
    follow_hint(page)
    control(page, "hint").hover()
    page.mouse.down()
    follow_hint(page)
    page.mouse.up()
    assert stage(page) == "turn" and not page.locator(".verdict").count()


def test_two_tabs_and_a_restart_lose_no_game(visit, trained, tmp_path):
    arguments = "play", "doudizhu", "--records", tmp_path, "--agent", trained("doudizhu").path, "--rules", "cardplay"
    with serving(tmp_path / "log", *arguments) as url:
        first, second = visit(url), visit(url)
        for page in (first, second):
            sit_down(page, "doudizhu")
            follow_hint(page)
        assert first.url != second.url
        stale = visit(first.url)
        stage(stale)
        follow_hint(stale)
        follow_hint(first)
        control(stale, "hint").click()
        expect(stale.locator("#prompt")).to_contain_text("had moved on")
        assert hand(stale) == hand(first) and not stale.locator(".verdict").count()
    control(first, "hint").click()
    expect(first.locator("#prompt")).to_contain_text("does not answer")
    with serving(tmp_path / "log", *arguments, port=re.search(r":(\d+)/", url)[1]):
        follow_hint(first)
        check_reload(second)
        control(second, "open", "leave").click()
        control(second, "leave").click()
        expect(second.locator("#tables li")).to_have_count(2)
        second.go_back()
        control(second, "open", "leave").click()
        control(second, "giveUp").click()
        expect(second.locator("#tables li")).to_have_count(1)
