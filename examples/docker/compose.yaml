# The forge recipe in containers. docs/install.md has the steps.
services:
  caddy:
    build:
      context: ../..
      dockerfile: examples/docker/Dockerfile
    command: caddy run --config /etc/caddy/Caddyfile
    restart: unless-stopped
    # Each refusal writes a line, and Docker's default log grows without end.
    logging:
      driver: local
    ports: ["80:80", "443:443", "443:443/udp"]
    volumes:
      # A folder, because a container does not see a mounted file that an editor has replaced.
      - .:/etc/caddy:ro
      # Certificates, the key that signs passes, and the history of robots.txt.
      - caddy:/data

  # It publishes no port, so every request goes through Caddy.
  forge:
    image: gitea/gitea:1.25
    restart: unless-stopped
    environment:
      GITEA__server__ROOT_URL: https://git.example.com/
    volumes:
      - forge:/data

volumes:
  caddy:
  forge:
