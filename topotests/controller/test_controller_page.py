# SPDX-License-Identifier: GPL-2.0-or-later
"""The page, in Chromium, with simulated switches. It leaves page.png beside the logs."""

import itertools
import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service

from lab.simulated import LINK_BYTES_PER_S, SimulatedFabric
from lab.station import PAGE_PORTS, station_on
from lab.wait import eventually, wait_until

BLACK, GRAY = 100, 200
MARKUP = "<img src=x onerror=\"document.title='run'\">"
FLAGS = ("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync",
         "disable-background-networking", "disable-component-update", "disable-dev-shm-usage",
         "window-size=1400,1400")


@pytest.fixture(scope="module")
def fabric():
    made = SimulatedFabric(leaves=4, spines=4)
    for spine, color in enumerate([(BLACK, "black")] * 2 + [(GRAY, "gray")] * 2, 1):
        made.paint(f"spine{spine}", *color)
    made.add_tenant(made["leaf1"], made["leaf2"], BLACK, 1.6).tenant = "training"
    made.add_tenant(made["leaf2"], made["leaf1"], GRAY, 0.4).match = MARKUP
    made["leaf3"].report.links[0].port = MARKUP
    for _ in range(2):
        made.add_flow(made["leaf3"], made["leaf4"], 0, 0.95)
    return made


@pytest.fixture(scope="module")
def station(lone_node, fabric):
    with station_on(lone_node, list(fabric.switches)) as made, fabric.reporting(made):
        made.start_controller()
        made.wait_until_active(len(fabric.switches))
        yield made


@pytest.fixture(scope="module")
def page(station):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in FLAGS + ("no-sandbox",) * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    with (
        station.node.entered(),
        webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as browser,
    ):
        browser.get(f"http://127.0.0.1:{PAGE_PORTS['controller1']}/")
        wait_until("the drawing", lambda: texts(browser, ".switch text"))
        yield browser


def texts(page, selector):
    """In one step, as the page redraws itself every second."""
    return page.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map((each) => each.textContent)",
        selector)


def rows(page, table):
    return page.execute_script(
        "return [...document.querySelectorAll(`#${arguments[0]} tbody tr`)]"
        ".map((row) => [...row.cells].map((cell) => cell.textContent))", table)


def click(page, selector):
    x, y = page.execute_script(
        "const box = document.querySelector(arguments[0]).getBoundingClientRect();"
        "return [box.x + box.width / 2, box.y + box.height / 2].map(Math.round)", selector)
    actions = webdriver.ActionChains(page).w3c_actions
    actions.pointer_action.move_to_location(x, y).click()
    actions.perform()


def test_it_draws_every_switch_and_link_with_its_load(page, fabric):
    assert sorted(texts(page, ".switch text")) == sorted(fabric.switches)
    assert len(texts(page, "#fabric line")) == 2 * 16
    assert "leaf1 to-spine1: 320 Gbit/s of 400 Gbit/s, color black" in texts(page, "line title")
    assert texts(page, "#role") == ["active"]


def test_it_follows_a_move_without_a_reload(page, fabric, station):
    with fabric.lock:
        fabric["spine1"].report.links[1].speed_bytes_per_s = LINK_BYTES_PER_S // 4
    why = "black was offered 128% of its capacity"

    def check():
        tenant = ["leaf1", "10 of training", "dscp 1", "gray", "640 Gbit/s", "controller", why]
        assert tenant in rows(page, "tenants")
        moves = [row[1:] for row in rows(page, "moves")]
        assert ["leaf1", "class 10 of training", "black", "gray", why] in moves
        assert len({row[2] for row in rows(page, "flows")}) == 2
        assert "leaf1 to-spine3: 320 Gbit/s of 400 Gbit/s, color gray" in texts(page, "line title")

    eventually(check)
    page.save_screenshot(str(station.node.logs / "page.png"))


def test_it_shows_colors_and_one_switchs_part(page):
    click(page, "#view [value=color]")
    assert texts(page, "#legend li") == ["black", "gray"]
    click(page, ".switch[data-name=leaf3]")
    assert {row[0] for row in rows(page, "links")} == {"leaf3"}
    click(page, ".switch[data-name=leaf3]")
    assert len(rows(page, "links")) == 2 * 16


