"""One file for each kind of operator."""
