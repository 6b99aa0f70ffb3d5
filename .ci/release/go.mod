module github.com/sheafdb/sheaf/ci/release

go 1.26.0

require (
	github.com/redis/go-redis/v9 v9.24.1
	golang.org/x/exp v0.0.0-20261211212107-2c960c75c82f
	golang.org/x/tools v0.54.0
)

require (
	github.com/cespare/xxhash/v2 v2.3.0 // indirect
	go.uber.org/atomic v1.12.0 // indirect
	golang.org/x/mod v0.44.0 // indirect
	golang.org/x/sync v0.25.0 // indirect
	golang.org/x/sys v0.51.0 // indirect
)
