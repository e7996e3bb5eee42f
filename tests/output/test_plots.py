"""Each plot draws the result's own numbers."""

from xml.etree import ElementTree

import example_results as examples
import numpy as np
import pytest
from example_results import AWKWARD, MODEL, SCORES
from matplotlib.text import Text

import propersem as ps

pytestmark = pytest.mark.filterwarnings("ignore:Glyph")  # on a machine with no Japanese font


def words(figure):
    return " ".join(" ".join(text.get_text().split()) for text in figure.findobj(Text))


def standardised(fit):
    rows = fit.estimates()
    return rows.set_index(rows.lhs + " " + rows.op + " " + rows.rhs).std_all


def named_lines(axes):
    names = [text.get_text().rstrip("†") for text in axes.get_legend().texts]
    coloured = [line for line in axes.lines if line.get_color() not in ("#c4c4c4", "black")]
    return dict(zip(names, coloured, strict=True))


def test_the_diagram_marks_what_the_plain_fit_got_wrong():
    fit = examples.cured()
    figure = ps.plot.diagram(fit)
    marked = [text.get_text() for text in figure.axes[0].texts if "†" in text.get_text()]
    assert marked == [f"{standardised(fit)['x1 ~~ x1']:.2f}†".lstrip("0")]
    assert "† Improper in the plain fit." in words(figure)


def test_groups_stand_apart_or_are_chosen():
    fit = ps.cfa(MODEL, SCORES, group="school")
    first, second = ps.plot.diagram(fit).axes
    assert not first.bbox.overlaps(second.bbox)
    assert (first.texts[0].get_text(), second.texts[0].get_text()) == ("Pasteur", "Grant-White")
    assert words(ps.plot.diagram(fit, group=2)) == words(ps.plot.diagram(fit, group="Grant-White"))
    with pytest.raises(ps.SemError, match="1 Pasteur, 2 Grant-White"):
        ps.plot.diagram(fit, group=3)


def test_a_growth_model_shows_its_time_scores():
    fit = ps.growth("i =~ 1*x4 + 1*x5 + 1*x6\ns =~ 0*x4 + 1*x5 + 2*x6", SCORES)
    assert "2.00" in words(ps.plot.diagram(fit)).split()


@pytest.mark.parametrize("draw", ["diagram", "residuals"])
def test_a_figure_of_an_improper_fit_names_the_parameter(draw):
    assert "x1 ~~ x1 is negative" in words(getattr(ps.plot, draw)(examples.improper()))


def test_the_residuals_are_differences_of_correlations():
    fit, names = ps.cfa(MODEL, SCORES), [f"x{i}" for i in range(1, 10)]
    implied = fit.implied().loc[names, names].to_numpy()
    sd = np.sqrt(implied.diagonal())
    expected = SCORES[names].corr().to_numpy() - implied / np.outer(sd, sd)
    axes = ps.plot.residuals(fit).axes[0]
    rows, columns = (
        [names.index(tick.get_text()) for tick in ticks]
        for ticks in (axes.get_yticklabels(), axes.get_xticklabels())
    )
    drawn = axes.images[0].get_array()
    assert drawn.count() == 36
    assert np.abs(drawn - expected[np.ix_(rows, columns)]).max() < 1e-9


def test_the_curves_are_the_fits_at_those_strengths():
    fit = ps.cfa(MODEL, SCORES, penalty="pmle")
    lams, criteria = ps.plot.gbic(fit).axes[0].lines[0].get_data()
    assert lams[criteria.argmin()] == pytest.approx(fit.penalty.hyper["lam"])
    other = ps.cfa(MODEL, SCORES, penalty=ps.PMLE(lam=lams[-1]))
    assert criteria[-1] == pytest.approx(other.penalty.gbic)
    for axes in ps.plot.penalty_path(fit).axes:
        for name, line in named_lines(axes).items():
            assert line.get_ydata()[-1] == pytest.approx(standardised(other)[name])


