"""refscope report --html, used as a person would use it, in headless Chromium."""

import json
import re

import pytest
from browser import Page

from support import assert_refused, cli, cli_json

pytestmark = pytest.mark.once


def write_page(snapshot):
    path = snapshot.with_suffix(".html")
    result = cli("report", snapshot, "--html", path)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    return path


def data_in(path):
    return json.loads(
        re.search('type="application/json">(.*?)</script>', path.read_text(), re.S)[1]
    )


@pytest.fixture
def visit(browser):
    """Opens a snapshot's page. In the end, it must have been quiet and fetched nothing."""
    opened = []

    def visit(snapshot):
        url = write_page(snapshot).as_uri()
        opened.append((Page(browser, url), url))
        opened[-1][0].wait_for("document.querySelector('#map button')")
        return opened[-1][0]

    yield visit
    for page, url in opened:
        assert (page.complaints(), page.requests()) == ([], [url])


def test_findings_come_first_and_lead_to_their_holders(visit, shop):
    page = visit(shop)
    assert page.texts("h2")[0] == "What holds the memory"
    assert page.texts("#holders h3") == ["300 __main__.Catalogue"]
    page.click("#entries button", "Session")
    holders = cli_json("why", shop, "Session")["holders"]
    assert page.texts("#holders li code") == [holder["path"] for holder in holders]
    assert "both must let go" in page.texts("#holders")[0]
    page.click("#cycles button")
    assert "import_prices() local failure" in page.texts("#holders li")[0]


def test_search_sort_and_click_through(visit, shop):
    page = visit(shop)
    types = cli_json("top", shop)["types"]
    page.click("th button", "Count")
    assert page.texts("#types code")[0] == max(types, key=lambda row: row["count"])["type"]
    page.click("th button", "Count")
    assert page.texts("#types td")[1] == "1"
    page.click("#all-types")
    assert len(page.texts("#types tr")) == len(types)
    page.click("#search")
    page.type("catalog")
    assert page.texts("#types code") == ["__main__.Catalogue"]
    page.click("#types tr")
    assert page.texts("#holders li code") == ["__main__.Catalogue.price → lru_cache key[0]"]


def test_zooming(visit, shop):
    def width():
        return page.evaluate("document.querySelector('#map [aria-current]').offsetWidth")

    page = visit(shop)
    page.click("#map button", "300 __main__.Session")
    assert "__main__.SESSIONS_BY_USER[*]" in page.texts("#holders li code")
    before = width()
    page.click("#map button", "300 __main__.Session")
    assert page.texts("#trail button") == ["whole heap", "module __main__", "300 __main__.Session"]
    assert width() > 2 * before
    page.click("#trail button", "whole heap")
    assert page.texts("#trail button") == ["whole heap"]


def test_the_keyboard_alone_will_do(visit, shop):
    page = visit(shop)
    for _ in range(12):
        if not page.evaluate("document.activeElement.matches('#map button')"):
            page.press("Tab")
    for key in ("ArrowDown", "ArrowRight", "Enter"):
        page.press(key)
    assert page.texts("#trail button")[-1] == page.texts("#holders h3")[0] == "300 __main__.Session"
    page.press("Escape")
    assert page.texts("#trail button")[-1] == "module __main__"
    page.press("Tab")
    assert page.evaluate("document.activeElement.id") == "search"
    page.press("Tab")
    page.press("/")
    page.type("bytearray")
    page.press("Enter")
    assert re.fullmatch(r"30\d bytearray", page.texts("#holders h3")[0])


def test_light_and_dark(visit, shop):
    def is_dark():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(re.search(r"\d+", colour)[0]) < 128

    page = visit(shop)
    page.prefer("light")
    assert not is_dark()
    page.prefer("dark")
    assert is_dark()
    page.click("#theme")
    assert not is_dark()


def test_a_hostile_name_stays_text(visit, hostile):
    name, snapshot = hostile
    page = visit(snapshot)
    shown = name.replace("\n", "\\n")
    assert shown in page.texts("#types code")
    for selector in ("#entries button", "#map button", "#types tr"):
        page.click(selector, shown)
        assert page.texts("#holders h3")[0].endswith(shown)
    assert page.evaluate("document.querySelectorAll('script, img').length") == 2


def test_the_picture_accounts_for_every_byte(shop):
    data = data_in(write_page(shop))
    inside = dict.fromkeys(range(-1, len(data["branches"])), 0)
    for index, branch in enumerate(data["branches"]):
        assert branch["parent"] < index
        inside[branch["parent"]] += branch["retained"]
    assert 0.98 * data["bytes"] < inside[-1] <= data["bytes"]
    for index, branch in enumerate(data["branches"]):
        assert inside[index] + branch["bytes"] <= branch["retained"]
    for name in ("__main__.Session", "__main__.Catalogue"):
        [branch] = [branch for branch in data["branches"] if branch.get("type") == name]
        assert (branch["count"], branch["retained"]) == (
            300,
            cli_json("why", shop, name)["retained"],
        )


def test_a_large_and_varied_heap_makes_a_small_page_that_says_so(visit, snapshot_of):
    source = """if True:
        classes = [type(f"{number}{'<' * 400}", (), {}) for number in range(4000)]
        instances = [cls() for cls in classes]
        numbers = list(range(1000, 5_001_000))
        chain = None
        for _ in range(100_000): chain = [chain]
    """
    snapshot = snapshot_of("-c", source)
    page = visit(snapshot)
    assert snapshot.with_suffix(".html").stat().st_size < 5_000_000
    assert page.evaluate("data.objects") > 5_000_000
    left_out = len(cli_json("top", snapshot)["types"]) - page.evaluate("data.types.length")
    assert f"Left out of this page: {left_out:,} smaller types" in page.texts("#types-omitted")[0]
    assert "Left out of this page" in page.texts("#map-omitted")[0]
    page.click("#search")
    page.type("<<<")
    page.click("#types tr")
    assert "there may be others" in page.texts("#holders")[0]
    snapshot.unlink()


def test_refusals(shop, tmp_path):
    assert_refused(cli("report", shop, "--html", tmp_path / "no/page.html"), "cannot write")
    assert_refused(cli("report", shop, "--html", tmp_path / "page.html", "--json"), "--json")
    assert list(tmp_path.iterdir()) == []
