"""The report in a real browser, held to what the front itself says."""

import shlex
import shutil
from math import log
from pathlib import Path

import pytest

import dse

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a front's page. No test may end with a script's error, a dialog, or a request but for the file."""
    context, faults = browser.new_context(viewport={"width": 1400, "height": 1700}, offline=True), []

    context.set_default_timeout(20_000)

    def open_page(front):
        dse.export(front, path := tmp_path / "report.html")
        page = context.new_page()
        for event in ("pageerror", "console"):
            page.on(event, lambda fault: faults.append(fault))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    context.close()
    assert not faults


def listed(page, rows="tr"):
    """The ids in the table, from every page of it."""
    while (previous := page.get_by_role("button", name="Previous")).is_enabled():
        previous.dispatch_event("click")
    ids = (cells := page.locator(f"#designs {rows} td:first-child")).all_inner_texts()
    while (following := page.get_by_role("button", name="Next")).is_enabled():
        following.dispatch_event("click")
        ids += cells.all_inner_texts()
    return ids


def tab(page, name):
    page.get_by_role("tab", name=name).click()
    return page.get_by_role("tabpanel")


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=2)
    page.mouse.up()


def tick(page, plot, text, anchor):
    """Where a tick's label says that its value lies on the screen."""
    label, box = plot.locator(f"text[text-anchor={anchor}]").get_by_text(text, exact=True), plot.bounding_box()
    return box["x"] + float(label.get_attribute("x")), box["y"] + float(label.get_attribute("y")) - 4


def test_it_leads_with_the_knee_and_marks_the_unmodified_spec(opened, front):
    page = opened(front)
    assert front.knee.id in page.inner_text("#lead") or front.knee is front.baseline
    assert page.inner_text("#detail h2").startswith(front.knee.id)
    for kind, design in (("knee", front.knee), ("unmodified", front.baseline)):
        assert page.inner_text(f"#designs tr:has(.tag.{kind}) td") == design.id


def test_the_table_sorts_by_value_and_shows_what_is_asked(opened, front):
    page, price = opened(front), {each.id: each.metrics["price_usd"] for each in front.evaluated if each.feasible}
    assert len(price) < len(front.evaluated)
    for is_reversed in (False, True):
        page.locator("#designs th").get_by_text("price").click()
        assert [price[id] for id in listed(page)] == sorted(price.values(), reverse=is_reversed)
    page.select_option("#scope", "all")
    assert sorted(listed(page)) == sorted(each.id for each in front.evaluated)
    page.select_option("#scope", "front")
    assert set(listed(page)) == {each.id for group in front.groups for each in group.points} | {front.baseline.id}
    page.click("[data-group='0']")
    assert set(listed(page)) == {each.id for each in front.groups[0].points}


def test_brushes_filter_the_table_and_each_other(opened, front):
    page, feasible = opened(front), [each for each in front.evaluated if each.feasible]
    parallel, scatter = page.locator("#parallel svg"), page.locator("#scatters svg")

    def pictures():
        return page.evaluate("[...document.querySelectorAll('.plot canvas:first-child')].map(c => c.toDataURL())")

    before = pictures()
    (x, low), (_, high) = (tick(page, parallel, text, "end") for text in ("25 Gb/s", "100 Gb/s"))
    drag(page, (x + 5, low + 8), (x + 5, high - 8))
    slow = [each for each in feasible if each.design["network.fabric.bandwidth"] != "400 Gb/s"]
    assert set(listed(page)) == {each.id for each in slow}
    assert all(old != new for old, new in zip(before, pictures(), strict=True))

    before, box = pictures(), scatter.bounding_box()
    (_, low), (_, high) = (tick(page, scatter, text, "end") for text in ("1000", "2000"))
    drag(page, (box["x"] + 50, low), (box["x"] + box["width"] - 4, high))
    both = {each.id for each in slow if 1e6 < each.metrics["price_usd"] < 2e6}
    assert set(listed(page)) == both != set()
    assert all(old != new for old, new in zip(before, pictures(), strict=True))
    page.get_by_text("Clear all").click()
    assert len(listed(page)) == len(feasible)


def test_a_point_lies_where_the_axes_say_and_opens_on_a_click(opened, front):
    page = opened(front)
    page.get_by_label("across").select_option(label="devices")
    scatter, design = page.locator("#scatters svg"), max(front.points, key=lambda each: each.metrics["price_usd"])
    (_, one), (_, two) = (tick(page, scatter, text, "end") for text in ("1000", "2000"))
    millions = design.metrics["price_usd"] / 1e6
    share = log(millions, 2) if "log" in scatter.text_content() else millions - 1
    page.mouse.click(tick(page, scatter, "64", "middle")[0], one + share * (two - one))
    assert page.inner_text("#detail h2").startswith(design.id)

    panel = tab(page, "Breakdowns")
    for index, metric in enumerate(("step_time_s", "peak_memory_bytes", "price_usd")):
        name, part = max(design.parts[metric].items(), key=lambda item: item[1])
        first, _, share = panel.locator(".parts").nth(index).locator("span").all_inner_texts()[:3]
        assert (first, share) == (name.replace("_", " "), f"{part / design.metrics[metric]:.1%}")
    assert tab(page, "Plan").locator("dd").first.inner_text() == str(design.plan.dp)


