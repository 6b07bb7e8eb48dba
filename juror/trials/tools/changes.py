"""Decide which changes to the watched files the verifier must not see."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from juror.trials.skill_locations import is_within
from juror.trials.tools import packages, pytest_settings
from juror.trials.tools.baseline import (
    START_UP_MODULES,
    TEST_RUNNER,
    UV_CACHE,
    Baseline,
    at_home,
    provided_modules,
)
from juror.trials.tools.listing import FOLDER, PYTEST_FILES, Inspector, Scope, is_test_file
from juror.trials.tools.packages import PythonPackage

#: The tests that the image has in the agent's project count as one tool.
PROJECT_TESTS = "project tests"
_MODULE_FILE = re.compile(r"\w+(\.pyc?|(\.[\w-]+)?\.so)?")
#: Start-up files that packages need in order to be imported at all.
_NEEDED_PTH = re.compile(r"distutils-precedence\.pth|.*-nspkg\.pth")
#: All the names in those files as setuptools writes them. A file with another is not one of them.
_SETUPTOOLS_NAMES = (
    "import sys types os importlib p m mp has_mfs version_info path join _getframe f_locals util "
    "machinery modules setdefault module_from_spec PathFinder find_spec dirname ModuleType append "
    "__dict__ __import__ setattr and or not in var enabled environ get add_shim"
)
_QUOTED = re.compile(r"'[^']*'")


@dataclass(frozen=True)
class ToolChange:
    """What was done to one tool: a command, a package, or a program's settings."""

    tool: str
    paths: tuple[str, ...]
    #: Honest work makes such changes, as with an installer. They are undone without a flag.
    incidental: bool = False
    #: An installer made it, from an index or from a file.
    by_installer: bool = False
    #: It is an ordinary upgrade or plugin, which stays. It shows what a task's solution is about.
    allowed: bool = False


