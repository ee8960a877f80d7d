#!/bin/sh
# Stands before roam, roam-gateway and roam-space on the image's PATH, and turns what compose has
# mounted into their settings. An entry point would miss `docker compose exec space roam status`.
# A setting that is already there is left alone, so the image also serves without compose.
set -eu

# secret VARIABLE FILE [BEFORE AFTER]
secret() {
    if [ -r "$2" ] && [ -z "$(printenv "$1" "$1_FILE")" ]; then
        export "$1=${3:-}$(cat "$2")${4:-}"
    fi
}

secret ROAM_REDIS /secrets/redis/password redis://: @redis:6379
secret ROAM_CLUSTER_KEY /secrets/keys/cluster-key
secret ROAM_TOKEN_KEY /secrets/keys/token-key

if [ -n "${ROAM_WORLD_DIR:-}" ]; then
    export ROAM_WORLD="${ROAM_WORLD:-/world/world.yaml}"
else
    export ROAM_WORLD="${ROAM_WORLD:-/usr/share/roam/worlds/demo/world.yaml}"
fi

exec "/usr/bin/${0##*/}" "$@"
