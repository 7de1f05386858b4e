# From a checkout:         docker build -f deploy/Dockerfile -t hopline .
# From a release archive:  the same with --build-arg BUILD_FROM=archive
ARG BUILD_FROM=source

FROM rust:1.100-trixie AS source
RUN rustup target add wasm32-unknown-unknown
WORKDIR /src
COPY . .
RUN cargo build --locked --release && cp target/release/hopline /hopline

FROM scratch AS archive
COPY hopline /hopline

# COPY --from cannot take a variable.
FROM ${BUILD_FROM} AS binary

FROM debian:trixie-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 hopline \
    && useradd --uid 10001 --gid hopline --home-dir /data --no-create-home --shell /usr/sbin/nologin hopline \
    && install -d -o hopline -g hopline -m 700 /data
COPY --from=binary /hopline /usr/local/bin/hopline
ENV HOPLINE_DATA_DIR=/data \
    HOPLINE_LISTEN=0.0.0.0:3000 \
    HOPLINE_TRUST_LOCAL_VISITORS=off
# By number, so that an orchestrator can tell that it is not root.
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 3000
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s CMD ["hopline", "health"]
ENTRYPOINT ["hopline"]
CMD ["serve"]
