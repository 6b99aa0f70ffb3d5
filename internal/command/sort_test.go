package command_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

func TestSort(t *testing.T) {
	storetest.New(t).Play(`
		RPUSH ids 10 9 2 => :3
		SORT ids => ["2" "9" "10"]
		SORT_RO ids ALPHA DESC LIMIT 1 9223372036854775807 => ["2" "10"]
		SORT ids BY nosort DESC LIMIT 0 2 => ["2" "9"]
		MSET rank:10 1 rank:2 5 name:9 "" => +OK
		HSET user:2 age 31 => :1
		SORT ids BY rank:* GET # GET name:* GET user:*->age => ["9" "" nil "10" nil nil "2" nil "31"]
		SORT ids BY user:*->age DESC GET user:*->age STORE ids => :3
		LRANGE ids 0 -1 => ["31" "" ""]
		SORT ids => -ERR One or more scores can't be converted into double
		SADD tags b c a => :3
		SORT tags => -ERR One or more scores can't be converted into double
		SORT tags BY nosort STORE ids => :3
		LRANGE ids 0 -1 => ["a" "b" "c"]
		SORT missing STORE ids => :0
		EXISTS ids => :0
		COMMAND GETKEYS SORT a STORE b GET store STORE c => ["a" "c"]
	`)
}

func TestSortWithALimitGivesAPartOfTheWhole(t *testing.T) {
	const size = 200
	c := storetest.New(t).Client()
	for i := range size {
		c.Do("RPUSH", "ids", strconv.Itoa(i*i%97))
	}
	for _, direction := range []string{"ASC", "DESC"} {
		whole := c.Do("SORT", "ids", direction).Items
		for count := range size {
			from := count % 3
			got := c.Do("SORT", "ids", direction, "LIMIT", strconv.Itoa(from), strconv.Itoa(count)).Items
			if want := whole[from:min(from+count, size)]; fmt.Sprint(got) != fmt.Sprint(want) {
				t.Fatalf("%s LIMIT %d %d:\n got %v\nwant %v", direction, from, count, got, want)
			}
		}
	}
}
