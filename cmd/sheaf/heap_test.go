package main

import (
	"math"
	"testing"
)

func TestTheCeilingFollowsTheLimitsButLeavesRoomToWork(t *testing.T) {
	const MiB = 1 << 20
	for _, c := range []struct{ maxMemory, container, needed, scanned, want int64 }{
		{0, 0, 100 * MiB, 0, math.MaxInt64},
		{1000 * MiB, 0, 100 * MiB, 0, 1056 * MiB},
		{0, 1000 * MiB, 100 * MiB, 0, 884 * MiB},
		{1000 * MiB, 1000 * MiB, 100 * MiB, 0, 884 * MiB},
		{1000 * MiB, 0, 2000 * MiB, MiB, 2125 * MiB},
		{1000 * MiB, 0, 2000 * MiB, 500 * MiB, 2250 * MiB},
		{1000 * MiB, 1000 * MiB, 880 * MiB, 500 * MiB, 935 * MiB},
		{1 * MiB, 0, 10 * MiB, 0, 14 * MiB},
	} {
		if got := ceiling(c.maxMemory, c.container, c.needed, c.scanned); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}
