"""A scene as data: obstacles, parts, fixtures, a layout for each seed, and goals. It knows no simulator."""
