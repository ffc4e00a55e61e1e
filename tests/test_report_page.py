"""The HTML report in a real browser, with clicks and keys."""

import json
import re

import pytest

from opsweep.report.html import render_report
from opsweep.results.loading import load_results
from support import OPSWEEP, ROOT, need, need_program, run_command

SHOWCASE = ROOT / "tests/backends/showcase.py"
FAULTY = f"{SHOWCASE}:Faulty"
COLUMN = "add/int16/2x3,2x1"
RANK_6 = "add/float32/2x2x2x2x2x2,2x1x2x1x1x2"
LARGE = "sub/float32/300x1001,1001"
FIVE_ULP = "mul/float64/2,scalar"
BUILD, CRASH = "div/float32/3,3", "max/int8/3,3"
FAILING = [COLUMN, RANK_6, LARGE, FIVE_ULP, BUILD, CRASH]
RULE = """
[[failure]]
backend = '{backend}'
op = "{op}"
verdict = "{verdict}"
witness = "{witness}"
reason = "<b id=planted>The top bits</b> are lost."
link = "https://example.org/bug?id=1"
"""


def run_with_rule(folder, rule, *options):
    (folder / "known.toml").write_text(RULE.format(**rule))
    run = run_command([*OPSWEEP, "run", "--known-failures=known.toml", *options], folder)
    assert run.status == 1, run.output
    return run


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    rule = {"backend": FAULTY, "op": "sub", "verdict": "wrong-value", "witness": LARGE}
    cases = [f"--case={case}" for case in (*FAILING, "sub/float32/8,8", "min/int8/3,3")]
    backends = [f"--backend={FAULTY}", "--backend=numpy"]
    return run_with_rule(tmp_path_factory.mktemp("faulty"), rule, *backends, *cases)


