# Write a file named .env beside this one, then run `docker compose up --detach --build`:
#
#   DOMAIN=go.example.com
#   POSTGRES_PASSWORD=      what `openssl rand -hex 24` prints; it goes into a URL unescaped
#   BUILD_FROM=archive      only in a release archive, which has the binary and no source
#
# Further HOPLINE_ settings in that file reach the nodes and the worker. Behind a CDN, add
# HOPLINE_TRUSTED_PROXIES=cloudflare, or the CDN's ranges. Caddy is trusted in any case.
name: hopline

x-service: &service
  restart: unless-stopped
  stop_grace_period: 45s
  logging:
    driver: local # Unlike the default, it rotates.

x-settings: &settings
  HOPLINE_BASE_URL: https://${DOMAIN:?set it to the host name of your short links}
  HOPLINE_DATABASE_URL: postgres://hopline:${POSTGRES_PASSWORD:?make one with openssl rand -hex 24}@postgres/hopline
  HOPLINE_REDIS_URL: redis://redis:6379
  HOPLINE_TRUSTED_PROXIES: ${PROXY_SUBNET:-10.213.0.0/24}${HOPLINE_TRUSTED_PROXIES:+,${HOPLINE_TRUSTED_PROXIES}}
  HOPLINE_TRUST_LOCAL_VISITORS: "off"
  # The worker has no other port for its health check.
  HOPLINE_METRICS_LISTEN: 0.0.0.0:9000
  HOPLINE_LOG_FORMAT: json

x-hopline: &hopline
  <<: *service
  build:
    context: ..
    dockerfile: deploy/Dockerfile
    args:
      BUILD_FROM: ${BUILD_FROM:-source}
  env_file:
    - path: .env
      required: false
  environment: *settings
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  ulimits:
    nofile: 65536
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy

x-node: &node
  <<: *hopline
  command: [serve, --no-workers]
  environment:
    <<: *settings
    # Longer than the Caddyfile's health_interval, so that Caddy lets go of a node before it closes.
    HOPLINE_DRAIN_SECONDS: "5"
  networks: [default, proxy, stores]

services:
  caddy:
    <<: *service
    image: caddy:2
    environment:
      DOMAIN: ${DOMAIN}
      NODES: node1:3000 node2:3000
    # IPv4 only: Docker relays IPv6 into an IPv4 network from its own address, so those visitors would count as one.
    ports: ["0.0.0.0:80:80", "0.0.0.0:443:443", "0.0.0.0:443:443/udp"]
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - caddy:/data
    networks: [public, proxy]

  # A volume each: a journal has one writer, and its clicks must outlast the container.
  node1:
    <<: *node
    volumes: ["node1:/data"]
  node2:
    <<: *node
    volumes: ["node2:/data"]

  worker:
    <<: *hopline
    command: [worker]
    networks: [default, stores]

  postgres:
    <<: *service
    image: postgres:18
    environment:
      POSTGRES_USER: hopline
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    # Parallel queries outgrow Docker's 64 MB.
    shm_size: 256mb
    healthcheck:
      # Over TCP, since the temporary server of the first start answers on the socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=hopline]
      interval: 5s
      start_period: 60s
    volumes: ["postgres:/var/lib/postgresql"]
    networks: [stores]

  redis:
    <<: *service
    image: redis:8
    # Redis holds nothing that cannot be rebuilt.
    command: [redis-server, --save, "", --maxmemory, 256mb, --maxmemory-policy, allkeys-lru]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s
    networks: [stores]

networks:
  # Caddy is not on `default`, so it can only reach the nodes from the subnet that they trust.
  public:
  proxy:
    internal: true
    ipam:
      config:
        - subnet: ${PROXY_SUBNET:-10.213.0.0/24}
  stores:
    internal: true

volumes:
  caddy:
  node1:
  node2:
  postgres:
