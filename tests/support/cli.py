"""Run the ``juror`` command in this process."""

import contextlib
import io
import json
from dataclasses import dataclass

from juror.cli.app import main


@dataclass
class Result:
    code: int
    out: str
    err: str

    def json(self):
        return json.loads(self.out)


def juror(*args, expect=0):
    """Run ``juror ARGS`` and check its exit code; ``expect=None`` accepts any."""
    out, err, code = io.StringIO(), io.StringIO(), 0
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            main([str(arg) for arg in args])
        except SystemExit as stop:
            code = stop.code or 0
    result = Result(code, out.getvalue(), err.getvalue())
    assert expect in (None, code), f"exit {code}\n{result.out}\n{result.err}"
    assert "error: unexpected " not in result.err, result.err
    return result
