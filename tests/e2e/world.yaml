# Two regions side by side, a spawn point 4 m west of their border, and a cellar behind a portal.
maps:
  - name: plain
    size: [256, 128]
    region_size: 128
    spawns: [[124, 64]]
    portals:
      - {min: [120, 96], max: [126, 102], map: cellar, to: [32, 32]}
  - name: cellar
    size: [64, 64]
    region_size: 128
movement:
  run_speed: 12
