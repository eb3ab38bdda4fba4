"""Independent jobs on threads or a cluster, with the same result for any number of workers."""
