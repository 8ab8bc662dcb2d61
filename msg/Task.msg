# How the scene's goals stand. It is latched, and published whenever its words change.

std_msgs/Header header
string scene      # its name or path, as it was given
uint32 seed       # of the layout
uint32 resets     # of the scene, since the simulator started
TaskGoal[] goals  # in the order of the scene's file
string score      # in words, if the scene has one besides its goals
