"""The tables of uploads. A change here needs a migration."""

import sqlalchemy as sa

METADATA = sa.MetaData()

UPLOADS = sa.Table(
    "evidence_uploads",
    METADATA,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("tenant", sa.String, nullable=False, index=True),
    sa.Column("size", sa.BigInteger, nullable=False),
    sa.Column("complete", sa.Boolean, nullable=False),
    # Epoch seconds. NULL once a case has read the upload.
    sa.Column("expires", sa.BigInteger, index=True),
)

CHUNKS = sa.Table(
    "evidence_upload_chunks",
    METADATA,
    sa.Column("upload_id", sa.String, sa.ForeignKey("evidence_uploads.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("path", sa.String, nullable=False),
    sa.Column("data", sa.LargeBinary, nullable=False),
)
