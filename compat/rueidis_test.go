package compat

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidislock"
)

// connect uses the defaults: RESP3, a probe for a cluster, auto-pipelining and client-side caching.
func connect(t *testing.T, addr string) rueidis.Client {
	client := must(rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{addr}}))
	t.Cleanup(client.Close)
	return client
}

func TestRueidisCache(t *testing.T) {
	t.Parallel()
	ctx, addr := t.Context(), startServer(t)
	reader, writer := connect(t, addr), connect(t, addr)
	write := func(command rueidis.Completed) { t.Helper(); ok(t, writer.Do(ctx, command).Error()) }
	members := func() rueidis.RedisResult {
		return reader.DoCache(ctx, reader.B().Smembers().Key("tags").Cache(), time.Hour)
	}
	awaitSize := func(why string, size int) {
		t.Helper()
		eventually(t, "invalidation by "+why, func() bool { return len(must(members().AsStrSlice())) == size })
		eventually(t, "a cache hit", func() bool { return members().IsCacheHit() })
	}

	equal(t, members().IsCacheHit(), false)
	equal(t, members().IsCacheHit(), true)
	write(writer.B().Sadd().Key("tags").Member("go", "cache").Build())
	awaitSize("a write", 2)
	ok(t, rueidis.NewLuaScript(`return redis.call('SADD', KEYS[1], 'lua')`).Exec(ctx, writer, []string{"tags"}, nil).Error())
	awaitSize("a script", 3)
	write(writer.B().Flushall().Build())
	awaitSize("a flush", 0)
	write(writer.B().Sadd().Key("tags").Member("go").Build())
	awaitSize("a write", 1)
	write(writer.B().Pexpire().Key("tags").Milliseconds(100).Build())
	awaitSize("expiry", 0)

	write(writer.B().Mset().KeyValue().KeyValue("a", "1").KeyValue("b", "2").Build())
	get := func(key string) string {
		value := must(rueidis.MGetCache(reader, ctx, time.Hour, []string{"a", "b"}))[key]
		return must(value.ToString())
	}
	equal(t, get("a")+get("b"), "12")
	write(writer.B().Incr().Key("b").Build())
	eventually(t, "invalidation of one of several keys", func() bool { return get("b") == "3" })
}

func TestRueidisQueue(t *testing.T) {
	t.Parallel()
	const producers, each = 20, 50
	ctx, client := t.Context(), connect(t, startServer(t))
	var pushes sync.WaitGroup
	defer pushes.Wait()
	for producer := range producers {
		pushes.Go(func() {
			for i := range each {
				must(client.Do(ctx, client.B().Lpush().Key("jobs").Element(fmt.Sprint(producer, i)).Build()).AsInt64())
			}
		})
	}
	var taken [producers]int
	for range producers * each {
		var producer, i int
		reply := must(client.Do(ctx, client.B().Brpop().Key("jobs").Timeout(patience.Seconds()).Build()).AsStrSlice())
		must(fmt.Sscan(reply[1], &producer, &i))
		equal(t, i, taken[producer])
		taken[producer]++
	}
}

// In RESP3, messages and replies share a connection.
func TestRueidisPubSub(t *testing.T) {
	t.Parallel()
	client, messages := connect(t, startServer(t)), make(chan string, 1)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := make(chan error, 1)
	go func() {
		ended <- client.Receive(ctx, client.B().Subscribe().Channel("news").Build(), func(m rueidis.PubSubMessage) { messages <- m.Message })
	}()
	eventually(t, "the subscription", func() bool {
		return must(client.Do(ctx, client.B().Publish().Channel("news").Message("hello").Build()).AsInt64()) == 1
	})
	equal(t, next(t, messages), "hello")
	cancel()
	equal(t, next(t, ended), context.Canceled)
}

// A waiter learns that the lock is free only through client-side caching.
func TestRueidisLock(t *testing.T) {
	t.Parallel()
	options := rueidislock.LockerOption{ClientOption: rueidis.ClientOption{InitAddress: []string{startServer(t)}}}
	first, second := must(rueidislock.NewLocker(options)), must(rueidislock.NewLocker(options))
	defer first.Close()
	defer second.Close()
	_, release, err := first.WithContext(t.Context(), "report")
	ok(t, err)
	_, _, err = second.TryWithContext(t.Context(), "report")
	equal(t, err != nil, true)
	acquired := make(chan error, 1)
	go func() {
		_, release, err := second.WithContext(t.Context(), "report")
		release()
		acquired <- err
	}()
	release()
	ok(t, next(t, acquired))
}
