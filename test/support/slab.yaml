# A fixed part that tests move to wherever an arm is to press on it.
version: 1
parts:
  - {name: slab, fixed: true, box: [0.12, 0.12, 0.04], xyz: [3, 3, 3]}
