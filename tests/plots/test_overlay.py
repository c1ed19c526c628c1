import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

import glassgauge
from glassgauge import plots
from glassgauge.plots import style


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    paths = [tmp_path_factory.mktemp("models") / name for name in ("slow.safetensors", "_$fast")]
    for path, gain in zip(paths, (0.9, 0.1), strict=True):
        glassgauge.save_model(glassgauge.models.Rnn([[gain]], [1]), path)
    return [glassgauge.explain(path, influence=False) for path in paths]


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_two_results_get_their_own_colours_and_labels_and_both_fit(results):
    ax = plots.plot_capacity(results[1], plots.plot_capacity(results[0]))
    assert legend_of(ax) == ["slow.safetensors", r" _\$fast"]
    assert [to_hex(line.get_color()).upper() for line in ax.lines] == [style.BLUE, style.ORANGE]
    assert ax.get_ylim()[1] > 0.99
    assert ax.get_xlim()[1] > 25


def test_a_first_result_goes_on_the_users_own_axes(results):
    ax = Figure().subplots()
    assert plots.plot_capacity(results[0], ax) is ax
    assert ax.get_ylim() == plots.plot_capacity(results[0]).get_ylim()


def test_labels_can_be_given_and_one_result_has_none(results):
    ax = plots.plot_eigenvalues(results[0])
    assert ax.get_legend() is None
    assert "0.9" in ax.get_title()
    plots.plot_eigenvalues(results[1], ax, label="after")
    assert legend_of(ax) == ["slow.safetensors", "after"]
    assert not ax.get_title()
    ax.clear()
    assert plots.plot_eigenvalues(results[1], ax).get_legend() is None
