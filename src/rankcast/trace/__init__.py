"""The Trace table, and what every trace can do whatever its source."""
