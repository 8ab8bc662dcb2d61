# An example for the R1: the left arm lifts a gear and puts it back.
#   aim-teleop send keyboard --script config/waypoints.yaml    (then T)
#   aim-teleop send script config/waypoints.yaml
version: 1
waypoints:
  - {arm: L, frame: gear_2, xyz: [0, 0, 0.07], rpy_deg: [180, 0, -30], grip: 1, speed: 0.2}
  - {arm: L, by: [0, 0, -0.056], mode: insert, speed: 0.05, grip: 0.5}
  - {arm: L, by: [0, 0, 0.05], mode: insert, speed: 0.05, wait: 1}
  - {arm: L, by: [0, 0, -0.05], mode: insert, speed: 0.05, grip: 1}
  - {arm: L, by: [0, 0, 0.056], mode: insert, speed: 0.05}
  - {arm: L, home: true}
