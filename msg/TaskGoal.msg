# One goal of a scene.

string name
string part
bool met
string message    # that it is met, or why not, such as "puck is 12 mm beside shelf"
float64 distance  # m from the place asked for
float64 angle     # rad from the orientation asked for; 0 if none is
string advice     # what to do with the part next; empty once the goal is met
