"""The options that shape a parameter table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple


class Defaults(NamedTuple):
    """lavaan's switches for the rows that a model does not write. None leaves it to the model."""

    auto_cov_y: bool = True
    auto_cov_lv_x: bool = True
    auto_fix_first: bool = True
    auto_fix_single: bool = True
    orthogonal_x: bool = False
    orthogonal_y: bool = False
    int_ov_free: bool | None = None
    int_lv_free: bool | None = None


@dataclass(frozen=True, slots=True)
class TableSpec:
    """What `build_table` needs besides the model's text. The names are lavaan's."""

    kind: str = "sem"  # cfa, sem or growth
    n_groups: int = 1
    meanstructure: bool = False  # growth, ordinal items and any ~ 1 switch it on too
    std_lv: bool = False
    orthogonal: bool = False
    fixed_x: bool = True
    group_equal: Sequence[str] = ()
    group_partial: Sequence[str] = ()
    markers: Mapping[str, str] = field(default_factory=dict)  # in place of first indicators
    categories: Mapping[str, int] = field(default_factory=dict)  # of each ordinal variable
    parameterization: str = "delta"
    defaults: Defaults = Defaults()
