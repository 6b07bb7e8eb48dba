import pytest

from juror.errors import JurorError
from juror.tasks.compose import Compose, Mount, Service, read_compose
from juror.tasks.load import load_task
from tests.tasks.folders import make_task


def compose(text, variables=None, toml="", files=None):
    files = {"environment/docker-compose.yaml": text, **(files or {})}
    return read_compose(load_task(make_task(toml=toml, files=files)), variables or {})


def test_only_the_yaml_spelling_is_a_compose_file():
    task = load_task(make_task(files={"environment/docker-compose.yml": "services: {db: {}}"}))
    assert read_compose(task, {}) == Compose(Service("main"))


def test_harbors_variables_are_supplied_and_its_log_mounts_dropped(tmp_path):
    found = compose("""
    services:
      main:
        build: {context: "${CONTEXT_DIR}"}
        image: ${MAIN_IMAGE_NAME}
        network_mode: ${NETWORK_MODE:-bridge}
        environment: ["TESTS=${TEST_DIR}", "SIZE=$CPUS/$MEMORY"]
        volumes: ["${HOST_VERIFIER_LOGS_PATH:-./logs}:${ENV_VERIFIER_LOGS_PATH}"]
        deploy: {resources: {limits: {cpus: "${CPUS}"}}}
    """)
    context = tmp_path / "task/environment"
    env = {"TESTS": "/tests", "SIZE": "1/2048M"}
    assert found == Compose(Service("main", None, context, context / "Dockerfile", env=env))


def test_only_allowed_host_variables_are_read(monkeypatch):
    monkeypatch.setenv("TOKEN", "secret")
    monkeypatch.setenv("BARE", "secret")
    text = """
    services:
      main:
        environment: ["TOKEN=${TOKEN}", "REGION=${REGION:-eu}", BARE, GIVEN, "PRICE=$$5"]
        volumes: ["${AUTH}:/auth"]
    """
    found = compose(text, {"GIVEN": "a: [b"})
    assert found.main.env == {"TOKEN": "", "REGION": "eu", "GIVEN": "a: [b", "PRICE": "$5"}
    assert found.main.mounts == ()
    required = {name for name, optional in found.wanted.items() if not optional}
    assert (required, len(found.wanted)) == ({"TOKEN", "AUTH"}, 5)


def test_the_tasks_own_variables_and_env_files_need_no_consent():
    found = compose(
        "services: {main: {env_file: app.env, environment: {A: $DOT, B: $OWN, C: 3, D: true}}}",
        toml='[environment.env]\nOWN = "own"',
        files={
            "environment/.env": "DOT=dot # why\r\n",
            "environment/app.env": "# note\nexport E=\"$DOT x\"\nF='$DOT'\nA=lost\n",
        },
    )
    assert found.main.env == {
        "A": "dot",
        "B": "own",
        "C": "3",
        "D": "true",
        "E": "dot x",
        "F": "$DOT",
    }
    assert found.wanted == {}


def test_services_come_in_dependency_order_with_their_settings():
    found = compose("""
    x-shared: &shared {image: python:3.12-slim, restart: always}
    services:
      main:
        depends_on: {seed: {condition: service_completed_successfully}}
      seed:
        image: ${MAIN_IMAGE_NAME}
        command: sh -c 'echo "a b"'
        links: ["db:store"]
      db:
        <<: *shared
        user: 999
        hostname: database
        shm_size: 64mb
        extra_hosts: {old: 10.0.0.1}
        healthcheck: {test: pg_isready, interval: 1m30s, retries: 2}
      debug: {image: x, profiles: [debug]}
    """)
    db, seed = found.services
    assert (db.user, db.aliases, db.shm_size) == ("999", ("database", "store"), 64 * 2**20)
    assert db.extra_hosts == ("old:10.0.0.1",)
    assert db.healthcheck["Test"] == ["CMD-SHELL", "pg_isready"]
    assert (db.healthcheck["Interval"], db.healthcheck["Retries"]) == (90 * 10**9, 2)
    assert (seed.needs_completion, db.needs_completion) == (True, False)
    assert seed.command == ["sh", "-c", 'echo "a b"']
    assert (seed.image, seed.dockerfile.name) == (None, "Dockerfile")
    assert found.unsupported == ()


def test_all_that_reaches_the_host_is_reported(tmp_path):
    main = compose("""
    services:
      main:
        privileged: true
        cap_add: [NET_ADMIN]
        devices: [/dev/fuse]
        network_mode: host
        ipc: host
        tmpfs: /run:size=1m
        volumes:
          - ../../up:/up:ro,z
          - data:/data
          - /anonymous
          - {type: bind, source: in, target: /in}
    """).main
    assert (main.privileged, main.cap_add, main.devices) == (True, ("NET_ADMIN",), ("/dev/fuse",))
    assert main.host_namespaces == ("network", "ipc")
    assert main.mounts == (
        Mount("bind", f"{tmp_path}/up", "/up", read_only=True),
        Mount("volume", "data", "/data"),
        Mount("volume", None, "/anonymous"),
        Mount("bind", f"{tmp_path}/task/environment/in", "/in"),
        Mount("tmpfs", None, "/run"),
    )


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("services: {main: {sysctls: {a: 1}, x-note: 1}}", "sysctls (in 'main')"),
        ("services: {main: {build: {ssh: [default]}}}", "build.ssh"),
        ("services: {main: {network_mode: 'service:db'}}", "network_mode: service:db"),
        ("services: {main: {deploy: {resources: {reservations: {devices: [1]}}}}}", "a GPU"),
        ("services: {main: {env_file: ../../outside.env}}", "a path outside the task"),
        ("services: {db: {build: ../..}}", "a path outside the task"),
        ("services: {db: {image: x, networks: [back]}}", "separate networks"),
        ("services: {db: {image: x, depends_on: [main]}}", "starts after 'main'"),
        ("volumes: {data: {driver_opts: {o: bind}}}", "driver_opts (in the volume 'data')"),
        ("networks: {default: {internal: true}}", "internal (in the network 'default')"),
        ("include: [other.yaml]", "include"),
    ],
)
def test_what_is_not_carried_is_named(text, named):
    assert named in compose(text).unsupported[0]


def test_a_key_with_no_value_is_as_if_absent():
    text = "services:\n  main:\n    environment:\n    volumes:\nvolumes:\n"
    assert compose(text) == Compose(Service("main"))


ALIASES = "a0: &a0 [1]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("services: [", "not valid YAML"),
        ("services: {db: {}}", "'db' needs an 'image' or a 'build'"),
        ("services: {main: {depends_on: [db]}}", "depends on no such 'db'"),
        ("services: {a: {depends_on: [b]}, b: {depends_on: [a]}}", "wait for each other"),
        ("services: {main: {healthcheck: {interval: soon}}}", "'soon' is not a duration"),
        ('services: {main: {command: "a \'b"}}', "services.main.command"),
        pytest.param(ALIASES, "too large or too deep", id="aliases"),
        ("a: &a [*a]", "too large or too deep"),
    ],
)
def test_a_broken_file_is_named_with_its_cause(text, message):
    with pytest.raises(JurorError, match=rf"docker-compose\.yaml: .*{message}"):
        compose(text)
