#!/usr/bin/env bash
# 10,000 walking NPCs, each with a Lua timer every second, beside 1,000 bots on two spaces. Exits
# non-zero if 1% of ticks overran, or the script failed.
# Usage: tests/bench/npcs.sh [SECONDS [NPCS [BOTS]]]. BUILD and PORT name the build and the first port.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
seconds=${1:-30} npcs=${2:-10000} bots=${3:-1000}
bin=${BUILD:-$here/../../build}/bin port=${PORT:-17800}
unset "${!ROAM_@}"
work=$(mktemp -d)
world=$work/world.yaml
sed "s/count: 10000/count: $npcs/" "$here/npcs.yaml" >"$world"
cp "$here/npcs.lua" "$work"
"$bin/roam" up --world "$world" --spaces 2 --gateways 1 --bots "$bots" --data "$work/data" \
    --port "$port" --http-port $((port + 1)) --monitor-port $((port + 2)) --redis-port $((port + 3)) \
    >"$work/log" 2>&1 &
up=$!
trap 'kill "$up" 2>/dev/null; wait "$up" || true; rm -rf "$work"' EXIT

redis() { redis-cli -p $((port + 3)) "$@" 2>/dev/null; }

# A figure, summed over the spaces.
total() {
    local sum=0 id value
    for id in $(redis SMEMBERS roam:spaces); do
        value=$(redis HGET "roam:space:$id" "$1")
        sum=$((sum + ${value:-0}))
    done
    echo "$sum"
}

redis_cpu_us() { redis INFO cpu | awk -F: '/^used_cpu_(sys|user):/ {s += $2} END {printf "%d", s * 1e6}'; }

until (($(total players) >= bots && $(total npcs) * 100 >= npcs * 99)); do
    ((SECONDS < 90)) || { tail "$work/log" >&2 && echo "npcs.sh: the world never filled" >&2 && exit 1; }
    sleep 1
done
sleep 10 # For the planner to even the load out.

names=(ticks_total overruns_total cpu_us_total npc_saves_total npc_handovers_total script_calls_total)
declare -A change
for name in "${names[@]}"; do change[$name]=$(total "$name"); done
redis_us=$(redis_cpu_us)
sleep "$seconds"
for name in "${names[@]}"; do change[$name]=$(($(total "$name") - change[$name])); done
redis_us=$(($(redis_cpu_us) - redis_us))

due=$((change[ticks_total] + change[overruns_total]))
share=$(awk "BEGIN {printf \"%.2f\", 100 * ${change[overruns_total]} / $due}")
echo "NPCs $(total npcs), players $(total players);" \
    "${change[overruns_total]} of $due ticks overran ($share%)"
echo "CPU per tick, mean of the spaces: median $(($(total tick_p50_us) / 2)) us," \
    "99th percentile $(($(total tick_p99_us) / 2)) us"
echo "Share of one core: both spaces $((change[cpu_us_total] / seconds / 10000))%," \
    "Redis $((redis_us / seconds / 10000))%"
echo "Each second: $((change[script_calls_total] / seconds)) Lua hooks," \
    "$((change[npc_saves_total] / seconds)) NPC rows written," \
    "$((change[npc_handovers_total] / seconds)) NPC handovers"
((change[overruns_total] * 100 < due && $(total script_errors_total) == 0))
