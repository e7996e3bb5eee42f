import warnings
from xml.etree import ElementTree

import numpy as np
import pytest
from diagram_models import MODELS, factors, frame
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.font_manager import fontManager
from matplotlib.path import Path

from propersem.errors import SemError
from propersem.output.diagram import draw_diagram
from propersem.output.figures import save_figure

pytestmark = pytest.mark.filterwarnings("ignore:Glyph")  # on a machine with no Japanese font


def texts(figure):
    return [text.get_text() for text in figure.axes[0].texts]


def key(figure):
    return " ".join(text.get_text() for text in figure.texts)


def assert_tidy(figure):
    """Measure what Matplotlib renders, with none of the layout's own geometry."""
    figure.set_dpi(200)
    renderer = FigureCanvasAgg(figure).get_renderer()
    axes = figure.axes[0]
    words = [text.get_window_extent(renderer) for text in figure.texts + axes.texts[:]]
    shapes = [p.get_transform().transform_path(p.get_path()) for p in axes.patches]
    boxes = [shape.get_extents() for shape in shapes]
    labels, names = words[: -len(shapes)], words[-len(shapes) :]
    for shape, name in zip(shapes, names, strict=True):
        assert shape.contains_points(name.corners()).all()
    for box in labels + boxes:
        assert box.count_overlaps(labels + boxes) == 1
        assert figure.bbox.count_contains(box.corners()) == 4
    for line in axes.collections[0].get_segments() if axes.collections else ():
        points = axes.transData.transform(Path(line).interpolated(8).vertices)
        assert figure.bbox.count_contains(points) == len(points)
        for shape, box in zip(shapes, boxes, strict=True):
            if box.count_contains(points):
                assert not shape.contains_points(points[2:-2]).any()


@pytest.mark.parametrize("standardized", [True, False])
@pytest.mark.parametrize("name", MODELS)
def test_nothing_overlaps_in_the_usual_kinds_of_model(name, standardized):
    assert_tidy(draw_diagram(frame(MODELS[name]), standardized=standardized))


@st.composite
def random_models(draw):
    sizes = draw(st.lists(st.integers(1, 5), min_size=1, max_size=6))
    latent = [f"f{i + 1}" for i in range(len(sizes))]
    names = [*latent, *(f"x{j + 1}" for j in range(sum(sizes))), "z", "a_rather_long_name"]
    anyone, structural = st.sampled_from(names), st.sampled_from(latent + names[-2:])
    extras = st.one_of(
        st.tuples(structural, st.just("~"), structural),
        st.tuples(st.sampled_from(latent), st.just("=~"), anyone),
        st.tuples(anyone, st.sampled_from(["~", "~~"]), anyone),
    )
    rows = draw(st.lists(extras, min_size=3, max_size=20, unique=True))
    return factors(*sizes) + ";".join(" ".join(row) for row in rows if row[0] != row[2])


@settings(max_examples=25, derandomize=True, deadline=None)
@given(random_models())
@pytest.mark.slow
def test_nothing_overlaps_in_a_random_model(model):
    assert_tidy(draw_diagram(frame(model), standardized=False))


def test_an_arc_that_turns_back_misses_the_corner_of_its_own_box():
    paths = "f3 ~ x4; f4 =~ x25; f5 =~ x10; f7 =~ f1; f7 + f8 ~ a_long_name_here; x14 ~~ x23"
    assert_tidy(draw_diagram(frame(factors(4, 6, 1, 1, 5, 5, 3, 6) + paths)))


