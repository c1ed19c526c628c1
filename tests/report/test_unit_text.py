from dataclasses import replace

import numpy as np

from glassgauge import explain_factors
from language_support import TEXT, text_ids, tiny_tokenizer

HTML = '</div></script><img src=x onerror="alert(1)"><script>alert(2)</script>&amp; $x^{$ '


def test_the_reader_picks_a_unit_and_the_users_html_stays_text(tmp_path, open_report):
    ids = np.frombuffer((HTML * 6).encode(), np.uint8)
    units = np.stack([ids == ord("<"), np.zeros(len(ids)), np.roll(ids, 1) == ord("<")], axis=1)
    explain_factors(activations=units, data=ids.tobytes(), offsets="0-1", order=1, out=tmp_path)
    page = open_report(tmp_path / "report.html")
    text = page.locator("[data-role=text]")
    assert text.text_content() == HTML * 6
    assert page.locator("[data-widget] img, [data-widget] script").count() == 0
    assert page.locator("option").count() == 2

    def where(condition):
        script = f"all => all.flatMap((span, at) => span.style.{condition} ? [at] : [])"
        return text.locator("span").evaluate_all(script)

    for unit in (0, 2):
        page.select_option("select", str(unit))
        assert where("background.includes('230')") == np.flatnonzero(units[:, unit]).tolist()
        assert page.locator("[data-widget] td code").first.text_content() == "<"
    text.locator("span").nth(5).hover()
    assert where("outline") == [4]


def test_a_unit_lists_only_the_offsets_that_it_has_earned(tmp_path, unrendered, open_report):
    rng = np.random.default_rng(0)
    ids = rng.integers(0, 4, 600)
    units = np.stack([np.roll(ids, 2), rng.standard_normal(600)], axis=1)
    explain_factors(activations=units, data=ids, offsets="0-3", out=tmp_path)
    page = open_report(tmp_path / "report.html")
    one, noise = page.locator("option").all_text_contents()
    assert one.endswith(", offset 2, one token")
    assert "offset" not in noise
    assert page.locator("[data-widget] th").all_text_contents()[:2] == ["offset 2", "mean value"]
    page.select_option("select", "1")
    assert page.locator("[data-widget] th").count() == 0


def test_tokens_that_are_html_stay_text_in_the_table(tmp_path, open_report):
    ids = np.random.default_rng(0).integers(0, 2, 200)
    vocab = [HTML, "<b>"]
    explain_factors(activations=ids, data=ids, vocab=vocab, offsets=0, order=1, out=tmp_path)
    page = open_report(tmp_path / "report.html")
    shown = page.locator("[data-widget] td code").all_text_contents()
    assert sorted(shown) == sorted(token.replace(" ", "␣") for token in vocab)


def test_the_strongest_contexts_come_from_the_whole_text_as_text(tmp_path, unrendered, open_report):
    rng = np.random.default_rng(0)
    filler = rng.choice(list(b"abc "), 3_000).astype(np.uint8).tobytes()
    text = filler + b"\n<img src=x onerror=alert(1)>!after\n" + filler
    unit, peak = rng.random(len(text)), text.index(b"!")
    unit[[peak, peak - 1, 5_000]] = 9, 8, -7
    result = explain_factors(
        activations=unit, data=text, separator="\n", offsets="0-1", order=1, out=tmp_path
    )
    highest, lowest = result.arrays["context_values"].values[0]
    assert (highest[0], lowest[0]) == (9, -7)
    assert 0.99 < highest[1] < 1, "The token before the peak is the same context."
    rows = open_report(tmp_path / "report.html").locator("[data-role=contexts] > div")
    assert rows.first.text_content() == "9<img src=x onerror=alert(1)>!after"
    assert rows.first.locator("mark").text_content() == "!"
    assert rows.nth(5).text_content() == "-7" + text[4_960:5_009].decode()


def test_a_result_without_contexts_still_draws(tmp_path, unrendered, open_report):
    ids = np.random.default_rng(0).integers(0, 2, 200)
    result = explain_factors(activations=ids, data=ids, offsets=0, order=1)
    arrays = {name: array for name, array in result.arrays.items() if "context" not in name}
    replace(result, arrays=arrays).save(tmp_path)
    page = open_report(tmp_path / "report.html")
    assert page.locator("[data-role=text] span").count() == 200
    assert page.locator("[data-role=contexts]").text_content() == ""


def test_a_character_of_several_tokens_is_marked_whole(tmp_path, unrendered, open_report):
    text = TEXT[:600] + " say 日本 now".encode() + TEXT[:100]
    unit = np.zeros(len(text_ids(text=text)))
    unit[len(text_ids(text=TEXT[:600] + b" say "))] = 1  # The first of the three bytes of 日.
    options = {"tokenizer": tiny_tokenizer(), "offsets": 0, "order": 1}
    explain_factors(activations=unit, data=text, **options, out=tmp_path)
    page = open_report(tmp_path / "report.html")
    assert page.locator("[data-role=text]").text_content().replace("↵", "") == text.decode()
    assert page.locator("mark").first.text_content() == "日"
