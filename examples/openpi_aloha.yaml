# The features of a policy that openpi serves with its ALOHA inputs, taken from the R1's cameras:
#   aim-teleop send policy ws://localhost:8000 --policy-features openpi_aloha.yaml
# The state and the actions are each arm's six joints in radians, and then its grip from 0 to 1.
version: 1
fps: 20  # The rate of the data that it was trained on. An export has 20, and ALOHA's own data 50.
channels_first: true
request:
  state: observation.state
  images:
    cam_high: observation.images.head
    cam_left_wrist: observation.images.left_hand
    cam_right_wrist: observation.images.right_hand
