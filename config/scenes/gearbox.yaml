# Three planet gears, to be seated on a carrier's pins by the R1. docs/scenes.md explains each key.
version: 1
table_top: 0.9

parts:
  - name: carrier
    fixed: true
    xyz: [0.60, 0, 0.9]
    # Outside this band, an arm meets a joint limit over one of the pins.
    scatter: {x: 0.02, y: 0.02, x_within: [0.59, 0.615]}
    friction: 0.2  # With more on the pins, gears jam.
    shapes:
      - {cylinder: [0.069, 0.009], xyz: [0, 0, 0.0045], colour: [0.62, 0.65, 0.7]}
      - &pin
        generate: {pin: {radius: 0.0075, height: 0.03, foot_radius: 0.012, foot_heights: [0.009, 0.0135]}}
        colour: [0.85, 0.87, 0.9]
        fixture: pin_1
        xyz: [0, -0.054, 0]
      - {<<: *pin, fixture: pin_2, xyz: [-0.046765, 0.027, 0]}
      - {<<: *pin, fixture: pin_3, xyz: [0.046765, 0.027, 0]}

  # The gears lie turned, so that seating one takes a spin.
  - &gear
    generate: {gear: {radius: 0.0315, height: 0.024, bore_radius: 0.00765, lead_in: 0.003}}
    mass: 0.1
    friction: 0.2
    name: gear_1
    fixture: gear_1
    xyz: [0.58, -0.25, 0.9]
    rpy: [0, 0, 0.5]
    colour: [0.9, 0.35, 0.25]
    scatter: {x: 0.02, y: 0.02}
  # These two keep to a narrow band in y, so that the fingers fit between them.
  - {<<: *gear, name: gear_2, fixture: gear_2, xyz: [0.58, 0.20, 0.9], rpy: [0, 0, -0.5],
     colour: [0.2, 0.7, 0.45], scatter: {x: 0.02, y: 0.006}}
  - {<<: *gear, name: gear_3, fixture: gear_3, xyz: [0.58, 0.30, 0.9], rpy: [0, 0, 0.4],
     colour: [0.55, 0.4, 0.9], scatter: {x: 0.02, y: 0.006}}

goals:
  - &seated {part: gear_1, on_axis: [pin_1, pin_2, pin_3], within: 0.002, depth: [0.018, 0.042], angle: 0.2}
  - {<<: *seated, part: gear_2}
  - {<<: *seated, part: gear_3}
