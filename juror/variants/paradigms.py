"""The ways of writing a skill that juror can build, by the name of their condition."""

from collections.abc import Mapping

from juror.variants.flat import FLAT
from juror.variants.layout import Paradigm
from juror.variants.pd import PD

PARADIGMS: Mapping[str, Paradigm] = {"flat": FLAT, "pd": PD}
