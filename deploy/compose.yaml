# A cluster on one host. See docs/cluster.md.
#   docker compose -f deploy/compose.yaml --env-file .env up --build --scale worker=4
name: sleuth

x-keys: &keys
  AWS_ACCESS_KEY_ID: sleuth
  AWS_SECRET_ACCESS_KEY: ${CLUSTER_PASSWORD:?set it in .env, in letters and digits}

x-sleuth: &sleuth
  build: ..
  restart: unless-stopped
  env_file: ../.env
  environment:
    <<: *keys
    SLEUTH_CLUSTER__TEMPORAL_URL: http://temporal:7233
    SLEUTH_CLUSTER__DATABASE_URL: postgresql://sleuth:${CLUSTER_PASSWORD}@postgres/sleuth
    SLEUTH_CLUSTER__FILES_URL: http://seaweedfs:8333/sleuth
  depends_on:
    postgres: { condition: service_healthy }
    temporal: { condition: service_healthy }
    seaweedfs: { condition: service_healthy }

services:
  serve:
    <<: *sleuth
    ports: ["7860:7860"]

  worker:
    <<: *sleuth
    command: [worker]
    healthcheck: { disable: true }
    deploy: { replicas: 2 }

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: sleuth
      POSTGRES_PASSWORD: ${CLUSTER_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, sleuth]
      interval: 5s
      start_period: 60s

  # The development server, on one SQLite file. It has no sign-in, so no port is published.
  temporal:
    image: temporalio/temporal:1.7.0
    restart: unless-stopped
    command: >-
      server start-dev --headless --ip 0.0.0.0 --db-filename /home/temporal/data.sqlite
      --sqlite-pragma journal_mode=WAL --dynamic-config-value activity.enableStandalone=true
      --dynamic-config-value matching.numTaskqueueReadPartitions=1
      --dynamic-config-value matching.numTaskqueueWritePartitions=1
    volumes: ["temporal:/home/temporal"]
    healthcheck:
      test: [CMD, temporal, operator, cluster, health]
      interval: 5s
      start_period: 60s

  # It makes the bucket at the first write.
  seaweedfs:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command: server -s3 -master.telemetry=false -master.volumeSizeLimitMB=1000 -volume.max=100
    environment: *keys
    volumes: ["seaweedfs:/data"]
    healthcheck:
      test: [CMD, wget, -qO-, "http://127.0.0.1:8333/status"]
      interval: 5s
      start_period: 60s

volumes:
  postgres:
  temporal:
  seaweedfs:
