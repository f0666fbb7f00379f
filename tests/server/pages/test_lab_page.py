"""The lab, in a browser, against a real server."""

from urllib.parse import urlencode

from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

HOSTILE = "</script><script>alert(1)</script><!--<img/src=x/onerror=alert(2)>"
FIELDS = "documents query k block_size k1 b analyzer stopwords ids previous keyword vector alpha step".split()


def settled(page):
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")
    return page


def on_show(page):
    """All that the page says of its run."""
    return [settled(page).locator(f"#{part}").inner_text() for part in ("run", "packing", "ranked", "relative")]


def totals(page):
    rows = settled(page).locator("#totals tbody tr").all_inner_texts()
    return [[int(cell.rstrip("%")) for cell in row.split()[-4:]] for row in rows]


def test_the_first_view_teaches_the_saving(server, visit):
    with visit(f"{server.url}/lab") as page:
        exhaustive, wand, blockmax, maxscore = totals(page)
        assert exhaustive[0] > 3 * wand[0] and wand[0] > blockmax[0] and exhaustive[0] > 3 * maxscore[0]
        assert exhaustive[3] == 0 and wand[3] == round(100 - 100 * wand[0] / exhaustive[0])
        expect(page.locator("#query-tokens s")).to_have_text("with")
        assert page.locator("#packing h3 .number").all_inner_texts() == ["256 bits", "256 bits", "76 bits", "104 bits"]
        assert page.locator("#ranked b").all_inner_texts() == list("21043")
        assert page.locator("#relative .number").all_inner_texts() == ["0.995", "0.752", "0.725", "0.510", "0.000"]
        page.get_by_label("Alpha").press("End")
        expect(page.locator("#relative b")).to_have_text(list("24013"))


def test_stepping_and_playing_by_keyboard(server, visit):
    with visit(f"{server.url}/lab") as page:
        end = totals(page)
        expect(page.locator("#wand .posting.scored")).to_have_count(0)
        page.get_by_role("button", name="Step").press("Enter")
        expect(page.locator("#exhaustive .say")).to_contain_text("Document 0 has “green” and “tea”")
        page.get_by_role("button", name="Play").press("Space")
        expect(page.locator("#position")).to_contain_text("Step 3 of")
        page.get_by_role("slider", name="Step").press("End")
        expect(page.get_by_role("button", name="Play")).to_be_visible()
        for name, (_, postings, blocks, _) in zip(
            ("exhaustive", "wand", "blockmax-wand", "maxscore"), end, strict=True
        ):
            expect(page.locator(f"#{name} .posting.scored")).to_have_count(postings)
            expect(page.locator(f"#{name} .posting.skipped")).to_have_count(end[0][1] - postings)
            expect(page.locator(f"#{name} .span.decoded")).to_have_count(blocks)
        page.locator("#lists .block").nth(1).press("Enter")
        expect(page.get_by_label("Ids, rising")).to_have_value("6, 8, 13, 15")
        expect(page.locator("#form-plait")).to_contain_text("last id 15")


def test_each_preset_shows_what_its_name_says(server, visit):
    with visit(f"{server.url}/lab", viewport={"width": 390, "height": 800}) as page:
        saved = []
        for index in range(1, settled(page).locator("#preset option").count()):
            page.locator("#preset").select_option(index=index)
            saved.append([row[3] for row in totals(page)])
            expect(page.locator("#totals caption")).to_contain_text("All four give the same")
            assert page.evaluate("document.documentElement.scrollWidth") == 390
        _, outlier, _, _, equal = saved
        assert outlier[2] > outlier[1] + 20 and equal == [0, 0, 0, 0]


def test_a_link_and_a_saved_file_replay_in_a_fresh_browser(server, visit, tmp_path):
    with visit(f"{server.url}/lab", permissions=["clipboard-read", "clipboard-write"]) as page:
        settled(page).get_by_label("Documents, one").fill(f"茶 {HOSTILE} a&b=c#d\n{HOSTILE}\n茶 茶\nnothing")
        page.get_by_role("textbox", name="Query").fill(f"{HOSTILE} 茶")
        page.get_by_label("Tokenization").select_option("whitespace")
        page.get_by_label("Keyword scores").fill(f"{HOSTILE}: 3\nb: 1")
        settled(page).get_by_role("button", name="Step").click()
        expect(page.locator("#lists h3").first).to_have_text(HOSTILE)
        page.get_by_role("button", name="Copy link").click()
        expect(page.locator("#shared")).to_contain_text("Copied")
        link, original = page.evaluate("navigator.clipboard.readText()"), on_show(page)
        with page.expect_download() as download:
            page.get_by_role("button", name="Save as HTML").click()
        download.value.save_as(saved := tmp_path / download.value.suggested_filename)
        page.get_by_role("button", name="End").click()
        page.get_by_label("Alpha").press("Home")
        page.locator("#lists .block").first.click()
        finished = on_show(page)
    with visit(link) as page:
        assert on_show(page) == original
    with visit(saved.as_uri(), offline=True) as page:
        assert on_show(page) == original != finished
        page.get_by_role("button", name="End").click()
        page.get_by_label("Alpha").press("Home")
        page.locator("#lists .block").first.click()
        assert on_show(page) == finished
        assert page.locator("body script, body img").count() == 0


def test_input_past_the_limit_is_named(server, visit):
    with visit(f"{server.url}/lab") as page:
        settled(page).get_by_label("Documents, one").fill("tea\n" * 201)
        expect(page.locator("#run-error")).to_have_text("the lab takes 1 to 200 documents, not 201")
        page.get_by_label("Documents, one").fill("tea\n" * 200)
        expect(page.locator("#tokens li")).to_have_count(200)
        expect(page.locator("#run-error")).to_be_hidden()


def test_any_link_gives_a_run_or_a_message(server, visit):
    numbers = st.sampled_from(
        ["", "0", "-1", "1.5", "2", "1e999", "1e30", "NaN", "0x10", "3, 2", "a: 1e308\nb: -1e308"]
    )
    texts = st.text(st.sampled_from("tea green\n:,1%\0\u202e茶"), max_size=30) | st.sampled_from(
        ["__proto__", "standard"]
    )

    with visit(f"{server.url}/lab") as page:

        @settings(max_examples=60)
        @given(
            st.dictionaries(st.sampled_from([*FIELDS, "constructor"]), numbers | texts, max_size=3), st.text(max_size=4)
        )
        def follow(fields, tail):
            script = "link => new Promise(done => { onhashchange = done; location.hash = link + '&' + Math.random() })"
            settled(page).evaluate(script, urlencode(fields) + tail)
            errors = "".join(settled(page).locator(".error").all_inner_texts())
            assert not any(sign in errors for sign in ("internal", "undefined", "null", "not a function")), errors
            assert errors or "NaN" not in page.locator("#boards").inner_text()

        follow()
