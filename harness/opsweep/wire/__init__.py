"""What passes between the parent and a worker, and the pipe that carries it."""
