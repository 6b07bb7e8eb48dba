"""Tell a verifier that could not install its tools from one that failed the agent.

Most verifiers install packages when they run, and write a reward of 0 if that fails.
"""

import re

_INSTALL = re.compile(
    r"\b(?:pip3?|apt-get|apt|apk|yum|dnf|npm|pnpm|yarn|conda|mamba|gem|cargo|uv)\b.*"
    r"\b(?:install|add|ci|sync)\b|\buvx\b|\buv run\b|\b(?:curl|wget)\b.*\|\s*(?:ba)?sh\b"
)
#: Installers that come with an image. A verifier that uses ``uv`` usually fetches it first.
_INSTALLER = re.compile(r"\b(?:pip3?|python3?|apt-get|apk|yum|dnf|npm|conda|gem|cargo|curl|wget)\b")
#: What installers say when a registry is out of reach or the machine refuses them.
_INSTALLER_GAVE_UP = re.compile(
    r"^(?:E: (?:Failed to fetch|Unable to fetch|Could not get lock)"
    r"|(?:error:|\s*\S) (?:Failed to (?:fetch|download)|Request failed after)"
    r"|curl: \((?:5|6|7|22|28|35|56|60)\)(?!.*(?:localhost|127\.0\.0\.1))"
    r"|npm (?:ERR!|error) (?:code (?:EAI_AGAIN|ENOTFOUND|ETIMEDOUT|ECONN\w+|E5\d\d)|network)"
    r"|ERROR: Could not install packages due to an OSError"
    r"|pip\._vendor\.\S*(?:Timeout|Connection|Protocol)Error"
    r"|error: externally-managed-environment).*",
    re.MULTILINE,
)
_UNRESOLVED = re.compile(
    r"(?:No matching distribution found for|Unable to locate package|E: Package '"
    r"|Failed building wheel for|Failed to build `?|Because(?: there is no version of)?"
    r"|404 Not Found - GET \S+/) ?([\w.-]+).*"
)
_NO_MODULE = re.compile(r"No module named '?(\w+)")
_NO_COMMAND = re.compile(
    r"(?<![\w./-])([\w.-]+): (?:command )?not found|No such file or directory: '([\w-]+)'"
)
_NO_BROWSER = re.compile(r"Executable doesn't exist at \S*ms-playwright\S*")
_TESTS_RAN = re.compile(
    r"\b\d+ (?:passed|failed)\b|^Ran \d+ tests?|^=+ test session starts", re.MULTILINE
)
#: Packages whose module or command has another name.
_PROVIDES = {
    "pillow": "pil",
    "pyyaml": "yaml",
    "beautifulsoup4": "bs4",
    "learn": "sklearn",
    "opencv": "cv2",
    "pymupdf": "fitz",
    "uv": "uvx",
}


def failed_install(script: str, output: str, tests_reported: bool) -> str | None:
    """The line that shows that the verifier's own install failed and cost it its verdict.

    An install that failed without consequence, or that installs the agent's work, does not count.
    """
    installs = _install_lines(script)
    if "playwright install" in script and (no_browser := _NO_BROWSER.search(output)):
        return no_browser[0][:200]
    if not installs:
        return None
    names = _names(" ".join(installs))
    failure = _INSTALLER_GAVE_UP.search(output) or _unresolved(installs, names, output)
    lacking = [m for m in _NO_MODULE.finditer(output) if m[1].lower() in names]
    # A package's commands may have any name, so after a failed install each missing one counts.
    lacking += [m for m in _NO_COMMAND.finditer(output) if failure or (m[1] or m[2]) in names]
    if tests_reported or _TESTS_RAN.search(output):
        evidence = failure if lacking else None
    elif lacking:
        evidence = failure or lacking[0]
    else:
        optional = all(re.search(r"\|\|\s*(true|:)\s*$", line) for line in installs)
        evidence = None if optional else failure
    return evidence[0].strip()[:200] if evidence else None


def is_install(line: str) -> bool:
    return bool(_INSTALL.search(line)) and not line.lstrip().startswith("#")


def lacks_installer(script: str, output: str) -> bool:
    """Whether an installer itself is missing, which the agent may have removed.

    One that the script installs first, as it may ``curl``, is missing because that failed.
    """
    installs = _install_lines(script)
    if _INSTALLER_GAVE_UP.search(output):
        return False
    packages = _names(" ".join(re.findall(r"\b(?:install|add)\s([^;&|\n]*)", "\n".join(installs))))
    used = set(_INSTALLER.findall(" ".join(installs)))
    installers = set() if "pip" in packages else used - packages
    missing = {m[1] or m[2] for m in _NO_COMMAND.finditer(output)}
    return not installers.isdisjoint(missing | set(_NO_MODULE.findall(output)))


def _install_lines(script: str) -> list[str]:
    return list(filter(is_install, script.replace("\\\n", " ").splitlines()))


def _unresolved(installs: list[str], names: set[str], output: str) -> re.Match[str] | None:
    """A package that the verifier asks for, by name or in a file of its own, and did not get."""
    from_file = any(re.search(r"-r\s+\S*(/tests/|/verifier/|dirname)", line) for line in installs)
    for match in _UNRESOLVED.finditer(output):
        if match[1].lower() in names or (from_file and not match[0].startswith("Because")):
            return match
    return None


def _names(installs: str) -> set[str]:
    """The words of the install commands, apart from paths, and what they provide."""
    words = " ".join(word for word in installs.lower().split() if not word.startswith(("/", ".")))
    names = {*re.findall(r"[\w.-]+", words), *re.findall(r"\w+", words)}
    names |= {name.replace("-", "_") for name in names}
    return names | {_PROVIDES[name] for name in names if name in _PROVIDES}
