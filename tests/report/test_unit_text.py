import numpy as np

from glassgauge import explain_factors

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


def test_a_unit_lists_only_the_offsets_that_it_has_earned(tmp_path, open_report):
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
