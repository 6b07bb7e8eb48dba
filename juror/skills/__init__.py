"""Reading skills: frontmatter, Markdown blocks and files."""
