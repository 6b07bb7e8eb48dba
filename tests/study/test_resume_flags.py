import pytest

from juror import JurorError, run
from tests.support.cli import juror


@pytest.mark.parametrize(("name", "value"), [("changed", "HEAD"), ("reuse", True), ("like", "A")])
def test_python_and_the_command_refuse_the_same_flags_on_a_resume(name, value):
    with pytest.raises(JurorError, match=f"--{name} is for a new run") as refusal:
        run(resume=True, **{name: value})
    flag = [f"--{name}"] if value is True else [f"--{name}", value]
    assert str(refusal.value) in " ".join(juror("run", "--resume", *flag, expect=2).err.split())
