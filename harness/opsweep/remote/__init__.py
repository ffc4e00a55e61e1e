"""What pytest's workers need, here or on other machines, and a way to the backends there."""
