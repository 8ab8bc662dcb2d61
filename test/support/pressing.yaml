# A pin to press on, and a weight to lift.
version: 1
table_top: 0.9
parts:
  - {name: pin, fixed: true, cylinder: [0.0075, 0.06], xyz: [0.6, 0.1, 0.93], friction: 0.2}
  - {name: weight, cylinder: [0.025, 0.05], mass: 0.75, xyz: [0.58, 0.25, 0.925]}
