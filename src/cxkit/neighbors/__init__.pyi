from ._kdtree import KDTree as KDTree
