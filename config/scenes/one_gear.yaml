# One planet gear for any of the carrier's pins, in wide layouts: a task that is quick to teach.
# docs/learning.md walks through it, and docs/scenes.md explains each key.
version: 1
table_top: 0.9

parts:
  - name: carrier
    fixed: true
    xyz: [0.60, 0, 0.9]
    scatter: {x: 0.05, y: 0.05, yaw: 0.6, x_within: [0.555, 0.6], room: 0.08}  # Further in x, a pin is out of reach.
    friction: 0.2
    shapes:
      - {cylinder: [0.069, 0.009], xyz: [0, 0, 0.0045], colour: [0.62, 0.65, 0.7]}
      - &pin
        generate: {pin: {radius: 0.0075, height: 0.03, foot_radius: 0.012, foot_heights: [0.009, 0.0135]}}
        colour: [0.85, 0.87, 0.9]
        fixture: pin_1
        xyz: [0, -0.054, 0]
      - {<<: *pin, fixture: pin_2, xyz: [-0.046765, 0.027, 0]}
      - {<<: *pin, fixture: pin_3, xyz: [0.046765, 0.027, 0]}

  - name: planet
    generate: {gear: {radius: 0.0315, height: 0.024, bore_radius: 0.00765, lead_in: 0.003}}
    mass: 0.1
    friction: 0.2
    fixture: planet
    xyz: [0.58, -0.22, 0.9]
    colour: [0.9, 0.35, 0.25]
    scatter: {x: 0.05, y: 0.05, yaw: 0.6, room: 0.045}

goals:
  - {part: planet, on_axis: [pin_1, pin_2, pin_3], within: 0.002, depth: [0.018, 0.042], angle: 0.2}
