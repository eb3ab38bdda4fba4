# Only compiled code uses this module; see kraskov_flat.pxd.
