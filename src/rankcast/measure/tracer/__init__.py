"""The PMPI library, how it is built, and how its files become a Trace."""
