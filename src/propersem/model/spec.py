"""The options that shape a parameter table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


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
