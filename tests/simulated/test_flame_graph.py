# SPDX-License-Identifier: GPL-2.0
"""The flame graph in a real browser."""

import os
import shutil

import pytest

from lab.elf import objcopy, workload
from peers.machine import Program, address_of
from peers.target import Target

HOSTILE = "<script>document.title='run'</script>"

pytestmark = pytest.mark.slow


@pytest.fixture
def browser(host):
    # Only "make test-all" installs it.
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("headless disable-gpu disable-background-networking disable-component-update "
                 f"window-size=1000,600 user-data-dir={host.folder}/browser").split():
        options.add_argument(f"--{flag}")
    if not os.geteuid():
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options=options, service=Service(shutil.which("chromedriver"))) as driver:
        yield driver


def test_zoom_search_and_hover(host, browser):
    from selenium.webdriver import ActionChains, Keys

    renamed = objcopy(workload("spin"), host.folder / "app", f"--redefine-sym=spin_loop={HOSTILE}")
    receiver = host.receive("-e", "cpu-clock", "-g", "--export", "out.svg")
    target = Target(program=Program(content=renamed.read_bytes())).call().wait_until_running()
    main, outer = address_of("main") + 1, address_of("spin_outer") + 1
    target.send_data(target.sample(callers=[outer, main]) + target.sample(ip=outer, callers=[main])
                     + target.sample(ip=address_of("abort") + 1, callers=[main]) * 2)
    target.finish()
    receiver.wait()

    browser.get((host.folder / "out.svg").as_uri())
    frames = {each.find_element("tag name", "text").get_attribute("textContent"):
              each.find_element("tag name", "rect")
              for each in browser.find_elements("css selector", "#frames > svg")}

    def widths():
        return [round(4 * frames[name].rect["width"] / frames["all"].rect["width"])
                for name in ("main", "spin_outer", HOSTILE, "abort")]

    def text_of(name):
        return browser.find_element("id", name).get_attribute("textContent")

    assert widths() == [4, 2, 1, 2]
    ActionChains(browser).move_to_element(frames[HOSTILE]).perform()
    assert text_of("details") == f"{HOSTILE} (1 sample, 25.00%)"
    frames["spin_outer"].click()
    assert widths() == [4, 4, 2, 0]
    browser.find_element("id", "reset").click()
    assert widths() == [4, 2, 1, 2]

    ActionChains(browser).send_keys("/").perform()
    for typed, share in ("outer|script", 50), ("(unclosed[", 0), ("<SCRIPT>", 25):
        ActionChains(browser).send_keys(Keys.BACKSPACE * 20, typed).perform()
        assert text_of("matched") == f"Matched: {share}.00%"
    assert [name for name, frame in frames.items()
            if frame.value_of_css_property("fill") == "rgb(240, 96, 224)"] == [HOSTILE]
    assert browser.title.startswith("cpu-clock on simulated") and not browser.get_log("browser")
