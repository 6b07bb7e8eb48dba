import fcntl
import io
import socket
import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from juror.sandboxes.archives import pack, unpack
from juror.sandboxes.duplex import Duplex
from juror.sandboxes.frames import Frames, new_mark
from juror.study.capacity import allow_many_open_files


@given(st.binary(max_size=200), st.binary(max_size=50), st.integers(1, 40))
def test_output_is_the_same_however_the_stream_is_cut(output, afterwards, size):
    mark = new_mark().encode()
    frames = Frames(mark.decode(), limit=1000)
    stream = mark + b":7:8\n" + output + mark + b"=3\n" + afterwards
    for start in range(0, len(stream), size):
        frames.feed(stream[start : start + size])
    assert (frames.finish().data(), frames.group, frames.pid, frames.exit_code) == (output, 7, 8, 3)


def test_nothing_in_an_archive_can_lead_outside_its_folder():
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name in ("../up", "/absolute", "a/../../up", "back\\slash", "new\nline", "./a/kept"):
            archive.addfile(tarfile.TarInfo(name))
        for kind in (tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.FIFOTYPE, tarfile.CHRTYPE):
            special = tarfile.TarInfo("special")
            special.type, special.linkname = kind, "/etc/passwd"
            archive.addfile(special)
    assert unpack(buffer.getvalue()) == {"a/kept": b""}
    assert unpack(b"not an archive") == {}


def test_a_file_with_hard_links_is_packed_whole_each_time(tmp_path):
    """uv installs the bundled tasks as hard links, and a skill goes to several places."""
    (tmp_path / "file").write_bytes(b"text")
    (tmp_path / "link").hardlink_to(tmp_path / "file")
    packed = pack({"/a": tmp_path / "file", "/b": tmp_path / "file"})
    assert unpack(packed) == {"a": b"text", "b": b"text"}


def test_a_socket_is_waited_on_whatever_its_number():
    allow_many_open_files()
    near, far = socket.socketpair()
    with near, far:
        duplex = Duplex(socket.socket(fileno=fcntl.fcntl(near, fcntl.F_DUPFD, 1500)), 0.01)
        with pytest.raises(TimeoutError):
            duplex.recv(1)
        far.send(b"x")
        assert duplex.recv(1) == b"x"
        duplex.close()
