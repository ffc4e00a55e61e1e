"""A batch's inputs and expected outputs, and the verdict on what a backend gave for them."""