@pytest.fixture(scope="module")
def browser():
    need("playwright")
    from playwright.sync_api import sync_playwright

    program = need_program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page, or the report of some results. No page may raise, complain or fetch anything."""
    contexts, complaints = [], []

    def open_page(source, fragment="", **options):
        if isinstance(source, dict):
            (tmp_path / "index.html").write_text(render_report(source), encoding="utf-8")
            source = tmp_path / "index.html"
        contexts.append(browser.new_context(viewport={"width": 1280, "height": 720}, offline=True, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", complaints.append)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("request", lambda request: request.url.startswith("file:") or complaints.append(request.url))
        page.goto(f"{source.as_uri()}#{fragment}")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not complaints


def listed(page):
    return page.locator(".failure summary code").all_inner_texts()


def texts(parent, selector):
    return parent.locator(selector).all_text_contents()


def opened(visit, run, case):
    return visit(run.folder / "index.html", f"q={case}&at=failures").locator(".failure[open]")


def test_the_first_screen_has_the_outcome_the_devices_and_the_findings(visit, faulty):
    page = visit(faulty.folder / "index.html")
    assert "Failed" in page.inner_text("h1")
    assert page.inner_text(".headline").startswith("5 new failures among 15 cases judged")
    own, numpy = page.locator("#backends tbody tr").all_inner_texts()
    assert all(text in own for text in ("Example device, version 1.2.3", "it says so", "ran on example:0"))
    assert "unproven" in numpy
    assert "unproven" not in own
    assert page.locator("#findings nav a").count() == len(faulty.results["findings"])
    for selector in ("h1", "#backends", "#findings nav a", "#finding-1 h3"):
        box = page.locator(selector).first.bounding_box()
        assert box["y"] + box["height"] < 720


def test_problems_notices_and_absent_backends_come_before_the_findings(visit, faulty):
    extra = {"problems": ["cuda cannot start"], "notices": ["Only NumPy"], "absent": {"cupy": "no GPU"}}
    page = visit(faulty.results | extra)
    assert texts(page, "header .banner span") == ["cuda cannot start", "Only NumPy"]
    assert "Not run: no GPU" in page.inner_text("#backends")


def test_the_matrix_keeps_counts_apart_and_leads_to_the_failures(visit, faulty):
    page = visit(faulty.folder / "index.html")
    rows = {row.split()[0]: " ".join(row.split()[1:]) for row in texts(page, "#matrix tbody tr")}
    assert next(iter(rows)) == "binary"
    assert rows["add"] == "✗ 2 failed 2 pass"
    assert rows["sub"] == "1 known 1 pass 2 pass"
    assert rows["min"] == "1 unsupported 1 pass"
    page.click("#matrix >> text=2 failed")
    assert listed(page) == [COLUMN, RANK_6]


def test_a_rule_shows_its_reason_link_and_the_passes_that_it_covers(visit, faulty):
    page = visit(faulty.folder / "index.html")
    assert "<b id=planted>The top bits</b> are lost." in page.inner_text("#rules")
    assert page.get_attribute("#rules a", "href") == "https://example.org/bug?id=1"
    assert texts(page, "#rules td.count") == ["1", "1"]


def test_search_and_filters_survive_a_reload(visit, faulty):
    page = visit(faulty.folder / "index.html")
    assert sorted(listed(page)) == sorted(FAILING)
    page.fill("[name=q]", "FLOAT32")
    assert sorted(listed(page)) == [RANK_6, BUILD, LARGE]
    page.select_option("[name=verdict]", "wrong-value")
    page.select_option("[name=status]", "new")
    page.click("#findings nav a >> nth=1")
    page.click("header nav >> text=Operators")
    page.reload()
    assert listed(page) == [RANK_6]
    assert page.input_value("[name=q]") == "FLOAT32"
    assert page.is_visible("#finding-2")
    page.click("text=Clear")
    assert len(listed(page)) == len(FAILING)
    assert "verdict" not in page.url


def test_a_finding_leads_to_its_failures_and_back(visit, faulty):
    number = next(n for n, each in enumerate(faulty.results["findings"], 1) if each["verdict"] == "crash")
    page = visit(faulty.folder / "index.html", f"finding-{number}")
    assert "assertion failed: rank < 3" in page.inner_text("article:visible")
    page.click("article:visible >> text=List 1 failing case")
    assert listed(page) == [CRASH]
    page.click("#findings nav a >> nth=0")
    page.click(f".failure >> text=Finding {number}")
    assert page.is_visible(f"#finding-{number}")
    page.go_back()
    page.wait_for_selector("#finding-1")


def test_a_build_log_keeps_its_lines(visit, faulty):
    assert "build:\ndiv.cl:3:9: error" in opened(visit, faulty, BUILD).locator(".log").inner_text()


def test_choosing_an_output_element_lights_up_what_it_should_read(visit, faulty):
    failure = opened(visit, faulty, COLUMN)
    a, b = ([int(text) for text in texts(grid, "td")] for grid in failure.locator(".input").all())
    assert texts(failure, ".expected td") == [str(a[n] + b[n // 3]) for n in range(6)]
    assert texts(failure, ".actual td") == [str(a[n] + b[n % 2]) for n in range(6)]
    assert texts(failure, ".actual .wrong") == [str(a[1] + b[1]), str(a[4] + b[0])]
    failure.locator(".expected td").nth(5).click()
    assert texts(failure, ".read") == [str(a[5]), str(b[1])]
    line = failure.locator(".readout").inner_text()
    assert line.startswith(f"output[1,2] should read a[1,2] = {a[5]}, b[1,0] = {b[1]}")
    assert line.endswith("accepted")


def test_rank_6_grids_line_up_and_work_by_keyboard(visit, faulty):
    failure = opened(visit, faulty, RANK_6)
    keyboard = failure.page.keyboard
    failure.locator("summary").focus()
    for _ in range(6):
        keyboard.press("Tab")
        if failure.locator(".actual td:focus").count():
            break
    for key in ["ArrowDown"] * 20 + ["ArrowRight"]:
        keyboard.press(key)
    line = failure.locator(".readout").inner_text()
    assert re.match(r"output\[1,0,1,0,1,1] should read a\[1,0,1,0,1,1] = \S+ b\[1,0,1,0,0,1]", line)
    assert len({round(cell.bounding_box()["y"]) for cell in failure.locator(".chosen").all()}) == 1
    keyboard.press("Enter")
    assert failure.locator(".actual .wrong.chosen:focus").count() == 1


def test_the_element_view_shows_a_graph(visit, sweep):
    case = "graph/float32/2x2,2/t0=transpose:x0/y=sub:t0,x1/values1=1,0/constants=1"
    run = sweep(f"--backend={ROOT / 'tests/backends/rewriting.py'}:DropsTransposes", f"--case={case}")
    view = visit(run.folder / "index.html").locator("#finding-1 .elements")
    lines = view.locator("pre.graph").inner_text().splitlines()
    assert [" ".join(line.split()) for line in lines if line.startswith(("t0", "y"))] == [
        "t0 = transpose(x0) # float32 2x2",
        "y = sub(t0, x1) # float32 2x2, judged",
    ]
    assert "output[0,1] should read x0[1,0] = " in view.locator(".readout").inner_text()


def test_the_error_is_in_ulp(visit, faulty):
    failure = opened(visit, faulty, FIVE_ULP)
    is_negative = texts(failure, ".expected td")[1].startswith("-")
    assert texts(failure, ".error td") == ["0", "-5" if is_negative else "+5"]
    assert "5 ULP" in failure.locator(".readout").inner_text()


def test_a_large_output_gets_a_heat_map_and_a_window(visit, faulty):
    failure = opened(visit, faulty, LARGE)
    titles = failure.locator(".heat .hot").evaluate_all("tiles => tiles.map(tile => tile.title)")
    assert titles == [
        f"rows {n} to {n + 9}, columns 990 to 1,000: up to 1/8 wrong" for n in range(0, 300, 10)
    ]
    assert failure.locator(".readout").inner_text().startswith("output[0,1000] should read a[0,1000]")


def test_the_shape_map_marks_what_fails_without_colour(visit, sweep):
    run = sweep(f"--backend={FAULTY}", "--op=add", "--dtype=int16", "--family=broadcast")
    page = visit(run.folder / "index.html")
    cells = page.locator("#finding-1 .shape-map tbody td").evaluate_all(
        "cells => cells.map(cell => [cell.title, cell.textContent])"
    )
    signs = {"add/int16/" + title.split(":")[0].replace(" with ", ","): sign for title, sign in cells}
    assert {"✗", "·"} <= set(signs.values())
    assert {case for case, sign in signs.items() if sign in ("✗", "○")} == signs.keys() & run.verdicts.keys()


def test_the_command_and_the_reproducer_can_be_copied(visit, faulty):
    page = visit(faulty.folder / "index.html", permissions=["clipboard-read", "clipboard-write"])
    finding = faulty.results["findings"][0]
    for what, text in (("command", finding["smallest"]["command"]), ("reproducer", finding["script"])):
        button = f"#finding-1 [aria-label='Copy the {what}']"
        page.click(button)
        page.wait_for_selector(f"{button}:text('Copied')")
        assert page.evaluate("navigator.clipboard.readText()") == text


CONTRASTS = """() => {
  const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map((byte) => byte / 255)
    .map((c) => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
    .reduce((sum, c, n) => sum + c * [0.2126, 0.7152, 0.0722][n], 0.05);
  const behind = (node) => {
    const colour = getComputedStyle(node).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(node.parentElement) : colour;
  };
  const ratios = [...document.body.querySelectorAll(":not(script)")].filter((node) => node.textContent.trim())
    .map((node) => light(getComputedStyle(node).color) / light(behind(node)));
  return [light(behind(document.body)), Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio)))];
}"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_enough_contrast(visit, faulty, scheme):
    page = visit(faulty.folder / "index.html", f"q={COLUMN}", color_scheme=scheme)
    background, lowest_contrast = page.evaluate(CONTRASTS)
    assert (background < 0.5) == (scheme == "dark")
    assert lowest_contrast >= 4.5


