# From the root of the repository: docker build -f examples/controller/Dockerfile -t syncline-controller:dev .
FROM golang:1.26 AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go -C examples/controller build -trimpath -o /controller .

# To render charts, also copy a helm program to /usr/local/bin.
FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /controller /controller
USER 65532:65532
ENTRYPOINT ["/controller"]