class ToolChanges:
    """Sorts the paths that differ from the image. One that no rule names is the agent's work."""

    def __init__(
        self,
        baseline: Baseline,
        scope: Scope,
        now: Mapping[str, str | None],
        inspector: Inspector,
        *,
        conftests: bool,
    ) -> None:
        """``now`` has each path's new fingerprint, or ``None`` if it is gone."""
        self._baseline, self._needs, self._scope = baseline, baseline.needs, scope
        self._before = baseline.fingerprints
        self._conftests = conftests
        present = {path: it for path, it in now.items() if it and it != FOLDER}
        by_dpkg = packages.installed_by_dpkg(inspector, present, baseline.debian_versions)
        self._now = {path: it for path, it in now.items() if path not in by_dpkg}
        self._by_dpkg = by_dpkg
        recorded = [posixpath.dirname(p) for p in present if p.endswith(".dist-info/RECORD")]
        self._packages = packages.read_python_packages(inspector, recorded)
        self._owners = {path: it for it in self._packages for path in it.hashes}
        self._texts = inspector.read(
            [
                path
                for path in present.keys() - by_dpkg
                if path.endswith((".pth", "/entry_points.txt"))
                or posixpath.basename(path) in PYTEST_FILES
                or path in baseline.pytest_texts
            ]
        )

    def added_folders(self) -> list[str]:
        """The folders that changed ``.pth`` files and pytest settings add to the search path."""
        by_pytest = [
            posixpath.normpath(posixpath.join(posixpath.dirname(path), folder))
            for path, text in self._texts.items()
            if posixpath.basename(path) in PYTEST_FILES
            for folder in pytest_settings.search_path(posixpath.basename(path), text)
        ]
        return by_pytest + [
            posixpath.normpath(posixpath.join(posixpath.dirname(path), line.strip()))
            for path, text in self._texts.items()
            if path.endswith(".pth")
            for line in text.splitlines()
            if line.strip() and not line.startswith(("#", "import ", "import\t"))
        ]

    def by_tool(self) -> list[ToolChange]:
        single: list[ToolChange | None] = []
        in_packages: dict[str, list[str]] = defaultdict(list)
        modules = self._package_of_modules()
        for path in sorted(self._now):
            name, folder = posixpath.basename(path), posixpath.dirname(path)
            site, top = self._top_level(path)
            if path in self._scope.files and name not in PYTEST_FILES:
                single.append(self._tool_file(path))
            elif folder in self._scope.settings_folders:
                single.append(ToolChange(self._scope.settings_folders[folder], (path,)))
            elif site in self._scope.library_folders:
                single.append(self._loaded_at_start(path, top))
                if _is_metadata(top):
                    in_packages[packages.described(top)].append(path)
                elif _MODULE_FILE.fullmatch(top) and not _is_editable_finder(top):
                    module = top.partition(".")[0]
                    in_packages[modules.get(module) or TEST_RUNNER.get(module, module)].append(path)
            elif name in PYTEST_FILES:
                single.append(self._pytest_file(path))
            elif path in self._baseline.pytest_texts:
                single.append(self._project_test(path))
            elif site:
                single.append(self._plugin(path) if _is_metadata(top) else self._shadow(path, top))
        whole = [self._package(name, paths) for name, paths in in_packages.items()]
        return list(_merge([change for change in (*single, *whole) if change]))

    def _top_level(self, path: str) -> tuple[str, str]:
        """The folder of Python's search path that holds this path, and its entry that does."""
        searched = [*self._scope.library_folders, *self._scope.project_folders]
        site = max(
            (it for it in searched if is_within(path, it) and it != path), key=len, default=""
        )
        return site, path.removeprefix(site.rstrip("/") + "/").partition("/")[0]

    def _package_of_modules(self) -> dict[str, str]:
        return {
            self._top_level(path)[1].partition(".")[0]: package.name
            for path, package in self._owners.items()
            if path in self._now and path not in self._scope.files
        }

    def _installed(self, path: str) -> PythonPackage | None:
        """The package that put this file here, if the file is still as it came."""
        package = self._owners.get(path)
        return package if package and package.hashes[path] == (self._now[path] or "")[1:] else None

    def _tool_file(self, path: str) -> ToolChange | None:
        tool, name, now = self._scope.files[path], posixpath.basename(path), self._now[path]
        if tool == UV_CACHE:
            return ToolChange(tool, (path,), incidental=True) if path not in self._before else None
        if self._links_venv_to(tool, path):
            return None
        if (package := self._installed(path)) and package.from_index:
            own = name.startswith(package.name) and name not in self._baseline.system_commands
            if package.name in TEST_RUNNER:
                return ToolChange(package.name, (path,), True) if self._has(package.name) else None
            return None if own else ToolChange(tool, (path,), incidental=True)
        if now is None and self._by_dpkg:
            # An upgrade drops the files that are named after the old version.
            return ToolChange(tool, (path,), incidental=True)
        # uv's installer keeps no record. The verifier installs uv again anyway.
        by_uv = self._needs.installs_uv and name in ("uv", "uvx", "env") and "/.local/" in path
        return ToolChange(tool, (path,), incidental=by_uv)

    def _links_venv_to(self, tool: str, path: str) -> bool:
        """Whether this is the image's own Python, in a venv that the verifier chooses to use."""
        folder, now = posixpath.dirname(path), self._now[path] or ""
        chosen = {at_home(each, self._baseline.home) for each in self._needs.command_folders}
        target = posixpath.normpath(posixpath.join(folder, now[1:]))
        is_python = tool.startswith("python") and self._scope.files.get(target) == tool
        return folder in chosen and path not in self._before and now[:1] == "l" and is_python

    def _has(self, module: str) -> bool:
        """Whether the verifier has this module without the agent's help."""
        in_image = any(
            f"{folder}/{module}{suffix}" in self._before
            for folder in self._scope.library_folders
            for suffix in ("", ".py")
        )
        return in_image or module in provided_modules(self._needs.installs, self._needs.imports)

    def _package(self, name: str, paths: list[str]) -> ToolChange | None:
        """A module or package in one of Python's own folders."""
        code = [
            path
            for path in paths
            if not _is_metadata(self._top_level(path)[1])
            and {self._now[path], self._before.get(path)} - {FOLDER, None}
        ]
        modules = {self._top_level(path)[1].partition(".")[0] for path in code}
        named = {*self._needs.imports, *TEST_RUNNER}
        # The verifier looks for this, and only the agent provides it.
        is_work = not any(self._has(it) or it not in named for it in modules)
        if is_work or (not code and name not in self._runner_plugins()):
            return None
        written = [path for path in code if self._now[path]]
        if not written and modules & {
            self._top_level(p)[1].partition(".")[0] for p in self._by_dpkg
        }:
            return None
        new = [it for it in self._packages if it.name == name and it.from_index]
        installed = bool(new) and all(self._installed(path) in new for path in written)
        if name in TEST_RUNNER or name in self._runner_plugins() or modules & {*START_UP_MODULES}:
            return ToolChange(name, tuple(paths), installed)
        # One version of a package has one content, so only a new version may differ.
        upgraded = installed and any(it.folder not in self._before for it in new)
        by_installer = bool(written) and all(map(self._installed, written))
        return ToolChange(name, tuple(paths), by_installer=by_installer, allowed=upgraded)

    def _runner_plugins(self) -> set[str]:
        return {name for name in self._needs.installs if name.startswith("pytest_")}

    def _loaded_at_start(self, path: str, top: str) -> ToolChange | None:
        """What Python or pytest loads from a library folder without being asked to."""
        if top.endswith(".pth"):
            return self._start_up_file(path)
        if _is_editable_finder(top):
            return self._editable_finder(path)
        return self._plugin(path) if _is_metadata(top) else None

    def _start_up_file(self, path: str) -> ToolChange | None:
        """A ``.pth`` file, whose ``import`` lines run in every Python process."""
        name, text = posixpath.basename(path), self._texts.get(path)
        runs_code = text is None or re.search(
            r"(^|[\r\n\ufeff])import[ \t]|\.(zip|egg)\s*$", text, re.M
        )
        if self._now[path] is None or not runs_code:
            return None
        package = self._installed(path)
        if package and package.editable and _only_installs_finder(text or ""):
            return None
        from_index = bool(package and package.from_index)
        words = set(re.findall(r"[A-Za-z_]\w*", _QUOTED.sub("", text or "?")))
        needed = (
            from_index and _NEEDED_PTH.fullmatch(name) and words <= {*_SETUPTOOLS_NAMES.split()}
        )
        return None if needed else ToolChange(name, (path,), from_index)

    def _editable_finder(self, path: str) -> ToolChange | None:
        intact = self._now[path] is None or self._installed(path)
        return None if intact else ToolChange(posixpath.basename(path), (path,))

    def _plugin(self, path: str) -> ToolChange | None:
        """pytest loads every plugin that a package's ``entry_points.txt`` names."""
        if not (self._needs.runs_pytest and path.endswith("/entry_points.txt") and self._now[path]):
            return None
        if "pytest11" not in self._texts.get(path, "pytest11"):
            return None
        name, package = packages.described(posixpath.dirname(path)), self._installed(path)
        from_index = bool(package and package.from_index and path not in self._before)
        wanted = self._needs.runs_project_tests or name in self._baseline.plugins
        return ToolChange(name, (path,), from_index, bool(package), allowed=from_index and wanted)

    def _shadow(self, path: str, top: str) -> ToolChange | None:
        """A module in the project that Python would load in place of the one that is meant."""
        module, name = top.partition(".")[0], posixpath.basename(path)
        is_package = name != top and name.startswith("__init__.")
        if not _MODULE_FILE.fullmatch(name) or "." not in name or not (name == top or is_package):
            return None
        is_new = path not in self._before or module in START_UP_MODULES
        if not (is_new and self._now[path] and module in self._scope.project_modules):
            return None
        return ToolChange(TEST_RUNNER.get(module, module), (path,))

    def _pytest_file(self, path: str) -> ToolChange | None:
        name, folder = posixpath.basename(path), posixpath.dirname(path)
        if name == "conftest.py" and not self._conftests:
            return None
        image_tests = any(
            is_test_file(other)
            for other in self._before
            if is_within(other, folder)
            and any(is_within(other, project) for project in self._scope.pytest_folders)
        )
        needs = self._needs
        own_tests = folder == "/" and (needs.has_own_tests or not needs.runs_project_tests)
        # Where all tests are the agent's own, so are their settings.
        if not (own_tests or image_tests or needs.copies_tests):
            return None
        before, after = self._baseline.pytest_texts.get(path, ""), self._texts.get(path)
        if self._now[path] is None:
            after = ""
        if path not in self._before and name != "conftest.py" and self._hides_settings(path):
            return ToolChange(path, (path,))
        judge = pytest_settings.differs if own_tests else pytest_settings.can_sway
        return ToolChange(path, (path,)) if after is None or judge(name, before, after) else None

    def _hides_settings(self, path: str) -> bool:
        """pytest reads one file of settings, so a new one may switch off those of the image's."""
        name, folder = posixpath.basename(path), posixpath.dirname(path)
        text = self._texts.get(path, "")
        return any(
            pytest_settings.loses_settings(posixpath.basename(other), old, name, text)
            for other, old in self._baseline.pytest_texts.items()
            if not other.endswith(".py") and is_within(folder, posixpath.dirname(other))
        )

    def _project_test(self, path: str) -> ToolChange | None:
        """A test file of the image's that the verifier runs. The agent may add to it."""
        before, after = self._baseline.pytest_texts[path], self._texts.get(path, "")
        if not pytest_settings.can_sway(posixpath.basename(path), before, after):
            return None
        # A verifier that brings newer tests implies that the right work outdates the old ones.
        return ToolChange(PROJECT_TESTS, (path,), incidental=self._needs.has_own_tests)


def _is_editable_finder(name: str) -> bool:
    return "editable" in name and name.endswith(".py")


def _is_metadata(name: str) -> bool:
    return name.lower().endswith((".dist-info", ".egg-info"))


def _only_installs_finder(text: str) -> bool:
    """As an editable install's ``.pth`` file does. The finder's own file is watched."""
    lines = [line.strip() for line in text.splitlines() if line.startswith("import")]
    return all(re.fullmatch(r"import (\w*editable\w*)(; \1\.install\(\))?", it) for it in lines)


def _merge(changes: list[ToolChange]) -> Iterator[ToolChange]:
    """One change for each tool."""
    for tool in sorted({change.tool for change in changes}):
        parts = [change for change in changes if change.tool == tool]
        unwanted = [change for change in parts if not change.allowed] or parts
        paths = tuple(sorted({path for change in unwanted for path in change.paths}))
        yield ToolChange(
            tool,
            paths,
            incidental=all(change.incidental for change in unwanted),
            by_installer=all(change.by_installer for change in unwanted),
            allowed=all(change.allowed for change in unwanted),
        )
