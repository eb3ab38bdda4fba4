# Only compiled code uses this module; see numerics.pxd.
