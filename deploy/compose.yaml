name: dermstudy

x-app: &app
  build: {context: .., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  stop_grace_period: 30s
  environment:
    DERMSTUDY_URL: https://${DERMSTUDY_DOMAIN:?set it in .env}
    DERMSTUDY_TIME_ZONE: ${DERMSTUDY_TIME_ZONE:-}
    DATABASE_URL: postgres://dermstudy:${POSTGRES_PASSWORD:?set it in .env}@postgres/dermstudy
    CELERY_BROKER_URL: redis://redis/0
    EMAIL_URL: ${EMAIL_URL:-}
    EMAIL_FROM: ${EMAIL_FROM:-}
  volumes: [data:/data]
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_started}

x-model-worker: &model-worker
  <<: *app
  command: [worker, --queue, models]

services:
  web:
    <<: *app
    command: [serve, --host, 0.0.0.0, --port, "8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://localhost:8000/health/')"]
      interval: 30s

  quick-worker:
    <<: *app
    command: [worker, --queue, quick]

  cpu-worker:
    <<: *model-worker
    profiles: [cpu]

  gpu-worker:
    <<: *model-worker
    profiles: [gpu]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: dermstudy
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, -h, localhost, -U, dermstudy]
      interval: 5s

  # Keeps nothing: a lost message is sent again from its job's row.
  redis:
    image: redis:7
    restart: unless-stopped
    command: [--save, ""]

  proxy:
    image: caddy:2
    restart: unless-stopped
    environment:
      DERMSTUDY_DOMAIN: ${DERMSTUDY_DOMAIN}
    ports: ["80:80", "443:443"]
    volumes: [./Caddyfile:/etc/caddy/Caddyfile:ro, certificates:/data]
    depends_on: [web]

volumes:
  data:
  postgres:
  certificates:
