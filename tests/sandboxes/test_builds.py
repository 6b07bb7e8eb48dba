"""Images come out the same from buildx and from the classic builder."""

import base64
import io
import json
import os
import tarfile
import uuid
from pathlib import Path

import docker
import pytest

from juror.errors import JurorError
from juror.sandboxes.docker.backend import DockerBackend
from juror.sandboxes.docker.engine import connect
from juror.sandboxes.docker.images import Images
from juror.sandboxes.docker.recipes import Recipe, fingerprint
from juror.sandboxes.shell import Shell
from juror.settings import Settings
from juror.tasks.load import load_task
from juror.trials.sandbox_setup import make_ready
from tests.support.cli import juror
from tests.support.needs import BASE_IMAGE, need
from tests.support.studies import SKILL, write_files, write_task
from tests.tasks.folders import git

pytestmark = [pytest.mark.docker, pytest.mark.slow]

#: A shell and a few commands. The classic builder may compare every file after every step.
SMALL_IMAGE = f"juror-test-base:{uuid.uuid4().hex}"
PACK_SMALL_IMAGE = """
cd /bin && programs=$(ls -d $PWD/{sh,bash,cat,chmod,chown,dirname,find,id,mkdir,mktemp,rm,sleep,\
stat,touch,xargs}) && libraries=$(ldd $programs | grep -o '[[:space:]]/[^ ]*' | sort -u) &&
tar -ch --no-recursion $programs $libraries /etc/passwd /etc/group /opt /tmp 2>/dev/null
"""
BUILDKIT = r"""# syntax=docker/dockerfile:1
FROM --platform=$BUILDPLATFORM SMALL_IMAGE AS base
ARG WHO=world
WORKDIR /out
RUN <<EOF
# a comment, then a blank line

printf '%s\n' "it's $WHO" \
  'a\b %s' > script
EOF
RUN <<'BASH'
#!/bin/bash
[[ -n $BASH ]] && printf $((1 << 3)) > shebang
BASH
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
""".replace("SMALL_IMAGE", SMALL_IMAGE)
STAGES = f"""ARG TARGETOS
ARG FROM_DEFAULT=${{TARGETOS}}
FROM {SMALL_IMAGE} AS optional
RUN exit 1
FROM no-such-image:ever AS on-windows
FROM {SMALL_IMAGE} AS on-linux
ARG TARGETARCH TARGETPLATFORM BUILDARCH FROM_DEFAULT
FROM on-$TARGETOS
USER nobody
WORKDIR /opt
WORKDIR "new/$TARGETARCH deep"
RUN echo $TARGETARCH $TARGETPLATFORM $BUILDARCH $FROM_DEFAULT > platform
COPY --from=2 /etc/passwd ./
"""


@pytest.fixture(scope="module")
def small_image():
    client = docker.from_env()
    container = client.containers.create(
        BASE_IMAGE, ["bash", "-c", f"({PACK_SMALL_IMAGE}) > /small.tar"], network_mode="none"
    )
    try:
        container.start()
        assert container.wait()["StatusCode"] == 0
        archive = archive_of(container, "/small.tar").extractfile("small.tar").read()
    finally:
        container.remove(force=True)
    client.api.import_image_from_data(archive, *SMALL_IMAGE.split(":"))
    yield
    client.images.remove(SMALL_IMAGE)


def archive_of(container, path):
    return tarfile.open(fileobj=io.BytesIO(b"".join(container.get_archive(path)[0])))


@pytest.fixture
def docker_config(tmp_path, monkeypatch):
    """Docker's settings, with no login."""
    monkeypatch.setenv(
        "DOCKER_CONFIG", str(write_files(tmp_path / "docker", {"config.json": "{}"}))
    )
    monkeypatch.delenv("DOCKER_DEFAULT_PLATFORM", raising=False)
    return tmp_path / "docker"


@pytest.fixture(params=["classic", "buildx"])
def builder(request, docker_config, monkeypatch):
    monkeypatch.setenv("DOCKER_BUILDKIT", "1" if request.param == "buildx" else "0")
    if plugin := os.environ.get("TEST_BUILDX"):
        (docker_config / "cli-plugins").mkdir()
        (docker_config / "cli-plugins/docker-buildx").symlink_to(plugin)
    in_use = Images(connect(), None).builder_name
    need(request.param in in_use, "needs Docker's buildx plugin, or its path in $TEST_BUILDX")
    return request.param


