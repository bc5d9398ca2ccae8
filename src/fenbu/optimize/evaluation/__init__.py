"""Getting values for points: in this process, in others, or on a cluster."""