def test_each_arrow_joins_its_own_variables_and_carries_its_own_number():
    estimates = frame(MODELS["survey"]).assign(est=lambda rows: 1.0 + np.arange(len(rows)))
    axes = draw_diagram(estimates, standardized=False, digits=0).axes[0]
    count = len(axes.patches)
    shapes = dict(zip((t.get_text() for t in axes.texts[-count:]), axes.patches, strict=True))
    lines = axes.collections[0].get_segments()
    assert len(lines) == len(estimates)
    tips = iter(path.vertices[0] for path in axes.collections[2].get_paths())

    def touches(point, name):
        around = axes.transData.transform(point + np.array([[1, 0], [-1, 0], [0, 1], [0, -1]]))
        return shapes[name].contains_points(around, radius=0).any()

    for label, line in zip(axes.texts[:-count], lines, strict=True):
        row = estimates.iloc[int(label.get_text()) - 1]
        tail, head = (row.rhs, row.lhs) if row.op == "~" else (row.lhs, row.rhs)
        assert touches(next(tips), head)
        if row.op == "~~" and (tail != head or tail in ("f1", "f2", "f3")):
            assert touches(next(tips), tail)
        elif tail != head:
            assert touches(line[-1], tail)
        distances = np.hypot(*(Path(line).interpolated(8).vertices - label.get_position()).T)
        assert distances.min() < (16 if tail == head else 6)


def test_fixed_paths_are_dashed_and_zeros_are_left_out():
    estimates = frame("f =~ 1*a + b + 0*c; c ~ b")
    estimates = estimates[estimates.op != "~~"]
    figure = draw_diagram(estimates, standardized=False)
    dashed = [dashes is not None for _, dashes in figure.axes[0].collections[0].get_linestyles()]
    assert [text for text, on in zip(texts(figure), dashed, strict=False) if on] == ["1.00"]
    assert len(dashed) == 3


def test_a_flag_shows_without_colour_and_has_a_key():
    estimates = frame(MODELS["cfa"])
    figure = draw_diagram(estimates, flagged=[("f2", "~~", "f1"), ("f3", "~~", "f3")])
    assert "† Improper" in key(figure)
    assert sum(text.endswith("†") for text in texts(figure)) == 2
    widths = np.array(figure.axes[0].collections[0].get_linewidths())
    assert (widths > 2 * widths.min()).sum() == 2
    assert "†" not in "".join(texts(draw_diagram(estimates)))


def test_fixed_covariates_show_their_moments_on_request():
    estimates = frame("y ~ a + b; a ~~ 7*a + 8*b; b ~~ 9*b")
    moments = {"7.00", "8.00", "9.00"}
    assert not moments & set(texts(draw_diagram(estimates, standardized=False)))
    assert moments < set(texts(draw_diagram(estimates, standardized=False, covariate_moments=True)))


def test_the_chosen_group_is_drawn_and_an_undefined_value_is_said():
    one = frame("y ~ x")
    both = one.loc[[0, 0]].assign(group=[1, 2], std_all=[0.5, np.nan])
    assert ".50" in texts(draw_diagram(both))
    assert "n/a" in texts(draw_diagram(both, groups={2: ""}))


def test_names_stay_text_in_svg(tmp_path):
    figure = draw_diagram(frame(MODELS["names"]), names={"b": "bell\x07"})
    save_figure(figure, tmp_path / "names.svg")
    svg = ElementTree.parse(tmp_path / "names.svg")
    written = {element.text for element in svg.iterfind(".//{*}text")}
    assert {"<script>", "=1+1", "a_b & c", "$x$", "購買意欲", "bell\ufffd"} < written


@pytest.mark.skipif("Noto Sans CJK JP" not in fontManager.get_font_names(), reason="no CJK font")
def test_japanese_finds_its_glyphs(tmp_path):
    with warnings.catch_warnings(action="error"):
        save_figure(draw_diagram(frame("満足 ~ 価格")), tmp_path / "a.pdf")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": {2: ""}}, "Groups: 1"),
        ({"flagged": [("x1", "~~", "x2")]}, "x1 ~~ x2"),
        ({"names": {"F1": "Visual"}}, "Did you mean 'f1'"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(SemError, match=message):
        draw_diagram(frame(MODELS["cfa"]), **options)


def test_a_model_too_large_to_draw_is_refused():
    with pytest.raises(SemError, match="at most 400 variables"):
        draw_diagram(frame(factors(500)))