def test_text_from_a_backend_stays_text(visit, tmp_path):
    marked = f"{SHOWCASE}:Marked"
    rule = {"backend": marked, "op": "div", "verdict": "error", "witness": BUILD}
    cases = [f"--case={case}" for case in (COLUMN, BUILD, "min/int8/3,3")]
    run = run_with_rule(tmp_path, rule, f"--backend={marked}", *cases)
    run_command([*OPSWEEP, "run", "--backend=numpy", "--report-dir=old", *cases], tmp_path)
    assert run_command([*OPSWEEP, "diff", "old", "reports"], tmp_path).status == 1
    report, diff = (visit(run.folder / name) for name in ("index.html", "diff.html"))
    for summary in report.locator(".failure summary").all():
        summary.click()
    report.wait_for_selector(".failure >> nth=1 >> .log")
    for page, selector in (
        (report, "#failure-list"),
        (report, "#findings"),
        (report, "#notes"),
        (diff, "main"),
    ):
        assert "</script><img src=x" in page.inner_text(selector)
        assert page.locator("img, #planted").count() == 0
    links = report.locator("a:not([href^='#'])").evaluate_all("links => links.map(link => link.href)")
    assert set(links) == {"https://example.org/spec?a=1&b=2", "https://example.org/bug?id=1"}


