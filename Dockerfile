# The compiler runs on the builder's own platform, so no target needs emulation.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION=dev
RUN --mount=type=cache,target=/root/.cache/go-build \
    GOOS=$TARGETOS GOARCH=$TARGETARCH make build VERSION="$VERSION" \
    && mkdir -p /out/data

# This base holds CA roots, /tmp and the user 65532, and no shell.
FROM gcr.io/distroless/static-debian13:nonroot
COPY --from=build /src/bin/toolgate /toolgate
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
WORKDIR /data
ENV TOOLGATE_CONFIG=/etc/toolgate/toolgate.yaml
EXPOSE 8080
ENTRYPOINT ["/toolgate"]
CMD ["serve"]
