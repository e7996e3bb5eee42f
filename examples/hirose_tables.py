"""Tables 1 to 3 of Hirose, Kawano, Miike and Konishi (2010), rebuilt on simulated samples.

Usage: python examples/hirose_tables.py [REPLICATIONS]

The paper's figures, in brackets, come from 100 replications, so its mean squared errors carry a
Monte Carlo error of 10% or more. Those of plain ML are ruled by a few wild samples. The paper's
GBIC is higher by a near constant: it does not centre the data, which adds 4, and the rest is about
the size of the term k log 2π in its equation 5.
"""

import sys

import pandas as pd

import propersem as ps

POPULATION = """
xi  =~ 0.7*x1 + 0.7*x2
eta =~ 1.0*y1 + 0.6*y2
eta ~ 0.5*xi
xi ~~ 1.0*xi;  eta ~~ 0.6*eta
y1 ~~ 0.1*y1;  y2 ~~ 0.7*y2;  x1 ~~ 0.5*x1;  x2 ~~ 0.5*x2
"""
MODEL = """
xi  =~ NA*x1 + x2
eta =~ y1 + y2
eta ~ xi
xi ~~ 1*xi
"""
SIZES = (100, 150, 200)
METHODS = {"MLE": None, "PMLE1": "pmle1", "PMLE2": "pmle2"}

# Each column's heading, its power of ten, and the paper's figures for each N and method in turn.
_ = float("nan")
TABLE_1 = {
    "improper": (2, [39, 0, 0, 24, 0, 0, 36, 0, 0]),
    "MSE": (1, [6.688, 2.267, 2.516, 4.223, 1.485, 1.563, 2.109, 0.869, 0.879]),
    "λ1": (3, [_, 3.880, 4.112, _, 2.588, 2.922, _, 1.928, 2.420]),
    "λ2": (3, [_, _, 3.836, _, _, 2.615, _, _, 1.808]),
    "GBIC": (-3, [_, 1.077, 1.077, _, 1.612, 1.612, _, 2.139, 2.139]),
}
TABLE_2 = {
    "eta ~ xi": (3, [8.738, 8.813, 9.555, 8.182, 8.671, 8.873, 4.649, 4.666, 4.688]),
    "eta =~ y2": (2, [5.479, 5.011, 5.985, 2.796, 2.091, 2.192, 1.848, 1.005, 0.960]),
    "xi =~ x1": (2, [1.435, 1.320, 1.381, 0.849, 0.905, 0.941, 0.446, 0.503, 0.533]),
    "xi =~ x2": (2, [1.255, 1.138, 1.178, 0.871, 0.936, 0.964, 0.682, 0.712, 0.756]),
}
TABLE_3 = {
    "eta ~~ eta": (1, [2.545, 0.292, 0.361, 1.691, 0.257, 0.288, 0.780, 0.135, 0.139]),
    "y1 ~~ y1": (1, [2.463, 0.411, 0.459, 1.551, 0.285, 0.298, 0.686, 0.154, 0.144]),
    "y2 ~~ y2": (2, [2.047, 2.465, 2.418, 1.069, 1.152, 1.147, 0.708, 0.739, 0.703]),
    "x1 ~~ x1": (2, [3.182, 2.668, 2.806, 1.662, 1.677, 1.755, 0.861, 0.940, 0.997]),
    "x2 ~~ x2": (2, [2.523, 2.154, 2.243, 1.754, 1.807, 1.872, 1.409, 1.435, 1.540]),
}


def run(replications=2000):
    """Run the paper's study."""
    return ps.study(POPULATION, MODEL, SIZES, METHODS, replications, seed=2010)


def figures(study):
    """Return every column of the three tables, with a row for each N and method."""
    summary = study.summary().set_index(["n", "penalty"])
    rows = study.parameters()
    rows["name"] = rows["lhs"] + " " + rows["op"] + " " + rows["rhs"]
    overall = {
        "improper": 1 - summary["proper"],
        "MSE": summary["mse"],
        "λ1": summary["lam"].fillna(summary["lam_observed"]),
        "λ2": summary["lam_latent"],
        "GBIC": summary["gbic"],
    }
    by_parameter = rows.pivot(index=["n", "penalty"], columns="name", values="mse")
    return pd.DataFrame(overall).join(by_parameter)


def beside(ours, table):
    """Return a table as text, with the paper's figure in brackets after each of ours."""
    columns = {
        f"{name} ×{10**power:g}": [
            "" if pd.isna(theirs) else f"{value * 10**power:.4g} ({theirs:g})"
            for value, theirs in zip(ours[name], paper, strict=True)
        ]
        for name, (power, paper) in table.items()
    }
    return pd.DataFrame(columns, ours.index.rename(["N", "method"])).to_string()


def main(replications=2000):
    """Print the three tables."""
    ours = figures(run(replications))
    print(f"{replications:,} simulated samples of each size; the paper's figures are in brackets.")
    for title, table in (
        ("Table 1: improper solutions, mean squared error, and mean λ and GBIC", TABLE_1),
        ("Table 2: mean squared error of each coefficient", TABLE_2),
        ("Table 3: mean squared error of each error variance", TABLE_3),
    ):
        print(f"\n{title}\n{beside(ours, table)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
