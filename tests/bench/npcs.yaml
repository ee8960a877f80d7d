# The world of npcs.sh: NPCs that walk nearly all the time, spread over a square kilometre.
maps:
  - name: plain
    size: [1024, 1024]
script: npcs.lua
spawners:
  - {name: Walker, kind: 1, count: 10000, wander: 150, area: {min: [0, 0], max: [1024, 1024]}}
