package command_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/internal/testkit/settest"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

func TestSets(t *testing.T) {
	storetest.New(t).Play(`
		SADD a 3 1 2 1 => :3
		SADD b 2 3 x => :3
		SMEMBERS a => ["1" "2" "3"]
		SMISMEMBER b x y => [:1 :0]
		SINTER a b => ["2" "3"]
		SINTERSTORE c b a => :2
		OBJECT ENCODING c => "intset"
		SDIFFSTORE c c a => :0
		EXISTS c => :0
		SUNIONCARD 3 a b none APPROX => :4
		SUNIONCARD 2 a b LIMIT 3 => :3
		SDIFFCARD 2 b a => :1
		SDIFFCARD 2 b a APPROX => -ERR syntax error
		SMOVE b c x => :1
		SRANDMEMBER c -2 => ["x" "x"]
		SRANDMEMBER c -1000000000000 => -ERR value is out of range...
		SSCAN a 0 MATCH [12] => ["0" ["1" "2"]]
		SPOP c => "x"
		SPOP c => nil
		SPOP a 3 => ["1" "2" "3"]
		DBSIZE => :1
	`)
}

func TestAddingNothingNewMayStillChangeTheClass(t *testing.T) {
	storetest.New(t, "set-max-intset-entries", "2").Play(`
		SADD s 1 2 => :2
		SADD s 1 1 1 => :0
		OBJECT ENCODING s => "hashtable"
		SMEMBERS s => ["1" "2"]
	`)
}

func TestMemberExpiry(t *testing.T) {
	storetest.New(t).Play(`
		SEXPIRE s 10 MEMBERS 1 a => [:-2]
		SADD s a b c d => :4
		SEXPIRE s 10 MEMBERS 3 a b z => [:1 :1 :-2]
		SPEXPIRE s 20500 GT MEMBERS 2 b c => [:1 :0]
		SEXPIREAT s 1 NX MEMBERS 3 a d d => [:0 :2 :-2]
		STTL s MEMBERS 4 a b c d => [:10 :21 :-1 :-2]
		SPEXPIRETIME s MEMBERS 1 b => [:2000000020500]
		SADD s a => :0
		sleep 9999ms
		SCARD s => :3
		sleep 1ms
		SCARD s => :2
		SMOVE s other b => :1
		COPY other copy => :1
		SPERSIST other MEMBERS 3 b b z => [:1 :-1 :-2]
		SPTTL copy MEMBERS 1 b => [:10500]
		sleep 11s
		EXISTS s other copy => :2

		SEXPIRE s -1 MEMBERS 1 c => -ERR invalid expire time, must be >= 0
		SEXPIRE s 99999999999999 MEMBERS 1 c => -ERR invalid expire time in 'sexpire' command
		SEXPIRE s 1 NX GT MEMBERS 1 c => -ERR Multiple condition flags specified
		SEXPIRE s 1 FIELDS 1 c => -ERR unknown argument: FIELDS
		SEXPIRE s 1 MEMBERS 2 c => -ERR The ...
		STTL s MEMBERS 1 c c => -ERR The ...
		STTL s MEMBERS 0 c => -ERR Parameter ...
		STTL s MEMBERS 1 c => [:-1]
	`)
}

func TestAddWithExpiry(t *testing.T) {
	storetest.New(t).Play(`
		SADDEX s MXX MEMBERS 1 a => :0
		SADDEX s EX 0 MEMBERS 1 a => :0
		EXISTS s => :0
		SADDEX s EX 300 MEMBERS 2 a b => :1
		SADDEX s MNX EX 60 MEMBERS 2 b c => :0
		SADDEX s KEEPTTL MEMBERS 2 a c => :1
		SADDEX s KEEPTTL MEMBERS 2 a c => :0
		SADDEX s MEMBERS 1 a => :1
		STTL s MEMBERS 3 a b c => [:-1 :300 :-1]
		SADDEX s EX 10 KEEPTTL MEMBERS 1 a => -ERR Only one of EX, PX, EXAT, PXAT or KEEPTTL arguments can be specified
		SADDEX s PXAT 0 MEMBERS 3 a b c => :1
		EXISTS s => :0
	`)
}

func TestStoredMembersKeepDeadlines(t *testing.T) {
	storetest.New(t).Play(`
		SADDEX a EX 10 MEMBERS 3 both mixed only => :1
		SADDEX b EX 20 MEMBERS 1 both => :1
		SADD b mixed plain => :2
		SINTERSTORE out b a => :2
		STTL out MEMBERS 2 both mixed => [:10 :10]
		SUNIONSTORE out b a => :4
		STTL out MEMBERS 4 both mixed only plain => [:20 :10 :10 :-1]
		SDIFFSTORE out a b => :1
		STTL out MEMBERS 1 only => [:10]
		SQUERY 1 a $1 STORE out => :3
		STTL out MEMBERS 1 only => [:-1]
	`)
}

func TestExpiringMemberTripsWatch(t *testing.T) {
	store := storetest.New(t)
	client := store.Client()
	client.Expect("SADD s stays", ":1")
	client.Expect("SADDEX s EX 1 MEMBERS 1 goes", ":1")
	client.Expect("WATCH s", "+OK")
	store.Clock.Advance(time.Second)
	client.Expect("MULTI", "+OK")
	client.Expect("EXEC", "nil")
}

func TestSetQuery(t *testing.T) {
	storetest.New(t).Play(`
		SADD a 1 2 3 4 => :4
		SADD b 3 4 5 => :3
		SADD c 4 => :1
		SET text x => +OK
		SQUERY 3 a b c "($1 & $2) - $3" => ["3"]
		SQUERY 3 a b none $1|$2|$3 LIMIT 2 => ["1" "2"]
		SQUERY 2 a b $1|$2 CARD LIMIT 0 => :5
		SQUERY 2 a b $1|$2 card limit 4 => :4
		SQUERY 2 a b $1-$2 HAS 3 => :0
		SQUERY 2 a c $1&$2 RANDOM 9 => ["4"]
		SQUERY 2 a c $1&$2 RANDOM 0 => []
		SQUERY 2 a text $1 => -WRONGTYPE...
		SQUERY 2 a b $1-$2 STORE text PX 500 => :2
		PTTL text => :500
		SQUERY 1 a $1-$1 STORE text => :0
		EXISTS text => :0
		COMMAND GETKEYS SQUERY 2 a b $1 STORE out => ["a" "b" "out"]
		COMMAND GETKEYS SQUERY 1 a $1 HAS store => ["a"]

		SQUERY 2 a b "$1 & $2 | $1" => -ERR invalid expression at offset 8: use parentheses to mix & and |
		SQUERY 2 a b => -ERR syntax error: expected an expression after the keys
		SQUERY 1 a $1 RANDOM -1 => -ERR RANDOM must...
		SQUERY 1 a $1 CARD RANDOM 1 => -ERR syntax error...
		SQUERY 1 a $1 STORE out PX 0 => -ERR invalid expire time...

		CONFIG SET maxmemory 1 => +OK
		SQUERY 1 a $1 CARD => :4
		SQUERY 1 a $1 STORE out => -OOM...
	`)
}

func TestBlockingSetPop(t *testing.T) {
	store := storetest.New(t)
	first, second, writer := store.Client(), store.Client(), store.Client()
	first.Send("BSPOP", "high", "low", "0")
	store.AwaitBlocked(1)
	second.Send("BSPOP", "low", "1")
	store.AwaitBlocked(2)
	writer.Expect("SADD low job job", ":1")
	first.Want(`["low" "job"]`)
	store.Clock.Advance(time.Second)
	second.Want("nil")

	first.Send("BSPOP", "high", "0")
	store.AwaitBlocked(1)
	writer.Expect("SADD low other", ":1")
	writer.Expect("SUNIONSTORE high low", ":1")
	first.Want(`["high" "other"]`)
}

func fillSet(client *peertest.Client, key string, count int) {
	args := []string{"SADD", key}
	for i := range count {
		args = append(args, settest.Shapes[1+i%2*7](i))
	}
	client.Do(args...)
}

func TestBigSetReadsSeeTheirOwnInstant(t *testing.T) {
	client := storetest.New(t).Client()
	for _, read := range []string{"SMEMBERS big", "SINTER big big", "SUNION big none", "SRANDMEMBER big 9999", "SRANDMEMBER big -3000", "SPOP big 3000"} {
		fillSet(client, "big", 3000)
		client.Expect("MULTI", "+OK")
		client.Expect(read, "+QUEUED")
		client.Expect("SREM big user:0 1th", "+QUEUED")
		client.Expect("DEL big", "+QUEUED")
		if got := len(client.Do("EXEC").Items[0].Items); got != 3000 {
			t.Errorf("%s gave %d members", read, got)
		}
	}
}

func TestPopIsUniform(t *testing.T) {
	client := storetest.New(t).Client()
	fillSet(client, "full", 200)
	for _, pop := range []string{"SPOP s", "SPOP s 5", "SPOP s 60"} {
		counts := map[string]int{}
		for drawn := 0; drawn < 8000; {
			client.Write([]byte("COPY full s REPLACE\r\n" + strings.Repeat(pop+"\r\n", 2)))
			client.Want(":1")
			for range 2 {
				reply := client.Receive()
				if reply.Items == nil {
					reply.Items = append(reply.Items, reply)
				}
				for _, member := range reply.Items {
					counts[fmt.Sprint(member)]++
					drawn++
				}
			}
		}
		settest.ExpectUniform(t, counts, 200)
	}
}

func TestPipelineOnBigSetRunsInOrder(t *testing.T) {
	client := storetest.New(t).Client()
	fillSet(client, "big", 100_000)
	client.Do("SADD", "big", strings.Repeat("x", 8<<20)) // large enough to look ahead for
	var pipeline strings.Builder
	var want []string
	for i := 99_950; i < 100_050; i++ {
		member, had := settest.Shapes[1+i%2*7](i), ":0"
		if i < 100_000 {
			had = ":1"
		}
		for _, verb := range []string{"SISMEMBER", "SREM", "SISMEMBER", "SADD"} {
			fmt.Fprintf(&pipeline, "*3\r\n$%d\r\n%s\r\n$3\r\nbig\r\n$%d\r\n%s\r\n", len(verb), verb, len(member), member)
		}
		want = append(want, had, had, ":0", ":1")
	}
	client.Write([]byte(pipeline.String() + "SISMEMBER big none\r\n*2\r\n$x\r\n"))
	for _, reply := range append(want, ":0", "-ERR Protocol error...") {
		client.Want(reply)
	}
}
