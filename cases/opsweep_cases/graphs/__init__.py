"""What the operator `graph` is made of: its nodes, its data, its traits and its shrink steps."""
