"""Recording, reading, multiplying and exporting demonstrations, and evaluating a policy."""
