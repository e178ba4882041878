# Go cross-compiles, so the build runs natively whatever the target.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
# One to a line, since older versions of buildah and podman read only the first.
ARG TARGETOS
ARG TARGETARCH
ARG VERSION
RUN hack/build-static.sh "$TARGETOS" "$TARGETARCH" /template-operator

FROM scratch
# Chart repositories and external checks are reached over TLS.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
# OpenShift mounts the cluster's trusted CAs in the second folder, where Go would not look.
ENV SSL_CERT_DIR=/etc/ssl/certs:/etc/pki/ca-trust/extracted/pem
COPY --from=build /template-operator /template-operator
# A number, so that the kubelet can verify runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["/template-operator"]
CMD ["manager"]
