from ._assembly.recording import Recording as Recording
from ._layout import Layout as Layout
from ._read import read as read
