"""The parent's side of the pipe: starts workers, feeds them batches and settles the blame."""
