"""The engine: a Trace and a Machine in, a Prediction out."""