def test_it_shows_problems_loss_drains_jobs_and_events(page, fabric, station):
    station.ask("job", "add", MARKUP, "10.0.7.2", "10.0.8.2", f"--name={MARKUP}")
    with fabric.lock:
        report = fabric["leaf4"].report
        report.links[1].sent_loss_ppm = 12_000
        report.links[2].drained = True
        report.findings.add(code="link-lossy", is_problem=True, text=MARKUP, remedy="Clean it")
        report.events.add(time="1", what=MARKUP, why="it was staged")

    def check():
        assert rows(page, "problems") == [["leaf4", "link-lossy", MARKUP, "Clean it"]]
        assert "1 lossy, 1 drained" in texts(page, "#tiles dd")
        assert sorted(texts(page, ".figure.bad")) == ["1.2% lost", "drained"]
        assert [row[1:] for row in rows(page, "events")].count(
            ["leaf4", MARKUP, "it was staged"]) == 1
        [job] = rows(page, "jobs")
        assert job[:2] == [MARKUP, MARKUP] and "leaf4's to-spine2 loses 1.2%" in job[-1]

    eventually(check)


def test_it_draws_a_trace(page, station):
    for name, text in (("source", "10.0.5.2"), ("destination", " 10.0.6.2")):
        page.find_element("name", name).send_keys(text)
    page.find_element("css selector", "#packet button").click()
    wait_until("the trace", lambda: rows(page, "trace"))
    assert [row[:3] for row in rows(page, "trace")] == [
        ["leaf1", "", "to-spine1"], ["spine1", "to-leaf1", "to-leaf2"],
        ["leaf2", "to-spine1", "to-host"]]
    assert len(texts(page, "line.traced")) == 2 * 2
    page.save_screenshot(str(station.node.logs / "trace.png"))
    page.find_element("css selector", "#packet [type=reset]").click()
    assert texts(page, "line.traced") == []


# Draws a fabric of its own, with every link busy and the first spine drained.
DRAW = """
const [leaves, spines, parallel, done] = arguments;
const node = (tier, n, count, first) => ({
  name: `${tier}${n + 1}`, tier, reports: true, colors: [],
  links: Array.from({ length: count * parallel }, (_, i) => ({
    port: `p${i}`, neighbor: first + Math.floor(i / parallel), color: 0, up: true, loss_ppm: 0,
    drained: tier === "spine" && !n, speed_bytes_per_s: 100, sent_bytes_per_s: 15 + i % 9 * 10 })),
});
const switches = [...Array.from({ length: leaves }, (_, n) => node("leaf", n, spines, leaves)),
  ...Array.from({ length: spines }, (_, n) => node("spine", n, leaves, 0))];
Promise.all([import("./drawing.js"), import("./fabric.js")]).then(([{ draw }, { readFabric }]) => {
  const canvas = document.getElementById("fabric");
  draw(canvas, readFabric({ switches, findings: [] }), "load");
  done({
    lines: canvas.querySelectorAll("line").length / 2,
    drained: canvas.querySelectorAll("line.drained").length / 2,
    labels: [...canvas.querySelectorAll("text")].map((each) => {
      const { left, right, top, bottom } = each.getBoundingClientRect();
      return [left, right, top, bottom];
    }),
  });
});
"""


@pytest.mark.parametrize("leaves, spines, parallel", [(4, 4, 4), (128, 64, 1)])
def test_it_stays_legible(page, leaves, spines, parallel):
    drawn = page.execute_async_script(DRAW, leaves, spines, parallel)
    assert drawn["lines"] == min(leaves * spines, 300) and drawn["drained"] == leaves
    assert len(drawn["labels"]) > 10
    for a, b in itertools.combinations(drawn["labels"], 2):
        assert a[1] <= b[0] or b[1] <= a[0] or a[3] <= b[2] or b[3] <= a[2], (a, b)


def test_names_stay_text(page):
    assert MARKUP in texts(page, "#tenants td") and MARKUP in texts(page, "#links td")
    assert texts(page, "img") == [] and page.title == "Weft fabric"
    assert page.get_log("browser") == []


def test_it_says_when_the_controller_has_gone(page, station):
    assert texts(page, "#alerts li") == []
    station.kill("controller1")
    wait_until("an alert", lambda: "does not answer" in "".join(texts(page, "#alerts li")))
