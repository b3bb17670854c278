"""Predict how an MPI program will run on a machine that you don't have."""
