"""Robot back ends: the ways in which joint states come in and joint commands go out."""
