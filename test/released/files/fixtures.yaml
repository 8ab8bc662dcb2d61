version: 1
fixtures:
  - {name: pin_1, frame: carrier, point: [0, -0.054, 0.03], direction: [0, 0, -1]}
  - {name: peg, frame: torso, point: [0.547, 0.379, 0.280], direction: [0.7601, -0.2788, -0.587]}