def test_a_run_without_findings_still_shows_its_failures(visit, faulty):
    failures = [{key: value for key, value in each.items() if key != "finding"} for each in faulty.failures]
    page = visit(faulty.results | {"findings": [], "failures": failures})
    assert sorted(listed(page)) == sorted(FAILING)
    assert page.locator(".failure[open] .actual .wrong").count() == 1


def test_a_clean_run_says_that_it_passed(visit, sweep):
    page = visit(sweep("--backend=numpy", f"--case={COLUMN}").folder / "index.html")
    assert "Passed" in page.inner_text("h1")
    assert page.locator("#findings, #failures, .banner:visible").count() == 0


def test_with_100_000_failures_the_page_is_small_and_the_last_can_be_found(visit, faulty, tmp_path):
    model = next(failure for failure in faulty.failures if failure["case"] == RANK_6)
    failures = [model | {"case": f"add/float32/{n}x3x1x3,3x1x3"} for n in range(100_000)]
    page = visit(faulty.results | {"failures": failures})
    assert (tmp_path / "index.html").stat().st_size < 5_000_000
    assert "names all 100,000 failures, with messages for" in page.inner_text("#failures .left-out")
    page.click("#more")
    assert len(listed(page)) == 220
    page.fill("[name=q]", failures[-1]["case"])
    assert page.inner_text(".failure[open] .copyable pre").endswith(f" --case={failures[-1]['case']}")


def test_what_does_not_fit_is_left_out_and_said_to_be(visit, faulty, tmp_path):
    # The worst text for the budget: each character takes several bytes once it is escaped.
    long_text = "<é" * 4000
    failure = faulty.failures[0] | {"message": long_text}
    failures = [failure | {"case": f"add/float32/{n}x{'3x' * 30}3,1"} for n in range(100_000)]
    finding = faulty.results["findings"][0] | {"script": long_text, "trigger": long_text}
    page = visit(faulty.results | {"failures": failures, "findings": [finding] * 2000})
    assert (tmp_path / "index.html").stat().st_size < 5_000_000
    assert re.search(r"names [\d,]+ of the 100,000 failures", page.inner_text("#failures .left-out"))
    assert "of 2,000 findings" in page.inner_text("#findings > .left-out")
    page.click("#findings nav a >> nth=-1")
    assert "leaves out this finding's elements" in page.inner_text("article:visible")


def test_the_sample_of_format_1_still_opens(visit):
    sample = ROOT / "tests/samples/results-format-1.json"
    page = visit(load_results(sample))
    [finding] = json.loads(sample.read_text())["findings"]
    assert page.text_content("#finding-1 h3") == finding["trigger"]
    assert texts(page, "#finding-1 .actual td") == finding["smallest"]["detail"]["actual"]
    assert page.is_visible("#finding-1 .shape-map")


