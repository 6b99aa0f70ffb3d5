package main

import (
	"math"
	"testing"
)

func TestTheCeilingFollowsTheLimitsButLeavesRoomToWork(t *testing.T) {
	const MiB = 1 << 20
	for _, c := range []struct{ maxMemory, container, needed, want int64 }{
		{0, 0, 100 * MiB, math.MaxInt64},
		{1000 * MiB, 0, 100 * MiB, 1108 * MiB},
		{0, 1000 * MiB, 100 * MiB, 884 * MiB},
		{1000 * MiB, 1000 * MiB, 100 * MiB, 884 * MiB},
		{1000 * MiB, 0, 2000 * MiB, 2250 * MiB},
		{1000 * MiB, 1000 * MiB, 880 * MiB, 935 * MiB},
		{1 * MiB, 0, 10 * MiB, 14 * MiB},
	} {
		if got := ceiling(c.maxMemory, c.container, c.needed); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}