@pytest.fixture
def build(small_image):
    """Each Dockerfile gets a comment of its own, so that no test finds another's image."""
    tags = []

    def build(dockerfile, files=None, timeout=600, **options):
        dockerfile += f"\n# {uuid.uuid4().hex}\n"
        context = write_files(Path(uuid.uuid4().hex), {"Dockerfile": dockerfile, **(files or {})})
        recipe = Recipe(context.resolve(), context / "Dockerfile", timeout, **options)
        image = Images(connect(), None).build(recipe)
        tags.append(f"juror-task:{fingerprint(recipe)}")
        return image

    yield build
    for tag in tags:
        # An image with nothing but its base's layers must keep the base's own tags.
        docker.from_env().images.remove(tag, noprune=True)


def output_of(image, *command):
    run = docker.from_env().containers.run
    return run(image["Id"], command, user="0", remove=True, network_mode="none").decode()


def test_heredocs_and_flags_give_the_same_files(builder, build):
    image = build(BUILDKIT, {"folder/in/it": "1"})
    container = docker.from_env().containers.create(image["Id"], "sh")
    archive = archive_of(container, "/out")
    container.remove()
    files = {it.name.removeprefix("out/"): it for it in archive if it.isfile()}
    texts = {name: archive.extractfile(it).read().decode() for name, it in files.items()}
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
    modes = [(files[name].mode, files[name].uid) for name in ("before", "in/it", "tool", "EOF")]
    assert [(mode & 0o777, uid) for mode, uid in modes] == [
        (0o600, 0),
        (0o750, 1),
        (0o711, 0),
        (0o644, 0),
    ]
    assert image["Config"]["User"] == "nobody"
    assert "juror" not in output_of(image, "find", "/", "-maxdepth", "1")


def test_platform_arguments_unused_stages_and_a_users_workdir(builder, build):
    image = build(STAGES)
    arch = image["Architecture"]
    said = output_of(image, "sh", "-c", "cat platform; stat -c %U:%G . .. /opt").split("\n")
    assert said[0] == f"{arch} linux/{arch} {arch} linux"
    assert said[1:4] == ["nobody:nogroup", "nobody:nogroup", "root:root"]
    assert image["Config"]["User"] == "nobody"


def test_a_workdir_belongs_to_the_base_images_user_and_needs_no_shell(builder, build):
    (base,) = build(f"FROM {SMALL_IMAGE}\nUSER 1234")["RepoTags"][:1]
    image = build(f"FROM {base}\nWORKDIR /app")
    assert output_of(image, "stat", "-c", "%u:%g", "/app") == "1234:1234\n"
    assert image["Config"]["User"] == "1234"
    (bare,) = build("FROM scratch\nCOPY file /", {"file": ""})["RepoTags"][:1]
    assert build(f"FROM {bare}\nUSER 1234\nWORKDIR /app")["Config"]["WorkingDir"] == "/app"


@pytest.mark.parametrize("builder", ["buildx"], indirect=True)
def test_an_image_is_built_for_the_platform_that_is_asked_for(builder, build):
    dockerfile = "FROM scratch\nARG TARGETARCH\nENV BUILT_FOR=$TARGETARCH\nCOPY file /"
    image = build(dockerfile, {"file": ""}, platform="linux/s390x")
    assert "BUILT_FOR=s390x" in image["Config"]["Env"]


def test_a_failed_build_shows_its_last_output_and_a_slow_one_is_stopped(builder, build):
    with pytest.raises(JurorError, match=r"(?s)the build failed: .*\b7\b.*said-42"):
        build(f"FROM {SMALL_IMAGE}\nRUN echo said-$((6 * 7)); exit 7")
    with pytest.raises(JurorError, match="it took over 2 s"):
        build(f"FROM {SMALL_IMAGE}\nRUN sleep 100", timeout=2)


def test_what_only_buildkit_can_do_is_refused_only_without_it(builder):
    step = "RUN --mount=source=skills,target=/mnt test -f /mnt/greeting/SKILL.md"
    task, backend = load_task(write_task("task", dockerfile=step)), DockerBackend(Settings())
    if builder == "classic":
        (objection,) = backend.objections(task)
        assert "needs BuildKit. Install Docker's buildx" in objection
    else:
        assert backend.objections(task) == []
        docker.from_env().images.remove(backend.build(task).image, force=True, noprune=True)


def test_the_context_has_no_private_file_of_a_skill_and_all_of_the_tasks_own(builder, build):
    git(".", "init", "--quiet")
    write_files(".", {".gitignore": "*.key\nvenv/\n"})
    skill = {"SKILL.md": SKILL, ".env": "A=1", "my.key": "", "venv/lib/a": ""}
    files = {f"{at}/{name}": it for at in ("skills/a", "more/b") for name, it in skill.items()}
    files |= {
        "app/.env": "",
        "app/test.key": "",
        ".dockerignore": "Dockerfile\nskipped",
        "skipped": "",
    }
    image = build(f"FROM {SMALL_IMAGE}\nCOPY . /in", files)
    assert sorted(output_of(image, "find", "/in", "-type", "f").split()) == [
        "/in/app/.env",
        "/in/app/test.key",
        "/in/more/b/SKILL.md",
        "/in/skills/a/SKILL.md",
    ]


