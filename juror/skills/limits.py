"""The largest input that juror reads. Each limit is far above any real skill."""

#: One Markdown file of prose, ``SKILL.md`` included.
PROSE_FILE_BYTES = 8 * 2**20
#: All files of one skill.
SKILL_BYTES = 512 * 2**20
SKILL_FILES = 10_000
#: Folders within folders, in a skill and on the way to it.
FOLDER_DEPTH = 32
#: Folders visited in a search for skills, where links can multiply them.
SEARCHED_FOLDERS = 500_000
#: Longer frontmatter is read line by line instead of as YAML.
YAML_CHARACTERS = 64 * 2**10
