package command_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

func TestLeasesStayNearMaxmemoryAndAFullStoreCanBeDrained(t *testing.T) {
	const limit = 2 << 20
	s := storetest.New(t, "maxmemory", "2mb")
	c := s.Client()
	c.Do(append([]string{"RPUSH", "jobs"}, slices.Repeat([]string{"x"}, 100_000)...)...)
	c.Do("RPUSH", "other", "y")
	var receipts []string
	for {
		reply := c.Do("LLEASE", "1", "jobs", "LEFT", "60000", "COUNT", "100000")
		if reply.Type == '-' || len(reply.Items) == 0 {
			if !strings.HasPrefix(reply.Text, "OOM") {
				t.Fatalf("after %d leases, LLEASE gave %v", len(receipts), reply)
			}
			break
		}
		for _, lease := range reply.Items[1].Items {
			receipts = append(receipts, lease.Items[0].Text)
		}
	}
	if used := s.Keyspace.UsedBytes(); used > limit*5/4 || len(receipts) < ops.FreeLeases {
		t.Errorf("%d leases left %d bytes in use", len(receipts), used)
	}
	c.Do("CONFIG", "SET", "maxmemory", "1")
	c.Do(append([]string{"LACK", "jobs"}, receipts[ops.FreeLeases-1:]...)...)
	for _, key := range []string{"jobs", "other"} {
		if reply := c.Do("LLEASE", "1", key, "LEFT", "60000", "COUNT", "5"); len(reply.Items) != 2 || len(reply.Items[1].Items) != 1 {
			t.Errorf("LLEASE of %s gave %v", key, reply)
		}
	}
}
