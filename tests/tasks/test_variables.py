import pytest

from juror.tasks.variables import expand, wanted

VALUES = {"SET": "a", "EMPTY": "", "TRICK": "${SET}"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x${SET}y${UNSET}z", "xayz"),
        ("${UNSET:-d} ${EMPTY:-d} ${SET:-d}", "d d a"),
        ("${UNSET-d} [${EMPTY-d}]", "d []"),
        ("${SET:+on}${UNSET:+on}", "on"),
        ("${UNSET:?say why}", ""),
        ("${UNSET:-${ALSO:-${SET}}}!", "a!"),
        ("${TRICK}", "${SET}"),
        ("$SET $$ ${SET ${1} ${SET:-open", "$SET $$ ${SET ${1} ${SET:-open"),
    ],
)
def test_task_values_expand_only_braces(text, expected):
    assert expand(text, VALUES) == expected


def test_compose_also_has_bare_names_and_an_escape():
    assert expand("$SET $$SET $${SET} 5$", VALUES, compose=True) == "a $SET ${SET} 5$"
    assert wanted("$A $$B", compose=True) == {"A": False}


def test_a_variable_is_optional_only_if_every_use_has_a_default():
    assert wanted("${A:-1} ${A} ${B:-${C}} ${D:?} $E") == {
        "A": False,
        "B": True,
        "C": False,
        "D": False,
    }
