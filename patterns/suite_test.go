package patterns_test

import (
	"context"
	"net"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/sheafdb/sheaf"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/patterns"
)

// A target is somewhere the suite runs.
type target struct {
	client redis.UniversalClient
	store  *patterns.Store
	// where lets another process connect: see dial.
	where string
}

func newTarget(t *testing.T, client redis.UniversalClient, where string) target {
	t.Cleanup(func() { client.Close() })
	return target{client, must(patterns.New(t.Context(), client)), where}
}

// dial connects to "single ADDR", "cluster ADDR...", "fixed ADDR..." or "embedded DIR".
func dial(where string) redis.UniversalClient {
	words := strings.Fields(where)
	switch addrs := words[1:]; words[0] {
	case "cluster":
		return redis.NewClusterClient(&redis.ClusterOptions{Addrs: addrs})
	case "embedded":
		return redis.NewClient(&redis.Options{Dialer: must(sheaf.Open(strings.TrimPrefix(where, "embedded "))).Dial})
	case "fixed":
		// RESP2 here and RESP3 elsewhere covers both. Few retries make a stopped server fail fast.
		return redis.NewClusterClient(&redis.ClusterOptions{ClusterSlots: patterns.FixedSlots(addrs...), Protocol: 2, DialerRetries: 1, MaxRedirects: 1})
	default:
		return redis.NewClient(&redis.Options{Addr: addrs[0]})
	}
}

// suite is run on every target. No two tests use the same names.
var suite = map[string]func(*testing.T, target){
	"timeline pages":      testTimelinePages,
	"timeline popular":    testTimelinePopular,
	"timeline wide":       testTimelineWide,
	"recent":              testRecent,
	"recent cap":          testRecentCapHolds,
	"tags":                testTagsAgainstModel,
	"tags concurrent set": testTagsConcurrentSet,
	"tags limits":         testTagsLimits,
	"tags pages":          testTagsPages,
	"other layout":        testOtherLayout,
	"late replies":        testLateReplies,
	"viewers":             testViewers,
	"viewers approximate": testViewersApproximate,
	"roles":               testRoles,
	"graph":               testGraph,
	"graph cache":         testGraphCache,
	"raffle":              testRaffle,
	"any bytes":           testAnyBytes,
	"errors":              testErrorsAreReturned,
}

// queueSuite spends its time waiting for leases and delays, so its tests all run at once.
var queueSuite = map[string]func(*testing.T, target){
	"queue order":              testQueueOrder,
	"queue delay":              testQueueDelay,
	"queue retries":            testQueueRetries,
	"queue undecodable":        testQueueUndecodable,
	"queue not a job":          testQueueNotAJob,
	"queue late replies":       testQueueLateReplies,
	"queue chosen id":          testQueueChosenID,
	"queue cancel and run now": testQueueCancelAndRunNow,
	"queue pause":              testQueuePause,
	"queue timeout":            testQueueTimeout,
	"queue dead letters":       testQueueDeadLetters,
	"queue many dead letters":  testQueueManyDeadLetters,
	"queue equal dead letters": testQueueEqualDeadLetters,
	"queue repeat":             testQueueRepeat,
	"queue pool":               testQueuePool,
	"queue renewal":            testQueueRenewal,
	"queue lost lease":         testQueueLostLease,
	"queue resent take":        testQueueResentTake,
	"queue shutdown":           testQueueShutdown,
	"queue killed worker":      testQueueKilledWorker,
	"queue killed on last try": testQueueKilledOnLastTry,
}

func runSuite(t *testing.T, on target) {
	for name, test := range suite {
		t.Run(name, func(t *testing.T) { test(t, on) })
	}
	runQueueSuite(t, on)
}

func runQueueSuite(t *testing.T, on target) {
	var tests sync.WaitGroup
	for name, test := range queueSuite {
		tests.Go(func() { t.Run(name, func(t *testing.T) { test(t, on) }) })
	}
	tests.Wait()
}

func TestOnValkeyCluster(t *testing.T) {
	t.Parallel()
	where := "cluster " + strings.Join(startValkeyCluster(t), " ")
	on := newTarget(t, dial(where), where)
	runSuite(t, on)
	wantSpread(t, on)
	t.Run("migration", func(t *testing.T) { testMigration(t, on) })
}

func TestQueueOnRedis(t *testing.T) {
	t.Parallel()
	where := "single " + peertest.Redis.Start(t, "--hz", "100").Addr
	runQueueSuite(t, newTarget(t, dial(where), where))
}

func startValkeyCluster(t *testing.T) []string {
	var addrs, busPorts []string
	for range 3 {
		bus := strconv.Itoa(peertest.FreePort(t))
		// Valkey ends blocked calls on its timer, whose default of 10 Hz would only slow the tests.
		server := peertest.Valkey.Start(t, "--cluster-enabled", "yes", "--cluster-port", bus, "--hz", "100")
		addrs, busPorts = append(addrs, server.Addr), append(busPorts, bus)
	}
	host, port, _ := net.SplitHostPort(addrs[0])
	var nodes []*peertest.Client
	for i, run := range must(patterns.FixedSlots(addrs...)(t.Context())) {
		node := peertest.Dial(t, addrs[i])
		node.Do("CLUSTER", "ADDSLOTSRANGE", strconv.Itoa(run.Start), strconv.Itoa(run.End))
		node.Do("CLUSTER", "MEET", host, port, busPorts[0])
		nodes = append(nodes, node)
	}
	for _, node := range nodes {
		peertest.Eventually(t, "the cluster to form", func() bool {
			return strings.Contains(node.Do("CLUSTER", "INFO").String(), "cluster_state:ok")
		})
	}
	return addrs
}

// wantSpread checks that one timeline, tag index, graph and so on each use every server.
func wantSpread(t *testing.T, on target) {
	err := on.client.(*redis.ClusterClient).ForEachMaster(t.Context(), func(ctx context.Context, server *redis.Client) error {
		for _, kind := range []string{"timeline", "recent", "tags", "viewers", "roles", "graph", "queue"} {
			if len(must(server.Keys(ctx, kind+":*").Result())) == 0 {
				t.Errorf("%s has no %s key", server.Options().Addr, kind)
			}
		}
		return nil
	})
	ok(t, err)
}

func TestRingIsRefused(t *testing.T) {
	ring := redis.NewRing(&redis.RingOptions{})
	defer ring.Close()
	_, err := patterns.New(t.Context(), ring)
	wantError(t, err, "FixedSlots")
}

// Placement is forever: changing it would strand every key.
func TestFixedSlots(t *testing.T) {
	node := func(addr string) []redis.ClusterNode { return []redis.ClusterNode{{Addr: addr}} }
	equal(t, must(patterns.FixedSlots("a", "b", "c")(t.Context())), []redis.ClusterSlot{
		{Start: 0, End: 5460, Nodes: node("a")},
		{Start: 5461, End: 10921, Nodes: node("b")},
		{Start: 10922, End: 16383, Nodes: node("c")},
	})
	_, err := patterns.FixedSlots()(t.Context())
	wantError(t, err, "addresses")
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// equal takes a nil slice for an empty one.
func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	g, w := reflect.ValueOf(got), reflect.ValueOf(want)
	if g.Kind() == reflect.Slice && g.Len() == 0 && w.Len() == 0 {
		return
	}
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %#v, want %#v", got, want)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one that says %q", err, text)
	}
}

func list(texts ...string) []string { return texts }

func numbered(prefix string, n int) []string {
	texts := make([]string, n)
	for i := range texts {
		texts[i] = prefix + strconv.Itoa(i)
	}
	return texts
}