def test_choosing_a_sum_lights_up_all_that_it_should_read(visit, sweep):
    short, long = "reduce_sum/int32/3x2x4/axes=0,2/keepdims=0", "reduce_sum/int32/2x5000/axes=1"
    run = sweep(f"--backend={ROOT}/tests/backends/four_kinds.py:Faulty", f"--case={short}", f"--case={long}")
    failure = opened(visit, run, short)
    x = texts(failure, ".input td")
    failure.locator(".expected td").nth(1).click()
    read = [x[8 * outer + 4 + inner] for outer in range(3) for inner in range(4)]
    assert texts(failure, ".read") == read
    assert texts(failure, ".expected td")[1] == str(sum(map(int, read)))
    line = failure.locator(".readout").inner_text()
    assert line.startswith(
        f"output[1] should read 12 elements, from x[0,1,0] = {read[0]} to x[2,1,3] = {read[-1]}:"
    )
    line = opened(visit, run, long).locator(".readout").inner_text()
    assert re.match(
        r"output\[0,0] should read 5,000 elements, .* to x\[0,4999] .*first and last 256 are lit", line
    )


def is_on_screen(page, locator):
    box, size = locator.bounding_box(), page.viewport_size
    return 0 <= box["x"] <= size["width"] - box["width"] and 0 <= box["y"] <= size["height"] - box["height"]


def test_every_id_that_the_page_shows_can_be_found_and_an_exact_one_wins(visit, faulty):
    page = visit(faulty.folder / "index.html", "verdict=crash")
    shown = {
        each for each in texts(page, "code") if each.count("/") > 1 and not each.endswith((".py", ".md"))
    }
    shown |= {each["smallest"]["case"] for each in faulty.results["findings"]}
    shown |= {each["nearest_pass"] for each in faulty.results["findings"]} - {None}
    assert shown - set(FAILING)
    for case in shown:
        page.fill("[name=q]", case)
        assert case in texts(page, "#mentions code") + listed(page)[:1]
        assert texts(page, ".failure[open] > summary code") == [case] * (case in FAILING)
        assert "Passing cases are not listed" not in page.inner_text("#matches")


def test_back_returns_to_where_the_reader_was(visit, faulty):
    page = visit(faulty.folder / "index.html")
    page.click("#findings nav a >> nth=1")
    page.click(f".failure > summary >> text={BUILD}")
    cell = page.locator("#matrix >> text=2 failed")
    cell.focus()
    cell.scroll_into_view_if_needed()
    before = page.evaluate("scrollY")
    page.keyboard.press("Enter")
    assert listed(page) == [COLUMN, RANK_6]
    page.go_back()
    page.wait_for_function("document.querySelectorAll('.failure').length > 2")
    assert (page.evaluate("scrollY"), page.is_visible("#finding-2")) == (before, True)
    assert texts(page, ".failure[open] > summary code") == [BUILD]
    assert cell.evaluate("node => node === document.activeElement")


def test_an_open_row_is_part_of_the_address(visit, faulty):
    page = visit(faulty.folder / "index.html", "at=failures")
    page.click(f".failure > summary >> text={LARGE}")
    other = visit(faulty.folder / "index.html", page.url.partition("#")[2])
    assert texts(other, ".failure[open] > summary code") == [LARGE]
    assert is_on_screen(other, other.locator(".failure[open] > summary"))
    assert "The top bits</b> are lost." in other.inner_text(".failure[open] .reason")


def test_a_link_scrolls_the_list_to_its_finding_or_says_that_there_is_none(visit, faulty):
    many = faulty.results | {"findings": faulty.results["findings"] * 6}
    page = visit(many, "finding-29")
    assert is_on_screen(page, page.locator("#findings nav [aria-current]"))
    assert page.inner_text("#findings nav [aria-current] b") == "29"
    assert visit(many, "finding-99").inner_text("#no-finding") == "This report has no finding 99."
    assert visit(many, "backend=tpu&at=failures").inner_text("#mentions") == "This report has no backend tpu."


