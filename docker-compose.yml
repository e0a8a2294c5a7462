# argoview with PostgreSQL, Redis and Celery, at http://localhost:8000/. List your instances in
# deploy/compose/instances.yaml, then: ARGOVIEW_UID=$(id -u) docker compose up --build
name: argoview

x-argoview: &argoview
  build: .
  # Your own user id lets the containers read your kubeconfig.
  user: "${ARGOVIEW_UID:-10001}"
  environment:
    ARGOVIEW_HOME: /tmp/argoview
    ARGOVIEW_CONFIG: /etc/argoview/instances.yaml
    DATABASE_URL: postgres://argoview:${POSTGRES_PASSWORD:-argoview}@postgres:5432/argoview
    REDIS_URL: redis://redis:6379/0
  volumes:
    - ./deploy/compose:/etc/argoview:ro
    # For git over SSH: a folder with a key and known_hosts.
    # - ./deploy/compose/ssh:/var/lib/argoview/.ssh:ro
  working_dir: /tmp
  tmpfs: [/tmp]
  read_only: true
  init: true
  cap_drop: [ALL]
  restart: unless-stopped

x-background: &background
  <<: *argoview
  depends_on:
    web: {condition: service_healthy}
    redis: {condition: service_healthy}
  healthcheck:
    test: ["CMD-SHELL", "find $$ARGOVIEW_HOME/alive -mmin -1 | grep -q ."]
    interval: 15s
    start_period: 30s

services:
  web:
    <<: *argoview
    # There is no sign-in, so the port is published on loopback only.
    command: [argoview, serve, --bind, 0.0.0.0, --port, "8000", --expose-without-sign-in]
    ports: ["127.0.0.1:8000:8000"]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 5s
      start_period: 60s

  worker:
    <<: *background
    command: [celery, -A, argoview, worker]

  beat:
    <<: *background
    command: [celery, -A, argoview, beat]

  watch:
    <<: *background
    command: [argoview, watch]

  postgres:
    image: postgres:17-alpine
    environment:
      POSTGRES_USER: argoview
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-argoview}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, argoview]
      interval: 5s
    restart: unless-stopped

  redis:
    image: redis:7-alpine
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s
    restart: unless-stopped

volumes:
  postgres:
