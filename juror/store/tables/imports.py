"""What has been imported."""

from sqlmodel import Field, SQLModel


class ImportedSource(SQLModel, table=True):
    """A file or folder that an import read, and that no output may overwrite."""

    __tablename__ = "imported_sources"

    #: The SHA-256 of its absolute path, so that a shared database does not give the path away.
    path_hash: str = Field(primary_key=True)
    #: The SHA-256 of a file's content, by which it is known after a move. NULL for a folder.
    content_hash: str | None = None
