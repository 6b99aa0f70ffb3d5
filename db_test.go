package sheaf_test

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/sheafdb/sheaf"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
)

func openInMemory(t *testing.T, options ...sheaf.Option) *sheaf.DB {
	t.Helper()
	db, err := sheaf.Open("", options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}

func awaitBlockedClients(t *testing.T, db *sheaf.DB, n int) {
	t.Helper()
	peertest.Eventually(t, "clients to block", func() bool {
		info, _ := db.Do(t.Context(), "INFO", "clients")
		return strings.Contains(fmt.Sprint(info), fmt.Sprintf("blocked_clients:%d\r", n))
	})
}

func TestGoRedisOverBothProtocols(t *testing.T) {
	for _, protocol := range []int{2, 3} {
		db, ctx := openInMemory(t), t.Context()
		client := redis.NewClient(&redis.Options{Dialer: db.Dial, Protocol: protocol, DB: 3, ClientName: "test"})
		defer client.Close()

		popped := make(chan []string)
		go func() { popped <- client.BRPop(ctx, 0, "urgent", "jobs").Val() }()
		awaitBlockedClients(t, db, 1)
		err := client.Watch(ctx, func(tx *redis.Tx) error {
			_, err := tx.TxPipelined(ctx, func(pipe redis.Pipeliner) error {
				pipe.LPush(ctx, "jobs", "later")
				pipe.LPush(ctx, "urgent", "now")
				pipe.SAdd(ctx, "tags", "go")
				return nil
			})
			return err
		}, "jobs")
		if got := <-popped; err != nil || !slices.Equal(got, []string{"urgent", "now"}) {
			t.Fatalf("RESP%d: popped %q, with %v", protocol, got, err)
		}
		if got := client.SMembers(ctx, "tags").Val(); !slices.Equal(got, []string{"go"}) || !errors.Is(client.LPop(ctx, "none").Err(), redis.Nil) {
			t.Errorf("RESP%d: the members are %q, or a null was lost", protocol, got)
		}
		if commands, err := client.Command(ctx).Result(); err != nil || commands["lpush"].FirstKeyPos != 1 {
			t.Errorf("RESP%d: COMMAND: %v", protocol, err)
		}
		if info, err := client.ClientInfo(ctx).Result(); err != nil || info.Name != "test" || info.DB != 3 {
			t.Errorf("RESP%d: CLIENT INFO: %+v, %v", protocol, info, err)
		}
	}
}

func TestCloseEndsEverything(t *testing.T) {
	before := runtime.NumGoroutine()
	db, err := sheaf.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	conn, err := db.Dial(t.Context(), "", "")
	if err != nil {
		t.Fatal(err)
	}
	peertest.NewClient(t, conn).Send("BLPOP", "jobs", "0")
	blocked := make(chan error)
	go func() {
		_, err := db.Do(context.Background(), "BLPOP", "jobs", "0")
		blocked <- err
	}()
	awaitBlockedClients(t, db, 2)
	if err := errors.Join(db.Close(), db.Close()); err != nil {
		t.Fatal(err)
	}
	_, typed := db.Set("tags").Add("go")
	_, general := db.Do(t.Context(), "GET", "key")
	_, dialed := db.Dial(t.Context(), "", "")
	for i, err := range []error{<-blocked, typed, general, dialed} {
		if !errors.Is(err, sheaf.ErrClosed) {
			t.Errorf("call %d gave %v", i, err)
		}
	}
	peertest.Eventually(t, "goroutines to end", func() bool { return runtime.NumGoroutine() <= before })
}

func TestStoresShareNothing(t *testing.T) {
	first, second := openInMemory(t), openInMemory(t)
	for _, args := range [][]string{{"SADD", "tags", "go"}, {"CONFIG", "SET", "maxmemory", "1"}} {
		if _, err := first.Do(t.Context(), args...); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := first.Set("tags").Add("more"); !errors.Is(err, sheaf.ErrOutOfMemory) {
		t.Errorf("the first gave %v", err)
	}
	if added, err := second.Set("tags").Add("go"); added != 1 || err != nil {
		t.Errorf("the second added %d, with %v", added, err)
	}
}

func TestTransactionKeepsToItsKeysAndDoesNotRollBack(t *testing.T) {
	db := openInMemory(t)
	var escaped *sheaf.Tx
	err := db.Atomically([]string{"named"}, func(tx *sheaf.Tx) error {
		escaped = tx
		if _, err := tx.Set("named").Add("kept"); err != nil {
			return err
		}
		_, err := tx.Set("other").Add("x")
		return err
	})
	if !errors.Is(err, sheaf.ErrUndeclaredKey) {
		t.Errorf("got %v", err)
	}
	if _, err := escaped.Set("named").Add("late"); !errors.Is(err, sheaf.ErrTxDone) {
		t.Errorf("after the end: %v", err)
	}
	if members, err := db.Do(t.Context(), "SMEMBERS", "named"); fmt.Sprint(members, err) != "[kept] <nil>" {
		t.Errorf("the set has %v, %v", members, err)
	}
}

func TestDo(t *testing.T) {
	db := openInMemory(t)
	if _, err := db.Set("tags").Add("go"); err != nil {
		t.Fatal(err)
	}
	if _, err := db.Do(t.Context(), "GET", "tags"); !errors.Is(err, sheaf.ErrWrongType) {
		t.Errorf("GET gave %v", err)
	}
	if _, err := db.Do(t.Context(), "EVAL", "return redis.call('GET', 'tags')", "0"); !errors.Is(err, sheaf.ErrWrongType) || errors.Is(err, sheaf.ErrOutOfMemory) {
		t.Errorf("GET in a script gave %v", err)
	}
	for _, refused := range []string{"MULTI", "SELECT 1", "SUBSCRIBE news", "MONITOR", "SHUTDOWN", "CLIENT REPLY OFF", ""} {
		if reply, err := db.Do(t.Context(), strings.Fields(refused)...); err == nil {
			t.Errorf("%q gave %v", refused, reply)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	blocked := make(chan error)
	go func() {
		_, err := db.Do(ctx, "BLPOP", "jobs", "0")
		blocked <- err
	}()
	awaitBlockedClients(t, db, 1)
	if cancel(); !errors.Is(<-blocked, context.Canceled) {
		t.Error("the blocked call did not end with its context")
	}
	if _, err := db.Do(ctx, "DEL", "tags"); !errors.Is(err, context.Canceled) {
		t.Errorf("with a context that had ended, DEL gave %v", err)
	}
}

func TestCallsOnAnyKey(t *testing.T) {
	tags, later := openInMemory(t).Set("tags"), time.UnixMilli(4_000_000_000_000)
	if _, err := tags.Add("go"); err != nil {
		t.Fatal(err)
	}
	for _, want := range []time.Time{later, {}} {
		exists, err := tags.ExpireAt(want)
		if got, _ := tags.Expiry(); !exists || err != nil || !got.Equal(want) {
			t.Errorf("set %v, and got %v, %v", want, got, err)
		}
	}
	if _, err := tags.ExpireAt(time.Unix(1<<62, 0)); err == nil {
		t.Error("a time that milliseconds cannot hold was taken")
	}
	if fields, err := tags.Layout(); err != nil || fields["type"] != "set" || fields["elements"] != "1" {
		t.Errorf("the layout is %v, %v", fields, err)
	}
	existed, _ := tags.Delete()
	if _, err := tags.Expiry(); !existed || !errors.Is(err, sheaf.ErrNotFound) {
		t.Errorf("after Delete: %v", err)
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	for name, value := range map[string]string{"nonsense": "1", "port": "7000", "maxmemory": "lots", "appendonly": "yes"} {
		if _, err := sheaf.Open("", sheaf.WithSetting(name, value)); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s %s gave %v", name, value, err)
		}
	}
}

func TestLibraryLinksNoToolOrClient(t *testing.T) {
	packages, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, unwanted := range []string{"go-redis", "prometheus", "kong", "etcd.io", "readline", "internal/tool/shell", "internal/tool/console", "net/http\n", "\ntesting\n"} {
		if strings.Contains(string(packages), unwanted) {
			t.Errorf("package sheaf links %s", unwanted)
		}
	}
}