def test_sensitivities_come_from_neighbours_and_name_the_missing(opened, sparse):
    page, missed = opened(sparse), 0
    order = {"devices": [16, 32, 64], "network.node.size": [4, 8], "technology.facility.pue": [1.2, 1.5]}
    order["network.fabric.bandwidth"] = ["25 Gb/s", "100 Gb/s", "400 Gb/s"]
    for id in page.locator("#designs td:first-child").all_inner_texts()[:5]:
        page.locator("#designs td").get_by_text(id).click()
        design, panel = next(each for each in sparse.evaluated if each.id == id), page.get_by_role("tabpanel")
        rows = dict(row.replace("\xa0", " ").split("\t", 1) for row in panel.locator("tbody tr").all_inner_texts())
        times = {}
        for path, values in order.items():
            for value in (v for v in values if abs(values.index(v) - values.index(design.design[path])) == 1):
                name = f"{'.'.join(path.split('.')[-2:])} → {value}"
                other = next((e for e in sparse.evaluated if e.design == design.design | {path: value}), None)
                if other is None:
                    assert name in panel.get_by_text("Not evaluated").inner_text()
                    missed += 1
                elif not other.feasible:
                    assert rows.pop(name) == "infeasible"
                else:
                    times[name] = 100 * (other.metrics["step_time_s"] / design.metrics["step_time_s"] - 1)
                    shown = rows.pop(name).split("%")[0].replace("\N{MINUS SIGN}", "-")
                    assert float(shown) == pytest.approx(times[name], rel=0.05, abs=0.06)
        assert not rows
        if times and min(times.values()) < -0.05:
            assert panel.locator("li").first.inner_text().endswith(min(times, key=times.get).replace("→", "to"))
    assert missed


def test_designs_within_the_error_are_marked(opened, front):
    page, sizes = opened(front), set()
    for errors in ((3, 3), (20, 3), (20, 20)):
        for index, error in enumerate(errors):
            page.locator("#errors input").nth(index).fill(str(error))
        close = {
            each.id
            for each in front.evaluated
            if each.feasible and each is not front.knee
            if all(
                min(pair := (each.metrics[metric], front.knee.metrics[metric])) > max(pair) * (1 - error / 100)
                for (metric, _), error in zip(front.objectives, errors, strict=True)
            )
        }
        assert set(listed(page, "tr:has(.tag.close)")) == close >= set(page.locator("#close .link").all_inner_texts())
        sizes.add(len(close))
    assert len(sizes) > 1
    page.locator("#errors input").first.fill("")
    assert "No error was measured" in page.inner_text("#close")


def saved(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Save").click()
    download.value.save_as(Path.cwd() / download.value.suggested_filename)
    return download.value.suggested_filename


def off_every_front(front):
    named = [front.baseline, *front.points, *(point for group in front.groups for point in group.points)]
    return next(each for each in front.evaluated if each.feasible and each not in named)


def test_a_copied_spec_or_command_gives_the_designs_metrics(opened, front, cli):
    page = opened(front)
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    tab(page, "Spec").get_by_role("button", name="Copy").click()
    page.get_by_text("Copied").wait_for()
    assert page.evaluate("navigator.clipboard.readText()") == Path(name := saved(page)).read_text()
    assert dse.train(name).metrics == pytest.approx(front.knee.metrics)

    beaten = off_every_front(front)
    page.evaluate("id => update({ selected: data.ids.indexOf(id) })", beaten.id)
    saved(page)
    _, *command = shlex.split(page.inner_text("pre").replace("\\\n", ""))
    assert f'"price_usd": {beaten.metrics["price_usd"]}' in cli(*command, "--json")[1]


def test_five_objectives_of_several_workloads(opened, several, cli):
    page = opened(several)
    assert page.locator("#scatters figure").count() == 4
    assert {"bert step time", "gemm time"} <= {
        title.partition(":")[0] for title in tab(page, "Breakdowns").locator("h3").all_inner_texts()
    }
    assert tab(page, "Plan").locator("h3").all_inner_texts() == ["bert"]

    beaten = off_every_front(several)
    page.locator("#designs td").get_by_text(beaten.id).click()
    _, *command = shlex.split(tab(page, "Spec").locator("pre").inner_text().replace("\\\n", ""))
    saved(page)
    assert f'"bert.step_time_s": {beaten.metrics["bert.step_time_s"]}' in cli(*command, "--json")[1]


def test_names_stay_text(opened, awkward):
    page, names = opened(awkward), [group.values["chip.name"] for group in awkward.groups]
    assert page.locator("h1").text_content().startswith(names[0])
    assert page.locator("[data-group] td:first-child").all_text_contents() == names
    assert set(names) <= set(page.locator("#designs td").all_text_contents())
    for name in ("Breakdowns", "Sensitivities", "Spec", "Metrics"):
        tab(page, name)
        assert page.locator("img, td b, dd b b").count() == 0
    assert page.locator("script").count() == 2


def test_a_laptop_shows_every_column_and_the_count_is_the_summarys(opened, several, explored):
    page = opened(several)
    page.set_viewport_size({"width": 1300, "height": 900})
    page.locator("#scope").select_option("all")
    assert page.locator("#designs").evaluate("table => table.offsetWidth <= table.parentElement.clientWidth")
    outside = opened(explored({"vary": {"devices": [8, 32]}, "minimize": ["step_time_s"]}))
    assert outside.locator("#count").inner_text() == "2 of 2 designs, and the unmodified spec"