def test_a_phone_shows_the_counts_of_failures_and_keeps_the_names_of_the_matrix(visit, faulty):
    [backend, _] = faulty.results["backends"].values()
    page = visit(faulty.results | {"backends": faulty.results["backends"] | dict.fromkeys("abcd", backend)})
    page.set_viewport_size({"width": 390, "height": 240})
    for count in (page.locator("#backends .failed a").first, page.locator("#matrix a.failed").first):
        count.evaluate("node => scrollBy(0, node.getBoundingClientRect().top - 100)")
        assert is_on_screen(page, count)
    page.locator("#matrix .scrolls").evaluate("node => { node.scrollIntoView(); node.scrollTo(9999, 9999) }")
    assert page.locator("#matrix .scrolls").evaluate("node => node.scrollLeft > 0 && node.scrollTop > 0")
    assert is_on_screen(page, page.locator("#matrix thead th").last)
    assert is_on_screen(page, page.locator("#matrix tbody th[scope]").last)


def test_keys_that_belong_to_the_browser_and_to_the_list_of_findings(visit, faulty):
    number = next(n for n, each in enumerate(faulty.results["findings"], 1) if each["ops"] == ["add"])
    page = visit(faulty.folder / "index.html")
    page.focus(f"#findings nav a >> nth={number - 1}")
    page.keyboard.press("Enter")
    page.keyboard.press("Shift+Tab")
    assert page.evaluate("document.activeElement.dataset.finding") == str(number)
    page.click("article:visible .grid.actual td >> nth=1")
    page.evaluate("addEventListener('keydown', (event) => { window.swallowed = event.defaultPrevented })")
    for with_alt in (True, False):
        chosen = page.locator("article:visible .grid.actual td.chosen")
        chosen.dispatch_event("keydown", {"key": "ArrowLeft", "altKey": with_alt})
        assert page.evaluate("swallowed") is not with_alt


def test_enter_visits_the_wrong_elements_outside_the_grids_too(visit, sweep):
    case = "sub/float32/30x17,17"
    row = opened(visit, sweep(f"--backend={FAULTY}", f"--case={case}"), case)
    row.locator(".grid.actual td.chosen").focus()
    visited = []
    for _ in range(31):
        visited.append(row.page.evaluate("document.activeElement.closest('tr').firstChild.textContent"))
        row.page.keyboard.press("Enter")
    assert [int(text[1:].split(",")[0]) for text in visited] == [*range(30), 0]


def test_counts_lead_to_their_reasons(visit, faulty):
    page = visit(faulty.folder / "index.html")
    for link in ("#matrix >> text=1 unsupported", "#backends .unsupported a"):
        page.click(link)
        assert is_on_screen(page, page.locator("#notes >> text=no min here"))
    assert "does not say which device ran" in page.inner_text("#backends")


def test_the_headline_names_a_backend_that_did_not_start(visit, sweep):
    run = sweep("--backend=numpy", "--backend=array-api", "--case=add/int8/1,1")
    assert visit(run.folder / "index.html").inner_text(".headline").startswith("array-api did not start.")


def test_the_diff_page_leads_to_the_findings_of_the_new_run(visit, sweep, opsweep, tmp_path):
    release = f"--backend={ROOT}/tests/backends/showcase.py:Release"
    cases = [f"--case={op}/int16/{shape},3" for op in ("add", "sub", "min", "max") for shape in ("3", "2x3")]
    old, new = sweep(f"{release},wrong=max", *cases), sweep(f"{release},raises=add+sub,lacks=min", *cases)
    assert opsweep("diff", old.folder, new.folder).status == 1
    page = visit(tmp_path / "reports/diff.html")
    assert page.inner_text(".headline").startswith("6 cases regressed, 2 fixed")
    [bundle] = page.locator("#section-1 .failure").all()
    assert bundle.inner_text().startswith("✗ regression add, sub on ")
    assert "dropped in this release" in page.inner_text("#section-2 .reason")
    script = bundle.locator("text=Its reproducer").get_attribute("href")
    assert (tmp_path / "reports" / script).resolve() == new.folder / new.results["findings"][0]["reproducer"]
    bundle.locator("text=In the new report").click()
    assert "no kernel" in page.inner_text("#finding-1")