def test_a_compose_file_mounts_no_private_file_of_a_skill():
    compose = "services: {main: {volumes: ['./skills:/all', './skills/greeting/.env:/one']}}"
    files = {"environment/docker-compose.yaml": compose, "environment/skills/greeting/.env": "A=1"}
    backend = DockerBackend(Settings())
    environment = backend.build(load_task(write_task("task", files=files)))
    with backend.start(environment, owner=uuid.uuid4().hex) as sandbox:
        listing = Shell(sandbox).run("ls -A /all/greeting; cat /one 2>/dev/null").output
    assert listing.split() == ["SKILL.md", "references", "scripts"]


def test_a_prebuilt_images_loose_files_hold_no_private_file_of_a_skill():
    files = {f"environment/kit/{name}": SKILL for name in ("SKILL.md", ".env")}
    folder = write_task("task", files=files, environment=f"docker_image = '{BASE_IMAGE}'")
    (folder / "environment/Dockerfile").unlink()
    backend, task = DockerBackend(Settings()), load_task(folder)
    with backend.start(backend.build(task), owner=uuid.uuid4().hex) as sandbox:
        make_ready(Shell(sandbox), task)
        assert Shell(sandbox).run("ls -A kit").output.split() == ["SKILL.md"]


@pytest.fixture
def helpers(docker_config, tmp_path, monkeypatch):
    """Credential helpers: one that works, one that has expired, and one that talks nonsense."""
    answers = {
        "good": """echo '{"Username": "ada", "Secret": "made-up"}'""",
        "expired": "echo 'token expired'; exit 1",
        "garbled": "echo made-up",
    }
    for name, answer in answers.items():
        script = f"#!/bin/sh\necho {name} >> {tmp_path}/asked\n{answer}\n"
        write_files(tmp_path, {f"bin/docker-credential-{name}": script})
        (tmp_path / f"bin/docker-credential-{name}").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    config = {"credHelpers": {f"{name}.invalid": name for name in answers}}
    (docker_config / "config.json").write_text(json.dumps(config))
    return tmp_path / "asked"


def test_the_helpers_of_other_registries_are_not_asked(builder, helpers, build):
    assert build(f"FROM {SMALL_IMAGE}\nENV A=b")["Config"]["Env"][-1] == "A=b"
    assert not helpers.exists()


def test_a_failing_helper_costs_only_its_own_login(helpers, caplog):
    api = connect()
    images = Images(api, None)
    api._auth_configs.offer_for(["good.invalid/a:1", "expired.invalid/b", BASE_IMAGE])
    headers = {}
    api._set_auth_headers(headers)
    sent = json.loads(base64.urlsafe_b64decode(headers["X-Registry-Config"]))
    assert {registry: login["Username"] for registry, login in sent.items()} == {
        "good.invalid": "ada"
    }
    assert "going on without a login for expired.invalid" in caplog.text
    failing = images.failing_logins()
    assert sorted(failing) == ["expired.invalid", "garbled.invalid"]
    assert "token expired" in failing["expired.invalid"]
    assert "made-up" not in failing["garbled.invalid"]


def test_the_doctor_names_the_builder_and_the_logins_that_fail(builder, helpers):
    found = juror("doctor", "--json", expect=None).json()
    (builds,) = (it for it in found if it["name"] == "builds")
    assert builds["ok"] and builder in builds["detail"]
    logins = [it["detail"] for it in found if it["name"] == "login" and not it["ok"]]
    assert [detail.partition(":")[0] for detail in logins] == ["expired.invalid", "garbled.invalid"]


def test_the_doctor_fails_if_the_builder_does(docker_config, tmp_path, monkeypatch):
    script = """#!/bin/sh
[ "$2" = version ] && echo github.com/docker/buildx v9 && exit
echo 'ERROR: client version is too new' >&2; exit 1"""
    (write_files(tmp_path, {"bin/docker": script}) / "bin/docker").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("DOCKER_BUILDKIT", raising=False)
    found = juror("doctor", "--json", expect=1).json()
    (builds,) = (it for it in found if it["name"] == "builds")
    assert not builds["ok"]
    assert "too new" in builds["detail"] and "DOCKER_BUILDKIT=0" in builds["detail"]
