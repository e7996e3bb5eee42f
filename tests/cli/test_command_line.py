import json
import os
import shlex
import subprocess
import sys
from importlib import import_module
from pkgutil import iter_modules

import pytest
from example_results import MODEL, SCORES

import propersem as ps
from propersem.cli import build_parser, commands, main
from propersem.model.options import NAMES

COMMANDS = [found.name for found in iter_modules(commands.__path__)]
ENVIRONMENT = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.lav").write_text(MODEL)
    SCORES.to_csv("scores.csv", index=False)
    return tmp_path


@pytest.fixture
def run(capsys):
    def call(line):
        try:
            status = main(shlex.split(line))
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return call


def chisq(run, line):
    status, out, err = run(f"{line} --json")
    assert status == 0, err
    return round(json.loads(out)["fit_measures"]["chisq"], 3)


def test_version_and_help(run):
    assert run("--version")[:2] == (0, f"propersem {ps.__version__}\n")
    status, out, err = run("")
    assert (status, out) == (2, "")
    assert all(name.replace("_", "-") in err for name in COMMANDS)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help_and_examples_that_parse(run, name):
    assert "examples:" in run(f"{name.replace('_', '-')} --help")[1]
    text = import_module(f"{commands.__name__}.{name}").__doc__.replace("\\\n", "")
    examples = [line for line in text.splitlines() if line.startswith("  propersem ")]
    assert examples
    for example in examples:
        build_parser().parse_args(shlex.split(example.partition(" > ")[0], comments=True)[1:])


def test_every_option_in_python_has_a_flag(run):
    usage = run("fit --help")[1]
    assert [name for name in NAMES if f"--{name.replace('_', '-')}" not in usage] == []


@pytest.mark.slow
def test_ordered_alone_means_every_item(run):
    SCORES.filter(regex="^x").gt(SCORES.filter(regex="^x").median()).astype(int).to_csv("yes.csv")
    named = "--ordered " + " ".join(f"x{i}" for i in range(1, 10))
    fits = [chisq(run, f"fit model.lav yes.csv {words}") for words in ("--ordered", named, "")]
    assert fits[0] == fits[1] != fits[2]


def test_the_demo_cures_a_negative_variance(run):
    status, out, _ = run("demo")
    assert status == 0 and "x1 ~~ x1 is negative" in out and "is proper" in out


def test_options_reach_the_fit(run):
    assert chisq(run, "fit model.lav scores.csv") == 85.306
    assert chisq(run, "fit model.lav scores.csv --group school --group-equal loadings") == 124.044
    _, out, _ = run("fit model.lav scores.csv --penalty pmle1 --hyper lam=0.01 --json")
    assert json.loads(out)["penalty"]["hyper"] == {"lam": 0.01}


def test_options_reach_the_reader(run):
    items = SCORES.filter(like="x").drop(columns="sex")
    items.to_csv("bare.dat", sep=" ", header=False, index=False)
    assert chisq(run, f"fit model.lav bare.dat --names {' '.join(items)}") == 85.306
    items.cov().to_csv("matrix.csv")
    assert chisq(run, "fit model.lav matrix.csv --sample-nobs 301") == 85.306
    items.loc[len(items)] = -999
    items.to_excel("coded.xlsx", sheet_name="Main", index=False)
    assert "-999" in run("fit model.lav coded.xlsx")[2]
    assert chisq(run, "fit model.lav coded.xlsx --sheet Main --missing-values -999") == 85.306


def test_an_improper_fit_warns_on_standard_error_and_leaves_the_json_whole(run):
    SCORES.head(50).to_csv("few.csv", index=False)
    status, out, err = run("fit model.lav few.csv --penalty none --json")
    assert status == 0 and not json.loads(out)["proper"]
    assert "propersem: warning:" in err and "x1 ~~ x1" in err


