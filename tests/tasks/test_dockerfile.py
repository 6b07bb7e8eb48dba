import pytest

from juror.errors import JurorError
from juror.tasks.dockerfile import needed_stages, parse, split_stages
from juror.tasks.older_builders import BuildOptions, for_classic_builder, for_early_buildkit

STAGES = """\
ARG BASE="registry.example.com/base" KIND=slim
FROM ${BASE}:$KIND AS Tools
FROM x AS only-amd64
FROM y AS only-arm64
FROM z
FROM tools AS test
FROM only-$TARGETARCH
COPY --from=TOOLS a b
COPY --from=3 --chown=1 a b
COPY --from=other.example.com/image a b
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
    assert for_classic_builder(text, BuildOptions()).text == text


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
        for_classic_builder(f"FROM x\n{line}\n", BuildOptions())


@pytest.mark.parametrize(
    ("architecture", "target", "expected"),
    [
        ("amd64", None, ["tools", "only-amd64", "3", "5"]),
        ("arm64", None, ["tools", "only-arm64", "3", "5"]),
        ("amd64", "Test", ["tools", "test"]),
    ],
)
def test_only_the_stages_that_the_target_draws_on_are_needed(architecture, target, expected):
    stages = split_stages(parse(STAGES), {}, {"TARGETARCH": architecture})
    assert [stage.name for stage in needed_stages(stages, target)] == expected


def test_the_images_of_a_build_are_those_of_its_needed_stages():
    build = BuildOptions({"KIND": "full"}, platform="linux/arm64/v8")
    assert for_classic_builder(STAGES, build).images == (
        "other.example.com/image",
        "registry.example.com/base:full",
        "y",
        "z",
    )


def test_a_stage_that_is_not_built_may_use_anything():
    text = "FROM x\nRUN --mount=type=secret,id=k x\nFROM y\n"
    assert for_classic_builder(text, BuildOptions()).text == "FROM scratch\nFROM y\n"


def test_an_early_buildkit_keeps_the_flags_that_it_knows():
    text = "# syntax=docker/dockerfile:1\nFROM x\nRUN --network=none --mount=source=a,target=b c\n"
    assert (
        for_early_buildkit(text, BuildOptions()).text == "FROM x\nRUN --mount=source=a,target=b c\n"
    )
