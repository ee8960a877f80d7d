# The CPU costs of run.sh's runs as stacked bars, in SVG.
include "rows";

def parts: {gateway: "#2b6cb0", spaces: "#dd8a1e", redis: "#b8403a", floor: "#8a929c"};

def bar($name; $title):
    named($name) | map(select(counts)) | group_by(.players)[]
    | {title: "\($title), \(.[0].players)", costs: (
        if $name == "floor" then {floor: (map(.us_per_player_s) | median)}
        else . as $runs | [("gateway", "spaces", "redis") as $part
            | {($part): ($runs | map(cost($part)) | median)}] | add end)};

def text($x; $y; $anchor): "<text x='\($x | round)' y='\($y)' text-anchor='\($anchor)'>\(.)</text>";
def box($x; $y; $width; $height):
    "<rect x='\($x | fixed(1))' y='\($y)' width='\($width | fixed(1))' height='\($height)' fill='\(parts[.])'/>";

def plot:
    [bar("floor"; "The floor"), bar("unbatched"; "Each input its own packet"), bar("batched"; "Batched"),
     bar("plain"; "Batched"), bar("curve"; "With CURVE"), bar("tls"; "With TLS"), bar("erratic"; "Erratic"), bar("crowd"; "Crowd"),
     bar("spaces_1"; "1 space"), bar("spaces_8"; "8 spaces"), bar("capacity"; "2 spaces")]
    | (460 / (map(.costs | add) | max // 1)) as $scale
    | "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 740 \(60 + 24 * length)' font-family='sans-serif' font-size='13'>",
      "<rect width='100%' height='100%' fill='white'/>",
      ("CPU, µs per player-second" | text(220; 24; "end")),
      (parts | keys_unsorted | to_entries[] | (230 + 90 * .key) as $x
          | .value | box($x; 13; 12; 12), text($x + 17; 24; "start")),
      (to_entries[] | (44 + 24 * .key) as $y | .value
          | (.title | text(220; $y + 13; "end")),
            (foreach (.costs | to_entries[]) as $part (230; . + $part.value * $scale;
                . as $right | $part.key | box($right - $part.value * $scale; $y; $part.value * $scale; 17))),
            (.costs | add as $all | $all | round | text(236 + $all * $scale; $y + 13; "start"))),
      "</svg>";
