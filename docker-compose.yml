# A Temporal server on PostgreSQL, and a pool of Burnish workers. docs/pool.md says how to use it.
name: burnish

x-database-password: &database-password ${POSTGRES_PASSWORD:-temporal}

x-worker: &worker
  build: .
  restart: unless-stopped
  init: true
  stop_grace_period: 70s
  deploy:
    replicas: 2
  cap_drop: [ALL]

x-worker-variables: &worker-variables
  TEMPORAL_ADDRESS: temporal:7233
  ANTHROPIC_API_KEY:
  ANTHROPIC_BASE_URL:
  OTEL_EXPORTER_OTLP_ENDPOINT: ${WORKER_OTLP_ENDPOINT:-}

x-store-keys: &store-keys
  AWS_ACCESS_KEY_ID: ${STORE_KEY_ID:-burnish}
  AWS_SECRET_ACCESS_KEY: ${STORE_SECRET:-burnish-on-loopback}

services:
  postgres:
    image: postgres:16.10
    restart: unless-stopped
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: *database-password
    volumes:
      - postgres:/var/lib/postgresql/data
    networks: [database]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, temporal]
      interval: 2s
      retries: 60

  schema:
    image: temporalio/admin-tools:1.31.0
    depends_on:
      postgres: {condition: service_healthy}
    environment:
      SQL_PASSWORD: *database-password
    networks: [database]
    entrypoint: [/bin/sh, -ec]
    command:
      - |
        for pair in temporal:temporal temporal_visibility:visibility; do
          sql="temporal-sql-tool --plugin postgres12 --ep postgres -p 5432 -u temporal --db $${pair%:*}"
          $$sql create
          $$sql setup-schema -v 0.0
          $$sql update-schema -d "/etc/temporal/schema/postgresql/v12/$${pair#*:}/versioned"
        done

  temporal:
    image: temporalio/server:1.31.0
    restart: unless-stopped
    depends_on:
      schema: {condition: service_completed_successfully}
    environment:
      DB: postgres12
      DB_PORT: 5432
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: *database-password
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/dynamic.yaml
    configs:
      - {source: temporal-dynamic, target: /etc/temporal/dynamic.yaml}
    networks: [default, database]
    ports: ["127.0.0.1:7233:7233"]

  namespace:
    image: temporalio/admin-tools:1.31.0
    depends_on: [temporal]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    entrypoint: [/bin/sh, -ec]
    command:
      - |
        for attempt in $$(seq 60); do
          temporal operator namespace describe --namespace default ||
            temporal operator namespace create --namespace default --retention 720h || true
          temporal operator search-attribute create --namespace default \
            --name BurnishStatus --type Keyword --name BurnishRepository --type Keyword && exit 0
          sleep 2
        done
        exit 1

  ui:
    image: temporalio/ui:2.49.1
    restart: unless-stopped
    depends_on: [temporal]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    ports: ["127.0.0.1:8233:8080"]

  worker:
    <<: *worker
    depends_on:
      namespace: {condition: service_completed_successfully}
    command: [worker, --task-queue, burnish]
    # The owner of the home folder and the repositories.
    user: ${WORKER_USER:-1000:1000}
    environment:
      <<: *worker-variables
      BURNISH_HOME: ${BURNISH_HOME:-${HOME}/.local/share/burnish}
    # At the same paths as on the host, because a run records them.
    volumes:
      - type: bind
        source: ${BURNISH_HOME:-${HOME}/.local/share/burnish}
        target: ${BURNISH_HOME:-${HOME}/.local/share/burnish}
      - type: bind
        source: ${REPOSITORIES:-${HOME}/src}
        target: ${REPOSITORIES:-${HOME}/src}

  s3:
    image: chrislusf/seaweedfs:4.18
    profiles: [bucket]
    restart: unless-stopped
    # Only S3 asks for a key, so the server's other parts stay on the container's own loopback.
    command: [server, -s3, -dir=/data, -ip=127.0.0.1, -ip.bind=127.0.0.1, -s3.ip.bind=0.0.0.0, -s3.port.iceberg=0,
              -master.peers=none, -master.telemetry=false]
    environment: *store-keys
    volumes:
      - s3:/data
    ports: ["127.0.0.1:8333:8333"]
    healthcheck:
      # Which also makes the bucket.
      test: [CMD-SHELL, "echo s3.bucket.create -name burnish | weed shell -master=127.0.0.1:9333; echo s3.bucket.list | weed shell -master=127.0.0.1:9333 | grep -q burnish"]
      start_period: 2m
      start_interval: 2s
      interval: 1h

  bucket-worker:
    <<: *worker
    profiles: [bucket]
    depends_on:
      namespace: {condition: service_completed_successfully}
      s3: {condition: service_healthy}
    command: [worker, --task-queue, burnish-bucket]
    environment:
      <<: [*worker-variables, *store-keys]
      AWS_ENDPOINT_URL_S3: http://s3:8333
      BURNISH_STORE: s3://burnish
      BURNISH_HOME: /var/cache/burnish

  traces:
    image: jaegertracing/jaeger:2.10.0
    profiles: [traces]
    ports: ["127.0.0.1:16686:16686", "127.0.0.1:4318:4318"]

configs:
  temporal-dynamic:
    content: |
      history.transferProcessorMaxPollRPS:
        - value: 1000

networks:
  database:
    internal: true

volumes:
  postgres:
  s3:
