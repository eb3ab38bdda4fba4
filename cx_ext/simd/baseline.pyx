include "vector.pxi"