def test_files_are_written(run, folder):
    before = set(folder.iterdir())
    line = "fit model.lav scores.csv --report r.html --table t.md --table t.tex --diagram d.svg"
    assert run(line)[0] == 0
    assert {path.name for path in set(folder.iterdir()) - before} == {
        *("r.html", "t.md", "t.tex", "d.svg")
    }
    assert "| visual → x2" in (folder / "t.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("model.lav score.csv", "Did you mean 'scores.csv'"),
        ("absent.lav scores.csv", "no such file"),
        ("scores.csv model.lav", "error:"),
        ("model.lav .", "is a folder"),
        ("model.lav scores.csv --estimator XYZ", "Choose from"),
        ("model.lav scores.csv --estimater ML", "unrecognized arguments"),
        ("model.lav scores.csv --group schol", "Did you mean 'school'"),
        ("model.lav scores.csv --penalty pmle --hyper lam", "NAME=VALUE"),
        ("model.lav scores.csv --penalty pmle --hyper lam=much", "must be a number"),
        ("model.lav scores.csv --hyper lam=1", "auto"),
        ("model.lav scores.csv --sample-nobs 301", "cannot be read as a covariance"),
        ("model.lav scores.csv --encoding klingon", "encoding"),
        ("model.lav scores.csv --sheet 1", "does not apply"),
        ("model.lav scores.csv --report r.pdf", ".html"),
        ("model.lav scores.csv --diagram absent/d.svg", "no folder"),
        ("model.lav scores.csv --table ./scores.csv", "it is the data file"),
    ],
)
def test_bad_input_exits_2_before_any_output(run, folder, arguments, message):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    status, out, err = run(f"fit {arguments}")
    assert (status, out) == (2, "") and message in err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.skipif(os.name != "posix", reason="needs links")
def test_an_input_is_not_overwritten_through_a_link(run, folder):
    (folder / "table.md").symlink_to("model.lav")
    assert "it is the model file" in run("fit model.lav scores.csv --table table.md")[2]
    (folder / "last.lav").write_text(MODEL)
    assert (
        "it is the model file" in run("compare model.lav last.lav scores.csv --table table.md")[2]
    )


@pytest.mark.parametrize(
    "line",
    [
        "bootstrap model.lav scores.csv --draws 0",
        "bootstrap model.lav scores.csv --seed -1",
        "bootstrap model.lav scores.csv --save scores.csv",
        "posterior model.lav scores.csv --chains 0",
        "posterior model.lav scores.csv --prior nonsense",
        "panel scores.csv --y x1 --id pupil",
        "invariance model.lav scores.csv --group x1",
        "compare model.lav absent.lav scores.csv",
        "inspect everything model.lav scores.csv",
        "diagnose model.lav model.lav",
        "simulate scores.csv --n 10",
        "simulate model.lav --n ten",
        "study model.lav model.lav --n 0",
        "sample-size model.lav model.lav --power 2",
        "fit model.lav scores.csv --penalty lasso --hyper points=many",
    ],
)
def test_every_command_refuses_bad_input_with_status_2(run, line):
    status, out, err = run(line)
    assert (status, out) == (2, "") and "error:" in err


@pytest.mark.slow
def test_a_terminal_without_unicode_gets_escapes(folder):
    (folder / "model.lav").write_text(MODEL.replace("visual", "視覚"), "utf-8")
    command = [sys.executable, "-m", "propersem", "fit", "model.lav", "scores.csv"]
    done = subprocess.run(
        command, env=ENVIRONMENT | {"PYTHONIOENCODING": "cp1252"}, capture_output=True, check=True
    )
    assert rb"\u8996\u899a =~ x2" in done.stdout


@pytest.mark.slow
def test_files_are_written_though_the_pipe_has_closed(folder):
    command = [sys.executable, "-m", "propersem", "demo", "--json", "--table", "t.md"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=ENVIRONMENT, **pipes) as child:
        child.stdout.close()
        assert b"Traceback" not in child.stderr.read()
    assert child.returncode == 0 and (folder / "t.md").exists()


@pytest.mark.slow
def test_importing_and_fitting_load_no_plotting_and_no_reader():
    code = f"""
import sys
import propersem as ps
from propersem.cli import build_parser
build_parser()
assert not {{"numpy", "pandas", "numba"}} & set(sys.modules)
ps.cfa({MODEL!r}, ps.datasets.holzinger_swineford()).summary()
late = "matplotlib chardet pyreadstat python_calamine openpyxl docx propersem.data.read"
sys.exit(" ".join(set(late.split()) & set(sys.modules)) or 0)
"""
    subprocess.run([sys.executable, "-c", code], env=ENVIRONMENT, check=True)
