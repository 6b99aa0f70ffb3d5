FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /sheaf ./cmd/sheaf && mkdir /empty

FROM scratch
COPY --from=build /sheaf /sheaf
COPY --from=build --chown=65532:65532 /empty /data
USER 65532:65532
VOLUME /data
EXPOSE 6379
# Clients come from outside the container, so protected mode wants --requirepass.
ENTRYPOINT ["/sheaf", "--dir", "/data", "--bind", "0.0.0.0"]
