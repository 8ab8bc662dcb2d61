# One message of /joint_states, as a control tick was given it.

float64 arrived  # s, on the steady clock
float64 stamp    # s, from its header
string[] name
float64[] position
