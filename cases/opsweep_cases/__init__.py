"""Cases: what they are, how their ids read, their input data and the families that list them."""
