# A yard in which the game's engine moves the characters, and the server checks what they report.
name: yard
movement:
  mode: reported
maps:
  - name: yard
    size: [256, 256]
    origin: [-128, -128]
    region_size: 128       # four regions meet at the origin
    boxes:
      - {min: [-20, 0, 24], max: [-4, 3, 25]}                 # a wall
      - {min: [14, 0, 10], max: [20, 3, 14], stairs: +x}      # stairs up to a deck
      - {min: [20, 2.5, 6], max: [32, 3, 18]}
      - {min: [-16, 0, -12], max: [-14, 1, -10]}              # a crate to jump on
    spawns:
      - {min: [-8, -8], max: [-4, -4]}
