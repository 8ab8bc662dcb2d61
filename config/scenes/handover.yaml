# A baton that the left hand picks up and passes to the right, which puts it on a pad: `./run scene:=handover`.
# config/handover_waypoints.yaml does it.
version: 1
table_top: 0.9

parts:
  - name: baton
    box: [0.025, 0.2, 0.025]
    mass: 0.05
    xyz: [0.55, 0.2, 0.9125]
    colour: [0.95, 0.78, 0.2]
    scatter: {x: 0.05, y: 0.05, yaw: 0.6}
  - name: pad
    fixed: true
    box: [0.1, 0.24, 0.004]
    xyz: [0.55, -0.22, 0.902]
    colour: [0.2, 0.7, 0.45]
    scatter: {x: 0.05, y: 0.05, yaw: 0.6}

goals:
  - {part: baton, rests_on: pad}
