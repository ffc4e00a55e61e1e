"""What people read. Reports are made from saved results alone."""
