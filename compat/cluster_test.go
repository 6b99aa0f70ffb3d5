package compat

import (
	"context"
	"log"
	"os"
	"os/exec"
	"testing"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"
)

// TestCluster has each library, in its mode for Redis Cluster, follow its keys from group to group and then
// through the death of their leader, and finish every job whose push was acknowledged.
func TestCluster(t *testing.T) {
	for name, d := range map[string]driver{
		"go-redis":   inGo("go-redis-cluster"),
		"rueidis":    inGo("rueidis-cluster"),
		"ioredis":    inNode("ioredis-cluster"),
		"node-redis": inNode("node-redis-cluster"),
		"redis-py":   inPython("redis-py-cluster"),
		"redis-rb":   inRuby("redis-rb-cluster"),
		"BullMQ":     inNode("bullmq-cluster"),
		"asynq":      inGo("asynq-cluster"),
		"patterns":   {patternsDriver, "cluster"},
	} {
		t.Run(name, func(t *testing.T) {
			s, single := newCluster(t, d)
			s.hire("produce")
			s.hire("work")
			// Wherever a library's keys began, they are in the single node after the first, and in the three after the second.
			s.workThrough("a removal", false, func() { reshard(t, "remove", single, s.addrs[0]) })
			s.workThrough("the keeper's replacement", false, func() {
				reshard(t, "add", single, s.addrs[0])
				reshard(t, "remove", s.addrs[0], single)
			})
			s.workThrough("a kill", name == "asynq", func() { s.killLeader() }) // see TestFailover
		})
	}
}

// newCluster shares the slots between a single node, which keeps the map, and the site's group.
func newCluster(t *testing.T, d driver) (s site, single string) {
	t.Parallel()
	single = freeAddr()
	startAt(t, single, t.TempDir(), "--cluster-enabled", "yes", "--requirepass", password)
	s = site{startGroup(t, "--cluster-enabled", "yes"), startForeman(t, noTrouble), d}
	reshard(t, "create", single, s.addrs[0])
	return s, single
}

func reshard(t *testing.T, args ...string) {
	tool := exec.CommandContext(t.Context(), program, append([]string{"cluster"}, args...)...)
	tool.Env, tool.Stdout, tool.Stderr = append(os.Environ(), "SHEAFCLI_AUTH="+password), t.Output(), t.Output()
	ok(t, tool.Run())
}

// inCluster is the Go drivers' other half. It returns nil for a library that it does not know.
func inCluster(ctx context.Context, library string, nodes []string) (push func(job string) error, work func()) {
	switch library {
	case "go-redis-cluster":
		client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: nodes, Password: password})
		push = func(job string) error { return client.RPush(ctx, "jobs", job).Err() }
		work = func() { forever(func() error { return leaseOne(ctx, client) }) }
	case "rueidis-cluster":
		client := must(rueidis.NewClient(rueidis.ClientOption{InitAddress: nodes, Password: password}))
		if client.Mode() != rueidis.ClientModeCluster {
			log.Fatal("rueidis does not take this for a cluster")
		}
		push = func(job string) error {
			return client.Do(ctx, client.B().Rpush().Key("jobs").Element(job).Build()).Error()
		}
		work = func() { forever(func() error { return leaseWithRueidis(ctx, client) }) }
	case "asynq-cluster":
		return onAsynq(asynq.RedisClusterClientOpt{Addrs: nodes, Password: password})
	}
	return push, work
}

func leaseWithRueidis(ctx context.Context, client rueidis.Client) error {
	reply, err := client.Do(ctx, client.B().Arbitrary("BLLEASE", "1", "1").Keys("jobs").Args("LEFT", "3000").Blocking()).ToArray()
	if rueidis.IsRedisNil(err) {
		return nil
	} else if err != nil {
		return err
	}
	lease := must(must(reply[1].ToArray())[0].ToArray())
	ask("run/" + must(lease[1].ToString()) + "/0")
	return client.Do(ctx, client.B().Arbitrary("LACK").Keys("jobs").Args(must(lease[0].ToString())).Build()).Error()
}
