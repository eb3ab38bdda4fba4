"""Users' data files."""

from cxkit.io._kinds import Recording
from cxkit.io._read import read

__all__ = ["Recording", "read"]
