import io
import json
import tarfile

import docker
import pytest

from juror.errors import JurorError
from juror.tasks.dockerfile import for_classic_builder, parse

BUILDKIT = r"""# syntax=docker/dockerfile:1
FROM --platform=$BUILDPLATFORM python:3.12-slim AS base
ARG WHO=world
WORKDIR /out
RUN <<EOF
# a comment, then a blank line

printf '%s\n' "it's $WHO" \
  'a\b %s' > script
EOF
RUN <<'PY'
#!/usr/bin/env python3
open("shebang", "w").write(f"{1 << 3}")
PY
RUN true && \
    cat > quoted <<'A' && cat <<-B > tabs
$WHO `x` \n
FROM nothing
A
	$WHO
	B
SHELL ["/bin/bash", "-c"]
RUN --mount=type=cache,target=/cache --network=default <<EOF
cd /cache && [[ -n $BASH ]] && echo bash > /out/shell
EOF
RUN touch before && chmod 600 before
USER nobody
FROM base
ARG WHO=again
COPY <<EOF <<"raw.txt" /out/
"$WHO" ${NONE:-x} \$WHO $(id) `id`
EOF
$WHO \n
raw.txt
COPY --link --chmod=750 --chown=1:1 folder/ ./
COPY --chmod=0711 <<'EOF' /out/tool
hi
EOF
"""
REPORT = """
import json, os, pathlib
files = [p for p in pathlib.Path().rglob("*") if p.is_file()]
print(json.dumps([
    {str(p): p.read_text() for p in files},
    {str(p): [oct(p.stat().st_mode)[-3:], p.stat().st_uid] for p in files},
    os.listdir("/"),
]))
"""


def test_lines_are_joined_around_comments_and_heredocs_are_not_instructions():
    text = "# hi\nfrom x\n\nRUN a \\\n  # why\n\n  b <<EOF\nCOPY no\nEOF\nCOPY  skills /s\n"
    steps = parse(text)
    assert [(step.keyword, step.arguments) for step in steps] == [
        ("FROM", "x"),
        ("RUN", "a   b <<EOF"),
        ("COPY", "skills /s"),
    ]
    assert steps[1].heredocs[0].content == "COPY no\n"


def test_the_escape_directive_is_followed():
    steps = parse("# escape=`\nRUN a `\nb\nWORKDIR c:\\\nUSER x")
    assert [step.arguments for step in steps] == ["a b", "c:\\", "x"]


@pytest.mark.parametrize(
    "line",
    [
        "RUN echo $((1 << 4)) 'a <<EOF' \"b <<EOF\" && cat <<<word",
        'RUN ["sh", "-c", "cat <<EOF"]',
        "COPY --from=build --chown=1 a b",
        "ENV A=<<EOF",
        "RUN a \\",
    ],
)
def test_a_classic_dockerfile_is_left_as_it_is(line):
    text = f"FROM --platform=linux/amd64 x\n{line}\n"
    assert for_classic_builder(text) == (text, {})


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("RUN <<EOF\necho", "line 2: the heredoc never ends"),
        ("RUN --mount=type=secret,id=k x", "line 2: RUN --mount=type=secret,id=k needs BuildKit"),
        ("RUN --mount=source=a,target=b x", "needs BuildKit"),
        ("COPY --parents a/b /", "COPY --parents needs BuildKit"),
    ],
)
def test_what_cannot_be_rewritten_is_refused_with_its_line(line, message):
    with pytest.raises(JurorError, match=message):
        for_classic_builder(f"FROM x\n{line}\n")


@pytest.mark.docker
def test_buildkit_syntax_builds_the_same_files_with_the_classic_builder():
    text, added = for_classic_builder(BUILDKIT)
    context = io.BytesIO()
    with tarfile.open(fileobj=context, mode="w") as archive:
        for name, data in {**added, "Dockerfile": text.encode(), "folder/in/it": b"1"}.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    context.seek(0)
    client = docker.from_env()
    image, _ = client.images.build(
        fileobj=context, custom_context=True, forcerm=True, network_mode="none"
    )
    output = client.containers.run(
        image.id, ["python3", "-c", REPORT], user="0", remove=True, network_mode="none"
    )
    texts, modes, top = json.loads(output)
    assert texts == {
        "script": "it's world\na\\b %s\n",
        "shebang": "8",
        "quoted": "$WHO `x` \\n\nFROM nothing\n",
        "tabs": "world\n",
        "shell": "bash\n",
        "before": "",
        "EOF": '"again" x $WHO $(id) `id`\n',
        "raw.txt": "$WHO \\n\n",
        "in/it": "1",
        "tool": "hi\n",
    }
    assert [modes[name] for name in ("before", "in/it", "tool", "EOF")] == [
        ["600", 0],
        ["750", 1],
        ["711", 0],
        ["644", 0],
    ]
    assert image.attrs["Config"]["User"] == "nobody"
    assert not [name for name in top if "juror" in name]
