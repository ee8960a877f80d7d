# Stand-ins for the official redis and haproxy images, with Debian's builds of both. They follow
# the real ones in what docker-compose.yml relies on: entry point, user, paths and stop signal.
ARG BASE
FROM ${BASE} AS servers
RUN groupadd -r -g 999 redis && useradd -r -g redis -u 999 redis \
    && apt-get update -qq \
    && apt-get install -y -qq --no-install-recommends redis-server haproxy \
    && groupmod -g 99 haproxy && usermod -u 99 haproxy \
    && rm -rf /var/lib/apt/lists/* /etc/redis /etc/haproxy \
    && ln -s /usr/bin/redis-* /usr/local/bin/ && ln -s /usr/sbin/haproxy /usr/local/sbin/

FROM servers AS redis
RUN install -d -o redis -g redis /data
COPY redis-entrypoint.sh /usr/local/bin/docker-entrypoint.sh
VOLUME /data
WORKDIR /data
ENTRYPOINT ["docker-entrypoint.sh"]
CMD ["redis-server"]

FROM servers AS haproxy
COPY haproxy-entrypoint.sh /usr/local/bin/docker-entrypoint.sh
STOPSIGNAL SIGUSR1
USER haproxy
WORKDIR /var/lib/haproxy
ENTRYPOINT ["docker-entrypoint.sh"]
CMD ["haproxy", "-f", "/usr/local/etc/haproxy/haproxy.cfg"]
