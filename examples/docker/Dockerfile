# Caddy with this module. The build context is the top of the checkout.
FROM caddy:2.11.9-builder AS builder
COPY . /src
RUN xcaddy build v2.11.9 --output /usr/bin/caddy \
	--with github.com/caddyrobotsenforce/caddy-robots-enforce@v0.0.0=/src

FROM caddy:2.11.9
COPY --from=builder /usr/bin/caddy /usr/bin/caddy
