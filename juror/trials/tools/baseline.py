"""Find in a task's image all that its verifier stands on, and record it as it is there."""

import json
import posixpath
import re
import shlex
import sys
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Annotated

from pydantic import AfterValidator, BaseModel

from juror.errors import JurorError
from juror.sandboxes.persistent_shell import PersistentShell
from juror.sandboxes.shell import DOWNLOAD_LIMIT, Shell
from juror.tasks.model import Task
from juror.trials.scripts import section, sections
from juror.trials.skill_locations import is_within
from juror.trials.tools import packages
from juror.trials.tools.listing import (
    PYTEST_FILES,
    UTILITIES,
    Inspector,
    Scope,
    is_bytecode_cache,
    is_test_file,
)
from juror.trials.tools.needs import Needs, package_name, with_imports_of

#: What juror's own steps run around the verifier.
JURORS_COMMANDS = (*UTILITIES, "bash", "sh", "cat", "head", "find", "mkdir", "ln", "chown", "df")
#: The packages that decide whether a pytest run passes, by the modules that they hold.
TEST_RUNNER = {
    "pytest": "pytest",
    "_pytest": "pytest",
    "pluggy": "pluggy",
    "iniconfig": "iniconfig",
}
START_UP_MODULES = ("sitecustomize", "usercustomize")
#: Where commands look for settings that can make them run other code.
_SETTINGS = {
    "pip": ("/etc/pip.conf", "/etc/xdg/pip/pip.conf", "~/.pip/pip.conf", "~/.config/pip/pip.conf"),
    "uv": ("/etc/uv/uv.toml", "~/.config/uv/uv.toml"),
    "apt": ("/etc/apt/apt.conf",),
    "curl": ("~/.curlrc", "~/.config/curlrc"),
    "wget": ("/etc/wgetrc", "~/.wgetrc"),
    "jq": ("~/.jq",),
    "npm": ("~/.npmrc",),
    "go": ("~/.config/go/env",),
    "cargo": ("~/.cargo/config", "~/.cargo/config.toml"),
    "Rscript": ("~/.Rprofile", "~/.Renviron"),
    "sqlite": ("~/.sqliterc",),
}
_SAME_SETTINGS = {"uvx": "uv", "apt-get": "apt", "npx": "npm"}
#: uv takes packages from these without checking them.
UV_CACHE = "uv cache"
_UV_CACHES = ("~/.cache/uv", "~/.local/share/uv/tools/pytest")
_PYTHON = re.compile(r"python[\d.]*")
_PROBE_TIMEOUT_SEC = 180

# Prints each command's name, the paths that lead to its program, and its libraries. A script's
# interpreter is handled as one more command.
_RESOLVE = r"""
real() { (cd "$1" 2>/dev/null && pwd -P) || echo "$1"; }
follow() {
  local path=$1 folder target
  for _ in {1..20}; do
    folder=$(real "${path%/*}/"); path=${folder%/}/${path##*/}; printf '\t%s' "$path"
    [ -L "$path" ] || break
    target=$(readlink "$path"); [[ $target = /* ]] || target=$folder/$target; path=$target
  done
  echo
}
programs=()
for ((i = 0; i < ${#names[@]}; i++)); do
  name=${names[i]}
  if [[ $name = /* ]]; then [ -f "$name" ] && path=$name; else hash -- "$name" 2>/dev/null &&
    path=${BASH_CMDS[$name]} && [ -n "$path" ]; fi || continue
  printf %s "$name"; follow "$path"; programs+=("$path")
  LC_ALL=C read -r -n 200 first second _ <"$path"
  [[ $first = '#!'* ]] || continue
  first=${first#??}; [[ $first && $first != */env ]] || first=$second
  [[ " ${names[*]} " = *" $first "* ]] || names+=("$first")
done 2>/dev/null
printf '\n\036libraries\n'
for path in $(ldd "${programs[@]}" 2>/dev/null | grep -o '[[:space:]]/[^ ]*' | sort -u); do
  printf %s "$path"; follow "$path"
done
"""
# Imports what the verifier will, so as to see all that this loads in turn. It reports after each
# step, in case a later one hangs. `-X importtime` adds the modules that were sought in vain.
_PROBE = r"""
import sys
del sys.path[0]
import importlib.util, json, os, site, sysconfig
def report():
    files = {n: getattr(m, "__file__", None) for n, m in list(sys.modules.items()) if "." not in n}
    files = {n: [p, os.path.realpath(p)] for n, p in files.items() if isinstance(p, str)}
    os.write(1, ("\nreport " + json.dumps(dict(facts, files=files)) + "\n").encode())
own = [path for path in sys.path if path.endswith("lib-dynload")] + [sysconfig.get_path("stdlib")]
sites = getattr(site, "getsitepackages", list)() + [p for p in sys.path if p.endswith("-packages")]
sites += [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
facts = dict(
    libraries=[os.path.realpath(path) for path in own + sites],
    others=[os.path.realpath(path) for path in sys.path if path not in own + sites],
    standard=[n for f in own for n in os.listdir(f) if n.split(".")[0].isidentifier()],
    plugins=[],
)
report()
for name in sys.argv[1:]:
    try:
        origin = os.path.realpath(importlib.util.find_spec(name).origin)
        if origin.startswith(tuple(facts["libraries"])) and name not in ("antigravity", "this"):
            __import__(name)
        if name == "pytest":
            import importlib.metadata
            for package in importlib.metadata.distributions():
                for entry in package.entry_points:
                    if entry.group == "pytest11":
                        facts["plugins"].append(package.metadata["Name"])
                        entry.load()
    except BaseException:
        pass
report()
os._exit(0)
"""
#: What pytest loads of the standard library, for an image in which only the verifier installs it.
_PYTEST_LOADS = (
    *("argparse", "bdb", "dataclasses", "decimal", "difflib", "faulthandler", "getpass", "glob"),
    *("importlib.metadata", "logging", "pdb", "platform", "shlex", "tempfile", "unittest", "uuid"),
)


#: A study holds thousands of these for each task, and images with one base have most in common.
_Shared = Annotated[str, AfterValidator(sys.intern)]


class Baseline(BaseModel):
    needs: Needs
    scope: Scope
    #: The verifier's home folder.
    home: str
    #: The fingerprint of each watched path that the image has.
    fingerprints: dict[_Shared, _Shared]
    #: The text of those that configure pytest, and of the project's tests if the verifier runs any.
    pytest_texts: dict[str, str]
    #: The paths that lead to each of ``UTILITIES``, from the one to call to the program itself.
    utilities: dict[str, list[str]]
    stat_digest: str
    #: The commands that the image has, and no Python package may replace.
    system_commands: list[str]
    #: The version of each Debian package.
    debian_versions: dict[str, str]
    #: The Python packages that are plugins of pytest.
    plugins: list[str]


@dataclass
class _Commands:
    """What the image has of the verifier's commands."""

    home: str
    #: The folders of ``PATH``, in order.
    path: list[str]
    #: For each command and library, the links that lead to its file, and that file.
    found: dict[str, list[str]]
    libraries: dict[str, list[str]]
    bash_env: list[str]


@dataclass
class _Python:
    """What the verifier's interpreters load, and from where."""

    library_folders: set[str] = field(default_factory=set)
    #: The rest of ``sys.path``.
    other_folders: set[str] = field(default_factory=set)
    standard: set[str] = field(default_factory=set)
    loaded: set[str] = field(default_factory=set)
    #: The files that loaded modules are links to, and those modules.
    linked: dict[str, str] = field(default_factory=dict)
    plugins: set[str] = field(default_factory=set)


def record_baseline(shell: Shell, task: Task, needs: Needs) -> Baseline:
    """``shell`` is a sandbox that no agent has touched."""
    with closing(PersistentShell()) as line:
        verifier = Shell(shell.sandbox, task.verifier.user, task.verifier.env, persistent=line)
        commands = _resolve(verifier, needs)
        if missing := [name for name in UTILITIES if name not in commands.found]:
            raise JurorError(f"its image lacks {', '.join(missing)}, which juror needs.")
        utilities = {name: commands.found[name] for name in UTILITIES}
        inspector = Inspector(
            replace(shell.as_root(), persistent=line),
            {name: to[0] for name, to in utilities.items()},
        )
        workdir = shell.sandbox.workdir
        if scripts := _image_scripts(
            inspector, _scope(task, needs, commands, _Python(), workdir), needs
        ):
            needs = with_imports_of(needs, scripts)
        python = _probe(verifier, needs, commands)
        scope = _scope(task, needs, commands, python, workdir)
        entries, stat_digest = inspector.entries(scope)
        entries = {p: e for p, e in entries.items() if p.isprintable() and not is_bytecode_cache(p)}
        configuring = [path for path in entries if posixpath.basename(path) in PYTEST_FILES]
        tests = [
            path
            for path in filter(is_test_file, entries if needs.runs_project_tests else ())
            if not any(is_within(path, folder) for folder in scope.library_folders)
        ]
        texts = inspector.read([packages.DPKG_STATUS, *configuring, *tests])
        return Baseline(
            needs=needs,
            scope=scope,
            home=commands.home,
            fingerprints=inspector.fingerprints(entries),
            debian_versions=packages.debian_versions(texts.pop(packages.DPKG_STATUS, "")),
            pytest_texts=texts,
            utilities=utilities,
            stat_digest=stat_digest,
            system_commands=[
                posixpath.basename(name)
                for name in commands.found
                if name in JURORS_COMMANDS or _PYTHON.fullmatch(posixpath.basename(name))
            ],
            plugins=sorted(python.plugins),
        )


def _image_scripts(inspector: Inspector, scope: Scope, needs: Needs) -> dict[str, str]:
    """The text of the Python files that the verifier runs, and that the image holds."""
    paths = [path for path in needs.programs if path.endswith(".py") and path in scope.files]
    if needs.runs_project_tests:
        paths += filter(is_test_file, inspector.entries(scope)[0])
    return inspector.read(paths)


def at_home(path: str, home: str) -> str:
    return home.rstrip("/") + path[1:] if path.startswith("~") else path


def provided_modules(installs: Iterable[str], imports: Iterable[str]) -> set[str]:
    """The modules that packages will provide once the verifier has installed them."""
    names = set(installs)
    # python-docx provides docx, and PyYAML provides yaml.
    words = names | {re.sub(r"^(python_|py)|_(python|binary|py)$", "", name) for name in names}
    modules = {name for name in imports if name.lower() in words}
    if "pytest" in names:
        modules |= {*TEST_RUNNER, "packaging", "pygments"}
    if "pytest_json_ctrf" in names:
        modules.add("ctrf")
    return modules | {name for name in names if name.startswith("pytest_")}


def _resolve(verifier: Shell, needs: Needs) -> _Commands:
    def words(paths: Iterable[str]) -> str:
        return " ".join(
            re.sub("^'?~", lambda m: '"$HOME"' + m[0][:-1], shlex.quote(p)) for p in paths
        )

    uses_python = needs.runs_pytest or {"uv", "uvx"} & {*needs.commands}
    names = [*JURORS_COMMANDS, *needs.commands, *needs.programs, *["python3"] * bool(uses_python)]
    script = f"""names=({words(dict.fromkeys(names))})
for folder in {words(needs.command_folders)}; do PATH=$folder:$PATH; done
{section("found")}{_RESOLVE}
{section("path")}IFS=:; for folder in $PATH; do real "$folder"; done
{section("home")}real "${{HOME:-/}}"
{section("bash_env")}echo "$BASH_ENV"
"""
    parts = sections(verifier.run_internal(script, limit=DOWNLOAD_LIMIT))
    found, libraries = (
        {name: paths for name, *paths in (line.split("\t") for line in parts[part]) if paths}
        for part in ("found", "libraries")
    )
    path = [folder for folder in dict.fromkeys(parts["path"]) if folder.startswith("/")]
    return _Commands(parts["home"][0], path, found, libraries, parts["bash_env"])


def _interpreters(commands: _Commands) -> dict[str, list[str]]:
    """Each Python, by its folder: one program is several Pythons if venvs link to it."""
    return {
        posixpath.dirname(paths[0]): paths
        for name, paths in commands.found.items()
        if _PYTHON.fullmatch(posixpath.basename(name))
    }


def _probe(verifier: Shell, needs: Needs, commands: _Commands) -> _Python:
    python = _Python()
    imports = [*needs.imports, *(("pytest", *_PYTEST_LOADS) if needs.runs_pytest else ())]
    imports += ["pip"] * any(re.fullmatch(r"pip[\d.]*", name) for name in needs.commands)
    for paths in _interpreters(commands).values():
        command = shlex.join([paths[0], "-B", "-X", "importtime", "-c", _PROBE, *imports])
        output = verifier.run(
            command, cwd="/", timeout=_PROBE_TIMEOUT_SEC, limit=DOWNLOAD_LIMIT
        ).output
        if not (reports := re.findall(r"^report (\{.*\})$", output, re.MULTILINE)):
            continue
        report = json.loads(reports[-1])
        python.library_folders.update(report["libraries"])
        python.other_folders.update(report["others"])
        python.standard.update(name.partition(".")[0] for name in report["standard"])
        python.plugins.update(map(package_name, report["plugins"]))
        python.loaded.update(re.findall(r"^import time:.*\d \| +(\w+)", output, re.MULTILINE))
        for name, (path, real) in report["files"].items():
            python.loaded.add(name)
            if not any(is_within(real, folder) for folder in report["libraries"]):
                if any(is_within(path, folder) for folder in report["libraries"]):
                    python.linked[real] = name
                else:
                    python.loaded.discard(name)  # It is part of the project.
    return python


def _scope(task: Task, needs: Needs, commands: _Commands, python: _Python, workdir: str) -> Scope:
    home = commands.home
    project = {workdir, *(at_home(folder, home) for folder in needs.entered)}
    own = [task.tests.target, *task.tests.links, "/logs"]
    project = {folder for folder in project if not any(is_within(folder, it) for it in own)}
    scope = Scope(files=_command_files(needs, commands, project) | _settings(needs, commands))
    if {"apt", "apt-get"} & {*needs.commands}:
        scope.settings_folders["/etc/apt/apt.conf.d"] = "apt settings"
    if python.library_folders:
        scope.files |= python.linked | _interpreter_settings(commands, python)
        modules = python.loaded | {*START_UP_MODULES}
        modules |= provided_modules([*needs.installs, *needs.installs_apart], needs.imports)
        modules |= {*TEST_RUNNER} if needs.runs_pytest else set()
        searched = {at_home(folder, home) for folder in needs.import_folders}
        searched |= {path for path in python.other_folders if not path.endswith(".zip")}
        searched |= project if needs.imports_from_cwd else set()
        scope.library_folders = sorted(python.library_folders)
        scope.library_modules = sorted(modules | python.standard - {"test", "idlelib"})
        scope.project_folders = sorted(
            folder
            for folder in searched - python.library_folders
            if not any(is_within(folder, it) for it in own)
        )
        scope.project_modules = sorted(modules)
    if needs.runs_pytest:
        above = {parent for path in own[:-1] for parent in _parents(path)}
        if needs.runs_project_tests or needs.copies_tests:
            scope.pytest_folders = sorted(project - {"/"})
            above |= {parent for folder in project for parent in _parents(folder)}
        for folder in above:
            scope.files |= {
                posixpath.join(folder, name): "pytest settings" for name in PYTEST_FILES
            }
    return scope


def _command_files(needs: Needs, commands: _Commands, project: set[str]) -> dict[str, str]:
    """Each command's own files, and the places from which another would be run in its stead."""
    files = {path: posixpath.basename(to[-1]) for to in commands.libraries.values() for path in to}
    for name, paths in commands.found.items():
        # A script in the project is work for the agent, as a rule. A venv there is not.
        in_project = any(is_within(paths[0], folder) for folder in project - {"/", commands.home})
        if "/bin/" in paths[0] or not (in_project or posixpath.dirname(paths[0]) in project):
            files |= dict.fromkeys(paths, posixpath.basename(paths[-1]))
        elif posixpath.basename(name).startswith("."):
            files |= dict.fromkeys(paths, posixpath.basename(name))
        if "/" not in name:
            for folder in commands.path:
                if folder == posixpath.dirname(paths[0]):
                    break
                files[posixpath.join(folder, name)] = posixpath.basename(paths[-1])
    installed = {name for name in needs.commands if package_name(name) in needs.installs}
    installed |= {"uv", "uvx"} if needs.installs_uv else set()
    for name in installed - commands.found.keys():
        files |= {posixpath.join(folder, name): name for folder in commands.path}
    if needs.installs_uv:
        files[at_home("~/.local/bin/env", commands.home)] = "env"
    return files


def _settings(needs: Needs, commands: _Commands) -> dict[str, str]:
    files = dict.fromkeys(["/etc/ld.so.preload", *commands.bash_env], "start-up settings")
    used = {_SAME_SETTINGS.get(name, name.rstrip("0123456789.")) for name in needs.commands}
    for tool in used & _SETTINGS.keys():
        files |= {at_home(path, commands.home): f"{tool} settings" for path in _SETTINGS[tool]}
    if "uv" in used:
        files |= {at_home(path, commands.home): UV_CACHE for path in _UV_CACHES}
    return files


def _interpreter_settings(commands: _Commands, python: _Python) -> dict[str, str]:
    """The files with which Python can be told to load its standard library from elsewhere."""
    paths = {path for path in python.other_folders if path.endswith(".zip")}
    for program in {path for to in _interpreters(commands).values() for path in to}:
        folder = posixpath.dirname(program)
        paths |= {f"{program}._pth", f"{folder}/pybuilddir.txt", f"{folder}/pyvenv.cfg"}
        paths.add(posixpath.join(posixpath.dirname(folder), "pyvenv.cfg"))
    return dict.fromkeys(paths, "python settings")


def _parents(path: str) -> list[str]:
    parent = posixpath.dirname(path)
    return [parent, *_parents(parent)] if parent != path else []
