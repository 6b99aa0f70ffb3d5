package command_test

import (
	"strconv"
	"testing"

	"github.com/sheafdb/sheaf/internal/testkit/cmdgen"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

func TestPolygonsMatchValkey(t *testing.T) {
	valkey, sheaf, r := peertest.Dial(t, peertest.Valkey.Start(t).Addr), storetest.New(t).Client(), cmdgen.New(1)
	both := func(args ...string) {
		t.Helper()
		if got, want := sheaf.Do(args...), valkey.Do(args...); got.String() != want.String() {
			t.Fatalf("%q\nSheaf: %.400s\nValkey: %.400s", args, got, want)
		}
	}
	point := func() []string { return []string{"13." + r.Between(1000, 9999), "52." + r.Between(1000, 9999)} }
	for i := range 100 {
		both(cmdgen.Words("GEOADD", "g", point(), strconv.Itoa(i))...)
	}
	for range 200 {
		corners := cmdgen.Words(point(), point(), point(), r.Maybe(point()...), r.Maybe(point()...))
		both(cmdgen.Words("GEOSEARCH", "g", r.Counted("BYPOLYGON", 2, corners), "ASC", r.Maybe("WITHDIST"), r.Maybe("COUNT", "3"))...)
	}
}

func TestLongSearchesOfPlacesShowOneMoment(t *testing.T) {
	const places = 5000
	c, add := storetest.New(t).Client(), []string{"GEOADD", "g"}
	for i := range places {
		add = append(add, "13."+strconv.Itoa(i), "52.5", strconv.Itoa(i))
	}
	c.Do(add...)
	c.Expect("GEORADIUS g 13.5 52.5 99 km STORE copy", ":5000")
	for _, args := range [][]string{{"MULTI"}, {"GEORADIUSBYMEMBER", "copy", "5", "99", "km"}, {"ZREMRANGEBYRANK", "copy", "1", "-1"}} {
		c.Do(args...)
	}
	if found := c.Do("EXEC").Items[0].Items; len(found) != places {
		t.Errorf("found %d places", len(found))
	}
}
