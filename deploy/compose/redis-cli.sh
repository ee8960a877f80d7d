#!/bin/sh
# redis-cli with the generated password, so that `docker compose exec redis redis-cli` just works.
REDISCLI_AUTH=$(cat /secrets/redis/password) exec /usr/local/bin/redis-cli "$@"