def test_shrink_shows_its_weights_and_ends_at_its_estimates():
    fit = ps.cfa(MODEL, SCORES.head(50), penalty="shrink")
    heights = [bar.get_height() for bar in ps.plot.gbic(fit).axes[0].patches]
    assert heights == pytest.approx(list(fit.penalty.hyper.values()))
    for axes in ps.plot.penalty_path(fit).axes:
        for name, line in named_lines(axes).items():
            assert line.get_ydata()[-1] == pytest.approx(standardised(fit)[name])


@pytest.mark.slow
def test_the_lasso_shows_its_candidates_leaving_zero():
    fit = examples.lasso()
    (axes,) = ps.plot.penalty_path(fit).axes
    lines, lam = named_lines(axes), fit.penalty.hyper["lam"]
    nonzero = {
        name for name, line in lines.items() if line.get_ydata()[line.get_xdata() == lam].any()
    }
    assert nonzero == set(fit.penalty.selected) != set()
    assert ps.plot.gbic(fit).axes[0].get_ylabel() == "EBIC"


@pytest.mark.parametrize("example", [examples.cured, examples.lasso])
@pytest.mark.slow
def test_the_effect_pairs_plain_and_penalised_estimates(example):
    fit = example()
    axes = ps.plot.penalty_effect(fit).axes[0]
    names = [tick.get_text().rstrip("†") for tick in axes.get_yticklabels()]
    drawn = {line.get_label(): line.get_xdata() for line in axes.lines}
    assert drawn["Plain"] == pytest.approx(standardised(fit.plain).reindex(names, fill_value=0))
    assert drawn["Penalised"] == pytest.approx(standardised(fit)[names])


@pytest.mark.slow
def test_traces_are_the_chains():
    posterior = examples.gibbs()
    (axes,) = ps.plot.traces(posterior, parameters="x1~~x1").axes
    drawn = np.concatenate([line.get_ydata() for line in axes.lines])
    assert len(axes.lines) == 4 and (drawn == posterior.draws["x1 ~~ x1"]).all()


@pytest.mark.slow
def test_a_density_has_the_draws_mean_and_shades_their_interval():
    result = examples.bootstrap()
    figure = ps.plot.densities(result, parameters=["a"])
    grid, height = figure.axes[0].lines[0].get_data()
    assert np.average(grid, weights=height) == pytest.approx(result.draws["x4 ~ x1"].mean(), 0.02)
    shaded = figure.axes[0].collections[0].get_paths()[0].get_extents().intervalx
    assert shaded == pytest.approx(result.draws["x4 ~ x1"].quantile([0.05, 0.95]), abs=0.01)
    assert "90% interval" in words(figure)


@pytest.mark.slow
def test_a_study_has_a_line_for_each_penalty():
    result = examples.study()
    (axes,) = ps.plot.study(result, measures="proper").axes
    drawn = {bars.get_label(): list(bars[0].get_ydata()) for bars in axes.containers}
    assert drawn == result.summary().groupby("penalty")["proper"].agg(list).to_dict()


@pytest.mark.parametrize("draw", ["diagram", "residuals", "penalty_effect"])
@pytest.mark.slow
def test_names_stay_text(tmp_path, draw):
    getattr(ps.plot, draw)(examples.awkward(), tmp_path / "a.svg")
    texts = [e.text or "" for e in ElementTree.parse(tmp_path / "a.svg").iterfind(".//{*}text")]
    assert [name for name in AWKWARD if not any(name in text for text in texts)] == []


def test_a_notebook_can_show_a_figure():
    assert ps.plot.gbic(examples.cured())._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("draw", "example", "options", "message"),
    [
        ("gbic", examples.improper, {}, "needs a penalised fit"),
        ("traces", examples.cured, {}, "need a posterior"),
        ("diagram", examples.study, {}, "Study"),
        ("diagram", examples.cured, {"digits": -1}, "digits"),
        ("study", examples.study, {"measures": ["mes"]}, "Choose from"),
        ("densities", examples.bootstrap, {"parameters": "indirekt"}, "Did you mean 'indirect'"),
    ],
)
@pytest.mark.slow
def test_a_wrong_request_is_named(draw, example, options, message):
    with pytest.raises(ps.SemError, match=message):
        getattr(ps.plot, draw)(example(), **options)
