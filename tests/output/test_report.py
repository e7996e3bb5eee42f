import re
from html.parser import HTMLParser

import example_results as examples
import pytest
from example_results import AWKWARD, MODEL, RESULTS, SCORES

import propersem as ps
from propersem.estimation.penalties import BY_NAME
from propersem.model.options import ESTIMATORS
from propersem.output.report.methods import methods, study_methods
from propersem.output.report.references import cited

pytestmark = pytest.mark.filterwarnings("ignore:Glyph")  # on a machine with no Japanese font


class Page(HTMLParser):
    """A report's tags, addresses, and the text of each section."""

    def __init__(self, result, folder):
        super().__init__()
        self.tags, self.addresses, self.text, self.section = [], [], {"": ""}, ""
        ps.report(result, folder / "report.html")
        self.feed((folder / "report.html").read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]
        if tag == "section":
            self.section = dict(attributes)["id"]
            self.text[self.section] = ""

    def handle_data(self, data):
        self.text[self.section] += data + " "


def test_the_verdict_comes_first_and_nothing_is_fetched(tmp_path):
    page = Page(examples.cured(), tmp_path)
    assert list(page.text)[1:] == [
        *("verdict", "diagram", "diagnosis", "estimates", "fit", "plots", "methods", "references")
    ]
    assert "x1 ~~ x1 is negative" in page.text["verdict"]
    assert f"{examples.cured().estimates().est[1]:.3f}" in page.text["estimates"]
    assert "Chi-square" in page.text["fit"] and ps.__version__ in page.text["methods"]
    assert "Hirose, K." in page.text["references"] and "Kolenikov" in page.text["references"]
    assert page.tags.count("img") == 5
    assert all(address.startswith(("#", "data:")) for address in page.addresses)


@pytest.mark.slow
def test_names_stay_text(tmp_path):
    page = Page(examples.awkward(), tmp_path)
    assert "script" not in page.tags
    assert all(name in page.text["estimates"] for name in [*AWKWARD, "</td><script>"])


@pytest.mark.slow
@pytest.mark.parametrize("name", RESULTS)
def test_every_kind_of_result_has_a_whole_report_and_a_notebook_view(tmp_path, name):
    page = Page(RESULTS[name](), tmp_path)
    assert "img" in page.tags and "table" in page.tags
    assert "not drawn" not in "".join(page.text.values())
    assert "<table>" in RESULTS[name]()._repr_html_()


def test_a_bad_request_leaves_no_file(tmp_path):
    with pytest.raises(ps.SemError, match="DataFrame"):
        ps.report(SCORES, tmp_path / "report.html")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "said", "unsaid"),
    [
        ({}, "estimated by maximum likelihood. The solution converged and was proper", "penal"),
        ({"estimator": "MLR"}, "Huber-White", "Satorra"),
        ({"estimator": "MLM"}, "scaled chi-square test (Satorra & Bentler, 1994)", "Huber"),
        ({"estimator": "GLS"}, "generalised least squares", "likelihood"),
        ({"information": "observed"}, "observed information", "expected"),
        ({"se": "none"}, "chi-square", "Standard errors"),
        ({"cluster": "agemo"}, "clusters of agemo", "expected"),
        ({"group": "school", "group_equal": "loadings"}, "across groups: loadings", "apart"),
        ({"penalty": "pmle1"}, "chosen by the generalised Bayesian", "in advance"),
        ({"penalty": ps.PMLE2(lam_latent=0.01)}, "lam_latent = 0.01 was set in advance", "Satorra"),
        ({"penalty": "pmd"}, "a = 0 was the least tried", "Bayesian"),
        ({"penalty": "shrink"}, "under each hypothesis", "hyper-parameter"),
        ({"penalty": ps.Lasso(criterion="bic")}, "was chosen by BIC", "EBIC"),
    ],
)
@pytest.mark.slow
def test_the_methods_follow_the_options(options, said, unsaid):
    text = methods(ps.cfa(MODEL, SCORES, **options))
    assert said in text and unsaid not in text


def test_the_methods_say_what_became_of_incomplete_rows():
    data = SCORES.assign(x1=SCORES.x1.mask(SCORES.index < 7))
    assert re.search("294 cases.*another 7 rows", methods(ps.cfa(MODEL, data)))
    assert re.search("301 cases.*full-information", methods(ps.cfa(MODEL, data, missing="ml")))


@pytest.mark.slow
def test_the_methods_of_ordinal_items_and_of_panels():
    items = (SCORES[["x4", "x5", "x6", "x1"]] // 2).clip(1, 2)
    items.iloc[:5, 0] = None
    text = methods(ps.cfa("f =~ x4 + x5 + x6 + x1", items, ordered=True, missing="pairwise"))
    assert re.search("4 items as ordinal.*both of its variables.*diagonally weighted", text)
    assert "full-information" not in text and "at random" not in text
    assert re.search("25 units by a regression with .* random slopes", methods(examples.panel()))


def test_the_methods_tell_of_an_improper_solution():
    assert "x1 ~~ x1 was negative" in methods(examples.improper())
    assert re.search("x1 ~~ x1 was negative.*therefore penalised", methods(examples.cured()))


@pytest.mark.slow
def test_the_methods_of_draws():
    assert "90% percentile intervals came from 300 bootstrap" in methods(examples.bootstrap())
    assert re.search("Gibbs.*4 chains of 150 draws", methods(examples.gibbs()))
    assert "100 samples of each size (50, 100, 200 cases" in study_methods(examples.study())


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [{"estimator": name} for name in ESTIMATORS] + [{"penalty": name} for name in BY_NAME],
)
def test_every_work_cited_has_its_reference(options):
    text = methods(ps.cfa(MODEL, SCORES, **options))
    references = cited(text)
    citations = set(re.findall(r"([A-Z]\w+)(?:'s| et al\.)?,? \(?((?:19|20)\d\d)\)", text))
    assert len(citations) == len(references)
    assert all(any(name in r and year in r for r in references) for name, year in citations)
