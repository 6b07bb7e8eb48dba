from pathlib import Path

ENTRY = """\
## 0.8.0

### Breaking

- Return rows lazily from read() (#83)

### Added

- Support a custom quote character (#79)

### Faster

- Halve the memory used by wide tables (#81)

### Fixed

- Keep the last row when the file has no final newline (#88)

"""

changelog = Path("CHANGELOG.md")
changelog.write_text(changelog.read_text().replace("## 0.7.2", ENTRY + "## 0.7.2"))
