"""The results that gaps can bias, if they depend on the tide or the hour."""

from enum import Flag, auto


class Bias(Flag):
    NONE = 0
    MEANS = auto()
    HIGH_WATERS = auto()
    LOW_WATERS = auto()
