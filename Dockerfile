FROM --platform=$BUILDPLATFORM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /hopring ./cmd/hopring

# Alpine brings root certificates, and wget for the health check.
FROM alpine:3.22
RUN adduser -D -H -u 10001 hopring && install -d -o hopring -g hopring /data
COPY --from=build /hopring /usr/local/bin/hopring
# This user can write only to /data and /tmp. With docker run --read-only, add --tmpfs /tmp.
USER 10001
ENV HOPRING_LISTEN=0.0.0.0:8080 HOPRING_OPS_LISTEN=0.0.0.0:8081 HOPRING_DATA_DIR=/data
VOLUME /data
EXPOSE 8080 8081 7946 7946/udp 7947
HEALTHCHECK --interval=5s --timeout=3s --start-period=5m CMD ["wget", "-qO", "/dev/null", "http://127.0.0.1:8080/readyz"]
ENTRYPOINT ["hopring"]
CMD ["serve"]
