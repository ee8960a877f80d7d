#!/bin/sh
# Runs before the other services. It keeps any secret that is already there.
set -eu

# The volumes guard these files, not their modes: Redis reads its own as another user.
generate() {
    [ -s "$1" ] && return
    head -c 32 /dev/urandom | od -An -v -tx1 | tr -d ' \n' >"$1.new"
    mv "$1.new" "$1"
    echo "generated $1"
}

generate /secrets/redis/password
generate /secrets/keys/cluster-key
generate /secrets/keys/token-key
echo "requirepass $(cat /secrets/redis/password)" >/secrets/redis/redis.conf.new
mv /secrets/redis/redis.conf.new /secrets/redis/redis.conf

if [ -n "${ROAM_WORLD_DIR:-}" ]; then
    if [ ! -r /world/world.yaml ]; then
        echo "ROAM_WORLD_DIR is $ROAM_WORLD_DIR, but that has no world.yaml that everyone may read" >&2
        exit 1
    fi
    roam check /world/world.yaml
fi

echo "play at http://$PLAY/, connect clients to $CONNECT, watch at http://$WATCH/"
