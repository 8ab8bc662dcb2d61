# The RoCo challenge's gearbox task (rocochallenge/gearboxAssembly), with its names, frictions and layouts.
# The shapes are generated from its parts' measurements. See docs/gearbox.md.
version: 1
table_top: 0.9
drives: {arm: [1050, 100], fingers: [25000, 1000], sags: true, torso_pinned: true}

parts:
  - name: planetary_carrier
    mass: 0.277
    xyz: [0.60, 0, 0.9]
    scatter: {room: 0.08}
    friction: 0.01
    colour: [0.62, 0.65, 0.7]
    shapes:
      - generate: {washer: {radius: 0.069, height: 0.009, bore_radius: 0.0248}}
      - &pin
        generate: {pin: {radius: 0.0075, height: 0.03, foot_radius: 0.012, foot_heights: [0.009, 0.0135]}}
        colour: [0.85, 0.87, 0.9]
        fixture: pin_1
        xyz: [0, -0.054, 0]
      - {<<: *pin, fixture: pin_2, xyz: [-0.046765, 0.027, 0]}
      - {<<: *pin, fixture: pin_3, xyz: [0.046765, 0.027, 0]}

  - &gear
    generate:
      spur: {teeth: 12, module: 0.0045, height: 0.024, backlash: 0.0006, phase: 0.3927,
             bore_radius: 0.00765, lead_in: 0.003, keyways: [0.0255, 0.006]}
    mass: 0.1
    friction: 0.01
    scatter: &left {anywhere: true, x_within: [0.5, 0.7], y_within: [0, 0.4], room: 0.045}
    name: sun_planetary_gear_1
    fixture: sun_planetary_gear_1
    xyz: [0.56, 0.16, 0.9]
    colour: [0.9, 0.35, 0.25]
  - {<<: *gear, name: sun_planetary_gear_2, fixture: sun_planetary_gear_2,
     xyz: [0.68, 0.18, 0.9], colour: [0.2, 0.7, 0.45]}
  - {<<: *gear, name: sun_planetary_gear_3, fixture: sun_planetary_gear_3,
     xyz: [0.58, -0.16, 0.9], colour: [0.55, 0.4, 0.9], scatter: &right {<<: *left, y_within: [-0.4, 0]}}
  - {<<: *gear, name: sun_planetary_gear_4, fixture: sun_planetary_gear_4,
     xyz: [0.58, -0.27, 0.9], colour: [0.95, 0.78, 0.2], scatter: *right}

  - name: ring_gear
    xyz: [0.60, 0.345, 0.9]
    mass: 0.746
    friction: 0.01
    scatter: {<<: *left, y_within: [-0.4, 0.4], room: 0.11}
    colour: [0.25, 0.5, 0.85]
    shapes:
      - generate: {ring: {teeth: 36, module: 0.0045, height: 0.0244, backlash: 0.0006, phase: 0.04363, radius: 0.0975}}
      - generate: {washer: {radius: 0.0975, height: 0.00305, bore_radius: 0.0228}}
        xyz: [0, 0, 0.0244]
        colour: [0.6, 0.78, 1, 0.3]  # The lid is drawn clear, so that the gears can be seen.
      - generate: {washer: {radius: 0.035, height: 0.02, bore_radius: 0.0228}}
        xyz: [0, 0, 0.02745]
        fixture: ring_gear

  - name: planetary_reducer
    generate: {key: {radius: 0.0075, height: 0.09, keys: [0.0234, 0.0054], blade: 0.06, flare: [0.054, 0.0589]}}
    fixture: planetary_reducer
    xyz: [0.58, -0.38, 0.9]
    mass: 0.057
    friction: 0.01
    scatter: {<<: *left, y_within: [-0.4, 0.4], room: 0.05}
    colour: [0.93, 0.45, 0.16]

fixtures:
  - {name: centre, frame: planetary_carrier, point: [0, 0, 0.03], direction: [0, 0, -1]}

alike:
  - &gears [sun_planetary_gear_1, sun_planetary_gear_2, sun_planetary_gear_3, sun_planetary_gear_4]

# Depths are from the pins' tops, 30 mm over the carrier's underside.
goals:
  - &planet {part: sun_planetary_gear_1, on_axis: [pin_1, pin_2, pin_3], within: 0.0025, tilt: 0.0349, depth: [0.0187, 0.0207]}
  - {<<: *planet, part: sun_planetary_gear_2}
  - {<<: *planet, part: sun_planetary_gear_3}
  - {<<: *planet, part: sun_planetary_gear_4, on_axis: [centre], depth: [0.020, 0.022],
     mates: {parts: &planets [sun_planetary_gear_1, sun_planetary_gear_2, sun_planetary_gear_3],
             ratio: -1, steps: 12, within: 0.0698}}
  - {<<: *planet, part: ring_gear, on_axis: [centre], depth: [0.0191, 0.0211],
     mates: {parts: *planets, ratio: 0.333333, steps: 36, within: 0.02327}}
  - {<<: *planet, part: planetary_reducer, on_axis: [centre], depth: [0.0286, 0.0306],
     mates: {parts: [sun_planetary_gear_4], steps: 2, within: 0.05236}}

# The RoCo challenge's formula. It wants the reducer 7 mm higher than it sits, so a right assembly scores 5.
score:
  name: RoCo score
  points:
    - &on_pin {parts: *gears, of: [planetary_carrier], at: [0, -0.054, 0],
               within: 0.002, above: 0.012, angle: 0.2}
    - {<<: *on_pin, at: [-0.0471, 0.0268, 0]}
    - {<<: *on_pin, at: [0.0471, 0.0268, 0]}
    - {parts: [planetary_carrier], of: [ring_gear], within: 0.005, above: 0.004, angle: 0.2}
    - {parts: *gears, of: [ring_gear], within: 0.005, above: 0.004, angle: 0.2}
    - {parts: *gears, of: [planetary_reducer], within: 0.005, above: 0.002, angle: 0.2}
