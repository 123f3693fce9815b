FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target \
    cargo build --locked --release -p sleuth-cli \
    && cp target/release/sleuth /usr/local/bin/

# `make check-install` carries out this stage without Docker.
FROM debian:bookworm-slim
# Debian drops a version from its archive at the next security update, so none can be pinned.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        bubblewrap ca-certificates chromium curl ffmpeg fonts-dejavu-core fonts-noto-color-emoji \
        python3 python3-pip tesseract-ocr tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 sleuth
COPY --from=build /usr/local/bin/sleuth /usr/local/bin/

USER 1000
ENV HOME=/home/sleuth SLEUTH_HOME=/home/sleuth/data SLEUTH_CACHE=/home/sleuth/cache
WORKDIR /home/sleuth
# Bakes in Python and Whisper. The stand-in key is sent nowhere: it keeps the embedded chat model
# out. No model's code runs here, and a builder may offer no sandbox, so this step asks for none.
RUN GOOGLE_API_KEY=stand-in SLEUTH_SANDBOX=none sleuth doctor --prepare

EXPOSE 7860
HEALTHCHECK --interval=30s --timeout=10s --start-period=30s \
    CMD ["curl", "--fail", "--silent", "--noproxy", "*", "http://127.0.0.1:7860/healthz"]
# Chromium leaves orphans, which process 1 must reap.
ENTRYPOINT ["tini", "--", "sleuth"]
CMD ["serve", "--host", "0.0.0.0", "--port", "7860"]
