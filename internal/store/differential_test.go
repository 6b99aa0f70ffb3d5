package store_test

import (
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/store"
	"github.com/sheafdb/sheaf/internal/testkit/cmdgen"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

var (
	differentialSeeds = flag.Uint64("differential.seeds", 6, "how many seeds the differential test runs")
	differentialOnly  = flag.String("differential.only", "", "send only commands whose text holds this, such as a key family")
)

// smallClasses make values change their representation all the time.
var smallClasses = []string{
	"list-max-listpack-size", "3", "set-max-intset-entries", "4", "set-max-listpack-entries", "6",
	"hash-max-listpack-entries", "4", "zset-max-listpack-entries", "4", "stream-node-max-entries", "4",
}

func TestRepliesMatchRedis(t *testing.T) {
	for seed := range *differentialSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			redis := peertest.Dial(t, peertest.Redis.Start(t).Addr)
			if server := redis.Do("INFO", "server").Text; !strings.Contains(server, "redis_version:8.8.") {
				peertest.Missing(t, "the installed Redis is not 8.8, whose replies Sheaf gives")
			}
			sheaf := storetest.Open(t, store.Options{Settings: storetest.Settings(t)}).Client()
			both := func(args ...string) (got, want resp.Reply) {
				redis.Send(args...)
				return sheaf.Do(args...), redis.Receive()
			}
			if both("HELLO", fmt.Sprint(2+seed%2)); seed%3 != 0 {
				both(append([]string{"CONFIG", "SET"}, smallClasses...)...)
			}
			r := cmdgen.New(seed)
			for step := range 10_000 {
				args, traits := r.Next(cmdgen.Unpredictable | cmdgen.SheafOnly)
				if !strings.Contains(strings.Join(args, " "), *differentialOnly) {
					continue
				}
				if got, want := both(args...); canonical(got, traits) != canonical(want, traits) {
					t.Fatalf("step %d: %.300q\nSheaf: %.600s\nRedis: %.600s", step, args, got, want)
				}
			}
		})
	}
}

// timeInReply matches a Unix time in milliseconds, or an idle time of hours.
var timeInReply = regexp.MustCompile(`:\d{8,13}\b`)

// canonical shows a reply with the order that does not matter taken out.
func canonical(reply resp.Reply, traits cmdgen.Traits) string {
	if traits&cmdgen.Timed != 0 {
		return timeInReply.ReplaceAllString(reply.String(), ":time")
	}
	if traits&(cmdgen.Unordered|cmdgen.UnorderedPairs) == 0 || len(reply.Items) == 0 {
		return reply.String()
	}
	width := 1
	if traits&cmdgen.UnorderedPairs != 0 {
		width = 2
	}
	var items []string
	for group := range slices.Chunk(reply.Items, width) {
		items = append(items, fmt.Sprint(group))
	}
	slices.Sort(items)
	return fmt.Sprint(string(reply.Type), items)
}
