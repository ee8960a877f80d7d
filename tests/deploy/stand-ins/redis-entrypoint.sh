#!/bin/sh
# Flags and configuration files go to redis-server, which owns /data and does not run as root.
set -e
case $1 in -* | *.conf) set -- redis-server "$@" ;; esac
if [ "$1" = redis-server ] && [ "$(id -u)" = 0 ]; then
    chown -R redis .
    set -- setpriv --reuid redis --regid redis --clear-groups "$@"
fi
umask 0077
exec "$@"
