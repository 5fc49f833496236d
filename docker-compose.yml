# A fleet on one machine. docs/operations.md says what goes in .env.
name: cherrygate

x-queue: &queue
  CHERRYGATE_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0
  CHERRYGATE_WORKER_TOKEN: ${CHERRYGATE_WORKER_TOKEN:?set it in .env}

x-process: &process
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  logging:
    driver: local
  healthcheck:
    test: find "$$CHERRYGATE_HEALTH_FILE" -mmin -2 | grep -q .
    start_period: 1m

x-service: &service
  <<: *process
  environment:
    <<: *queue
    CHERRYGATE_CONFIG: /etc/cherrygate.toml
    CHERRYGATE_DATABASE_URL: postgresql://cherrygate:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/cherrygate
    CHERRYGATE_PUBLIC_URL: ${CHERRYGATE_PUBLIC_URL:-http://127.0.0.1:8000}
  env_file:
    - path: github.env
      required: false
  configs:
    - source: cherrygate
      target: /etc/cherrygate.toml
  volumes: [data:/data]
  networks: [default, database]
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}

# Workers get no database, no GitHub credentials and none of the service's volumes.
x-worker: &worker
  <<: *process
  environment:
    <<: *queue
    CHERRYGATE_URL: http://service:8000
  # Docker's defaults forbid the namespaces that bubblewrap needs.
  security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]
  depends_on:
    service: {condition: service_healthy}

x-gpu-worker: &gpu-worker
  <<: *worker
  build:
    context: .
    args: {EXTRAS: gpu}
  command: cherrygate worker --role sweep

services:
  service:
    <<: *service
    command: cherrygate serve --host 0.0.0.0 --port 8000
    ports: ["${BIND_ADDRESS:-127.0.0.1}:8000:8000"]
    healthcheck:
      test: python -c 'import httpx; httpx.get("http://127.0.0.1:8000/readyz").raise_for_status()'
      start_period: 1m
      start_interval: 2s

  scheduler:
    <<: *service
    command: cherrygate admin scheduler

  builder:
    <<: *worker
    command: cherrygate worker
    volumes: [builder-cache:/cache]

  nvidia:
    <<: *gpu-worker
    profiles: [nvidia]
    volumes: [nvidia-cache:/cache]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]

  amd:
    <<: *gpu-worker
    profiles: [amd]
    volumes: [amd-cache:/cache, /opt/rocm:/opt/rocm:ro]
    devices: [/dev/kfd, /dev/dri]
    group_add: [video]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: cherrygate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: [postgres:/var/lib/postgresql/data]
    networks: [database]
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username cherrygate
      interval: 5s

  redis:
    image: redis:7
    restart: unless-stopped
    user: redis
    # Nothing is saved: the database can give every message again.
    command:
      - sh
      - -c
      - |
        exec redis-server - <<END
        save ""
        requirepass $$REDISCLI_AUTH
        END
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    ports: ["${BIND_ADDRESS:-127.0.0.1}:6379:6379"]
    healthcheck:
      test: redis-cli ping | grep -q PONG
      interval: 5s

configs:
  cherrygate:
    file: cherrygate.toml

networks:
  database:
    internal: true

volumes:
  data:
  postgres:
  builder-cache:
  nvidia-cache:
  amd-cache:
