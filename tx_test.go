package sheaf

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/sys/vfs"
	"github.com/sheafdb/sheaf/internal/testkit/cmdgen"
)

func mustDo(t *testing.T, db *DB, command string) any {
	t.Helper()
	reply, err := db.Do(t.Context(), strings.Fields(command)...)
	if err != nil {
		t.Fatalf("%s: %v", command, err)
	}
	return reply
}

func leaseOne(t *testing.T, db *DB, key, deadLog string) Receipt {
	t.Helper()
	mustDo(t, db, "RPUSH "+key+" job")
	leases, err := db.List(key).Lease(LeaseOptions{Duration: time.Hour, MaxTries: 1, DeadLog: deadLog})
	if err != nil {
		t.Fatal(err)
	}
	return leases[0].Receipt
}

func TestTxDoIsOneRecordWithTheTypedCalls(t *testing.T) {
	disk := vfs.NewMemory()
	db := openOn(t, disk)
	receipt := leaseOne(t, db, "jobs", "log")
	state := func() string {
		return fmt.Sprint(mustDo(t, openOn(t, disk.AfterKill()), "EVAL return{redis.call('EXISTS','jobs'),redis.call('HLEN','job:1')} 0"))
	}
	var midway string
	err := db.Atomically([]string{"jobs", "job:1"}, func(tx *Tx) error {
		err := errorOf(tx.Do("HSET", "job:1", "status", "done"))
		midway = state()
		return errors.Join(err, errorOf(tx.List("jobs").Ack(receipt)))
	})
	if after := state(); err != nil || midway != "[1 0]" || after != "[0 1]" {
		t.Errorf("a kill left %s midway and %s after; %v", midway, after, err)
	}
}

func TestTxDoKeepsToTheTransactionsKeys(t *testing.T) {
	db, _ := openForLists(t)
	toLog, toOther := string(leaseOne(t, db, "a", "log")), string(leaseOne(t, db, "a", "other"))
	var kept *Tx
	_ = db.Atomically([]string{"a", "b", "log"}, func(tx *Tx) error {
		kept = tx
		for _, step := range [][2]string{
			{"SET other 1", ErrUndeclaredKey.Error()},
			{"RENAME a other", ErrUndeclaredKey.Error()},
			{"SORT a BY weight:*", ErrUndeclaredKey.Error()},
			{"SORT a STORE other", ErrUndeclaredKey.Error()},
			{"LBURY a " + toOther, ErrUndeclaredKey.Error()},
			{"LBURY a " + toLog, "[1]"},
			{"XLEN log", "1"},
			{"BLPOP b 0", "<nil>"},
			{"INCR a", "WRONGTYPE"},
			{"LMPOP x b LEFT", "ERR numkeys"},
			{"GET", "ERR wrong number"},
			{"NONSENSE", "ERR unknown command"},
			{"", "needs a command"},
			{"FLUSHALL", "FLUSHALL is not"},
			{"SAVE", "SAVE is not"},
			{"WATCH a", "WATCH is not"},
			{"EVAL return 1 a", "EVAL is not"},
		} {
			if got := fmt.Sprint(tx.Do(strings.Fields(step[0])...)); !strings.Contains(got, step[1]) {
				t.Errorf("%s gave %s, want %s", step[0], got, step[1])
			}
		}
		return nil
	})
	if _, err := kept.Do("GET", "b"); !errors.Is(err, ErrTxDone) || mustDo(t, db, "DBSIZE") != int64(2) {
		t.Errorf("afterwards it gave %v, and there are %v keys", err, mustDo(t, db, "DBSIZE"))
	}
}

