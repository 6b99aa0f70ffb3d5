package command_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

// A scanned is something that a cursor walks, and how to fill it.
type scanned struct {
	scan, fill []string
	item       func(name string) []string
	stride     int // of the names in a page
}

var everyScanned = map[string]scanned{
	"keys":   {[]string{"SCAN"}, []string{"MSET"}, func(name string) []string { return []string{name, "v"} }, 1},
	"set":    {[]string{"SSCAN", "k"}, []string{"SADD", "k"}, func(name string) []string { return []string{name} }, 1},
	"hash":   {[]string{"HSCAN", "k"}, []string{"HSET", "k"}, func(name string) []string { return []string{name, "v"} }, 2},
	"sorted": {[]string{"ZSCAN", "k"}, []string{"ZADD", "k"}, func(name string) []string { return []string{"1", name} }, 2},
}

var nameShapes = map[string]func(i int) string{
	"snowflakes": func(i int) string { return strconv.Itoa(1<<60 + i*7919<<22) },
	"dense":      func(i int) string { return strconv.Itoa(1<<62 + i) },
	"mixed": func(i int) string {
		return fmt.Sprintf([]string{"user:%d", "%dx", "%0600dx", "%08x-0000-4000-8000-00000000000a"}[i%4], i)
	},
}

// rebuild replaces everything in one step, with the first count names.
func (s scanned) rebuild(c *peertest.Client, name func(int) string, count int) {
	words := append([]string(nil), s.fill...)
	for i := range count {
		words = append(words, s.item(name(count-1-i))...)
	}
	c.Do("MULTI")
	c.Do("FLUSHDB")
	c.Do(words...)
	c.Do("EXEC")
}

// Clients hold cursors as doubles.
func TestCursorsFitADoubleAndPagesAreNearCountThoughTheKeyIsReplaced(t *testing.T) {
	const staying, count = 600, 25
	c := storetest.New(t).Client()
	for kind, s := range everyScanned {
		for shape, name := range nameShapes {
			s.rebuild(c, name, staying)
			seen := map[string]bool{}
			for cursor, page := "0", 0; cursor != "0" || page == 0; page++ {
				reply := c.Do(append(s.scan[:len(s.scan):len(s.scan)], cursor, "COUNT", strconv.Itoa(count))...)
				cursor = reply.Items[0].Text
				items := reply.Items[1].Items
				if n, err := strconv.ParseUint(cursor, 10, 53); err != nil || len(items) > 2*count*s.stride || page > 8*staying/count {
					t.Fatalf("%s of %s: page %d has %d items and the cursor %d (%v)", kind, shape, page, len(items)/s.stride, n, err)
				}
				for i := 0; i < len(items); i += s.stride {
					seen[items[i].Text] = true
				}
				if page == 3 || page == 9 {
					s.rebuild(c, name, staying+1000*(page%9)/3)
				}
			}
			for i := range staying {
				if !seen[name(i)] {
					t.Fatalf("%s of %s: %.40s was missed", kind, shape, name(i))
				}
			}
		}
	}
}
