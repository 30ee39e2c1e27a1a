# The full image has the compiler that better-sqlite3 needs where it has no prebuilt binary.
FROM node:22-bookworm AS build
WORKDIR /opt/repcast
COPY . .
RUN npm ci && npm prune --omit=dev --ignore-scripts && chmod +x dist/src/cli/main.js

FROM node:22-bookworm-slim
COPY --from=build /opt/repcast /opt/repcast
RUN ln -s /opt/repcast/dist/src/cli/main.js /usr/local/bin/repcast \
  && install -d -o node -g node -m 700 /var/lib/repcast
USER node
# Mount repcast.yaml here, with `data: /var/lib/repcast`.
WORKDIR /etc/repcast
VOLUME /var/lib/repcast
CMD ["repcast", "run"]