func TestTxDoGivesLargeRepliesAndObeysMaxmemory(t *testing.T) {
	db, _ := openForLists(t)
	long := strings.Repeat("x", 100<<10)
	mustDo(t, db, "MSET a "+long+" b short")
	mustDo(t, db, "RPUSH l"+strings.Repeat(" e", 3000))
	mustDo(t, db, "CONFIG SET maxmemory 1")
	_ = db.Atomically([]string{"a", "b", "l"}, func(tx *Tx) error {
		if got, err := tx.Do("MGET", "a", "b", "a"); fmt.Sprint(got) != fmt.Sprint([]string{long, "short", long}) {
			t.Errorf("MGET gave %.40v, %v", got, err)
		}
		if got, err := tx.Do("LRANGE", "l", "0", "-1"); err != nil || len(got.([]any)) != 3000 {
			t.Errorf("LRANGE gave %.40v, %v", got, err)
		}
		if _, err := tx.Do("RPUSH", "l", "e"); !errors.Is(err, ErrOutOfMemory) {
			t.Errorf("RPUSH gave %v", err)
		}
		return nil
	})
}

func TestACallThatWaitsForItsOwnTransactionEndsWithItsContext(t *testing.T) {
	db, _ := openForLists(t)
	queue := "q"
	for ks := db.store.Keyspace; ks.ShardsOf([]byte(queue)) == ks.ShardsOf([]byte("held")); {
		queue += "q"
	}
	receipt := leaseOne(t, db, queue, "held")
	mustDo(t, db, "RPUSH {held}:list e")
	do := func(command string) func(context.Context) error {
		return func(ctx context.Context) error { return errorOf(db.Do(ctx, strings.Fields(command)...)) }
	}
	for i, call := range []func(context.Context) error{
		do("SET held 1"), do("LBURY " + queue + " " + string(receipt)), do("FLUSHALL"), do("DBSIZE"), do("EVAL redis.call('SET','held',1) 0"),
		func(ctx context.Context) error { return errorOf(db.List("{held}:list").PopWait(ctx, Front)) },
	} {
		err := db.Atomically([]string{"held"}, func(*Tx) error {
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
			defer cancel()
			return call(ctx)
		})
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("call %d gave %v", i, err)
		}
		if mustDo(t, db, "EXISTS held") != int64(0) || mustDo(t, db, "DBSIZE") != int64(2) {
			t.Fatalf("call %d took effect after it had failed", i)
		}
	}
}

func TestDoTakesEffectExactlyWhenItSucceeds(t *testing.T) {
	db, _ := openForLists(t)
	var workers sync.WaitGroup
	succeeded := make([]int, 4)
	for w := range succeeded {
		workers.Go(func() {
			for i := range 300 {
				ctx, cancel := context.WithTimeout(t.Context(), time.Duration(i)*time.Microsecond)
				err := errorOf(db.Do(ctx, "INCR", "n"))
				if cancel(); err == nil {
					succeeded[w]++
				}
				_ = db.Atomically([]string{"n"}, func(tx *Tx) error { return errorOf(tx.Do("INCR", "n")) })
			}
		})
	}
	workers.Wait()
	if got, want := mustDo(t, db, "GET n"), strconv.Itoa(1200+succeeded[0]+succeeded[1]+succeeded[2]+succeeded[3]); got != want {
		t.Errorf("the count is %v, want %s", got, want)
	}
}

// A command that reached a key outside the transaction's locks would panic.
func TestTxDoRepliesAsDoDoes(t *testing.T) {
	db, _ := openForLists(t)
	twin, _ := openForLists(t)
	random, ran := cmdgen.New(1), 0
	for range 5000 {
		args, _ := random.Next(cmdgen.Unordered | cmdgen.UnorderedPairs | cmdgen.Unpredictable)
		var got string
		_ = db.Atomically(args, func(tx *Tx) error {
			got = fmt.Sprint(tx.Do(args...))
			return nil
		})
		if strings.Contains(got, "transaction") {
			continue
		}
		if ran++; got != fmt.Sprint(twin.Do(t.Context(), args...)) {
			t.Fatalf("%q gave %s", args, got)
		}
	}
	if ran < 2500 {
		t.Errorf("only %d commands ran", ran)
	}
}
