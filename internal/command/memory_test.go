package command_test

import (
	"fmt"
	"testing"

	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

func TestReportsOnMemory(t *testing.T) {
	s := storetest.New(t)
	c := s.Client()
	c.Expect("MSET a 1 b 2", "+OK")
	used := s.Keyspace.UsedBytes()
	c.Expect("MEMORY STATS", fmt.Sprintf(`["peak.allocated" :%d "total.allocated" :%[1]d "keys.count" :2 "keys.bytes-per-key" :%d]`, used, used/2))
	c.Expect("CONFIG SET maxmemory 1", "+OK")
	c.Expect("MEMORY DOCTOR", fmt.Sprintf(`"The data takes %d bytes, and maxmemory is 1, ...`, used))
}
