"""One module for each file format that is not a rankcast trace or machine."""
