//go:build !linux

package persist_test

import "testing"

func mountSmallDisk(t *testing.T, _ int64) string {
	t.Skip("needs Linux's tmpfs")
	return ""
}
