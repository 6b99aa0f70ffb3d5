package command_test

import (
	"io"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/store"
	"github.com/sheafdb/sheaf/internal/sys/clock"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

func TestScriptsInTheirSurroundings(t *testing.T) {
	storetest.New(t, "script-max-memory", "1mb").Play(`
		EVAL "redis.call('SELECT', 3) return redis.call('SET', 'k', 'three')" 0 => +OK
		GET k => nil
		MULTI => +OK
		EVAL "return redis.call('INCR', 'n')" 0 => +QUEUED
		EVAL "error('no')" 0 => +QUEUED
		INCR n => +QUEUED
		EXEC => [:1 -ERR user_script:1: no script: ...
		GET n => "2"
		EVAL "for i = 1, 3000 do redis.call('RPUSH', 'long', ('x'):rep(100)) end return #redis.call('LRANGE', 'long', 0, -1)" 0 => :3000
		EVAL "redis.call('SETRANGE', 'huge', 2e6, 'x') return redis.pcall('GET', 'huge')" 0 => -ERR the command's reply is longer than 1048576 bytes
		EVAL "local t = {} while true do t[#t + 1] = {} end" 0 => -ERR user_script:1: not enough memory...
		EVAL_RO "return redis.call('DEL', 'n')" 0 => -ERR Write commands are not allowed from read-only scripts...
		SCRIPT KILL => -NOTBUSY...
		SCRIPT DEBUG YES => -ERR Sheaf has no Lua debugger...
		CONFIG SET maxmemory 1 => +OK
		EVAL "return redis.call('SET', 'k', 'v')" 0 => -OOM...
		EVAL "#!lua\nreturn 1" 0 => -OOM...
		EVAL "redis.call('DEL', 'n') return redis.call('SET', 'k', 'v')" 0 => +OK
		EVAL "#!lua flags=allow-oom\nreturn redis.call('SET', 'k', 'v')" 0 => +OK
	`)
}

func TestScriptOfASubscriberIsNoSubscriber(t *testing.T) {
	c := storetest.New(t).Client()
	c.Do("HELLO", "3")
	c.Do("SUBSCRIBE", "news")
	c.Expect(`EVAL "return redis.call('PING')" 0`, "+PONG")
}

func TestFullDiskLeavesNoHalfOfAScript(t *testing.T) {
	for _, bytes := range []int{10, 100_000} {
		disk := vfs.NewMemory()
		c := openDurable(t, disk, clock.NewFake(storetest.Epoch)).Client()
		c.Expect("MSET taken 0 given 0", "+OK")
		disk.SetRoom(0)
		const move = `redis.call('INCR', 'taken')
			for i = 1, 20 do redis.call('SET', 'pad', ('x'):rep(500)) end
			redis.call('SET', 'job', ARGV[1])
			return redis.call('INCR', 'given')`
		reply := c.Do("EVAL", move, "0", strings.Repeat("x", bytes))
		for reply.Type != '-' {
			reply = c.Do("EVAL", move, "0", strings.Repeat("x", bytes))
		}
		counts := c.Do("MGET", "taken", "given").Items
		if !strings.HasPrefix(reply.Text, "MISCONF") || counts[0].Text != counts[1].Text {
			t.Errorf("with %d bytes: %v left %v", bytes, reply, counts)
		}
	}
}

// makeBusy starts a script that never ends, and moves time on until it is busy.
func makeBusy(t *testing.T, s *storetest.Store, fake *clock.Fake, script string) *peertest.Client {
	runner := s.Client()
	runner.Send("EVAL", script, "0")
	peertest.Eventually(t, "the script to be busy", func() bool {
		fake.Advance(time.Second)
		return s.Keyspace.Busy()
	})
	return runner
}

func TestBusyScriptTurnsClientsAwayUntilKilled(t *testing.T) {
	s := storetest.New(t)
	runner, other := makeBusy(t, s, s.Clock, `pcall(coroutine.wrap(function() ('a'):rep(99):find(('a*'):rep(99) .. 'b') end))`), s.Client()
	other.Expect("GET k", "-BUSY Redis is busy running a script. You can only call SCRIPT KILL or SHUTDOWN NOSAVE.")
	other.Expect("FUNCTION KILL", "-BUSY...")
	other.Expect("SCRIPT KILL", "+OK")
	runner.Want("-ERR Script killed by user with SCRIPT KILL...")
	other.Expect("GET k", "nil")
}

func openDurable(t *testing.T, fs vfs.FS, c clock.Clock) *storetest.Store {
	settings := storetest.Settings(t, "appendonly", "yes")
	settings.Dir = "/data"
	return storetest.Open(t, store.Options{Settings: settings, FS: fs, Clock: c})
}

func TestShutdownLeavesNoHalfOfAScript(t *testing.T) {
	fs, fake := vfs.NewMemory(), clock.NewFake(storetest.Epoch)
	s := openDurable(t, fs, fake)
	s.Play(`EVAL "redis.call('SET', 'kept', 1) error('midway')" 0 => -ERR...`)
	written := s.Keyspace.Stats().Changes
	s.Client().Send("EVAL", `redis.call('SET', 'half', 1) while true do end`, "0")
	peertest.Eventually(t, "the script to write and turn busy", func() bool {
		fake.Advance(time.Second)
		return s.Keyspace.Stats().Changes > written && s.Keyspace.Busy()
	})
	s.Play(`SCRIPT KILL => -UNKILLABLE...`)
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	openDurable(t, fs, nil).Play(`MGET kept half => ["1" nil]`)
}

func library(name string, functions ...string) string {
	source := "#!lua name=" + name + "\n"
	for _, function := range functions {
		source += "redis.register_function('" + function + "', function() return '" + name + "' end)\n"
	}
	return source
}

func TestLibrariesSurviveACrash(t *testing.T) {
	fs := vfs.NewMemory()
	client := openDurable(t, fs, nil).Client()
	client.Do("FUNCTION", "LOAD", library("saved", "a"))
	client.Do("FUNCTION", "LOAD", library("deleted", "b"))
	client.Expect("SAVE", "+OK")
	client.Do("FUNCTION", "LOAD", library("logged", "c"))
	client.Do("FUNCTION", "LOAD", "REPLACE", library("saved", "d"))
	client.Expect("FUNCTION DELETE deleted", "+OK")
	client.Expect("FLUSHALL", "+OK")
	openDurable(t, fs.AfterKill(), nil).Play(`
		FUNCTION STATS => ["running_script" nil "engines" ["LUA" ["libraries_count" :2 "functions_count" :2]]]
		FCALL a 0 => -ERR Function not found
		FCALL b 0 => -ERR Function not found
		FCALL c 0 => "logged"
		FCALL D 0 => "saved"
	`)
}

func TestFailedChangeOfLibrariesChangesNothing(t *testing.T) {
	client := storetest.New(t).Client()
	client.Do("FUNCTION", "LOAD", library("one", "a"))
	client.Do("FUNCTION", "LOAD", library("two", "b"))
	payload := client.Do("FUNCTION", "DUMP").Text
	client.Expect("FUNCTION FLUSH", "+OK")
	client.Do("FUNCTION", "LOAD", library("three", "B"))
	before := client.Do("FUNCTION", "LIST", "WITHCODE").String()
	for _, args := range [][]string{
		{"FUNCTION", "RESTORE", payload, "REPLACE"},
		{"FUNCTION", "RESTORE", payload[1:], "FLUSH"},
		{"FUNCTION", "LOAD", library("three", "c")},
		{"FUNCTION", "LOAD", "REPLACE", library("three", "c", "c")},
	} {
		if reply := client.Do(args...); reply.Type != '-' || client.Do("FUNCTION", "LIST", "WITHCODE").String() != before {
			t.Errorf("%q gave %v, or changed the libraries", args, reply)
		}
	}
}

func TestLibrariesMoveBothWaysBetweenSheafAndRedis(t *testing.T) {
	sheaf, redis := storetest.New(t).Client(), peertest.Dial(t, peertest.Redis.Start(t).Addr)
	for name, way := range map[string][2]*peertest.Client{"out": {sheaf, redis}, "in": {redis, sheaf}} {
		way[0].Do("FUNCTION", "LOAD", library(name, name)+strings.Repeat("-- worth compressing\n", 20))
		way[1].Send("FUNCTION", "RESTORE", way[0].Do("FUNCTION", "DUMP").Text, "FLUSH")
		way[1].Want("+OK")
		way[1].Expect("FCALL "+name+" 0", `"`+name+`"`)
	}
}

func BenchmarkCappedPushScript(b *testing.B) {
	const feeds, batch = 50_000, 16
	client := storetest.Open(b, store.Options{Settings: storetest.Settings(b)}).Client()
	client.Do("EVAL", `for feed = 0, ARGV[1] - 1 do for i = 1, 100 do redis.call('LPUSH', 'feed:' .. feed, 'post:' .. 1e7 + i) end end`, "0", strconv.Itoa(feeds))
	sha := client.Do("SCRIPT", "LOAD", `local n = redis.call('LPUSH', KEYS[1], ARGV[1])
		redis.call('LTRIM', KEYS[1], 0, tonumber(ARGV[2]) - 1) return n`).Text
	batches := make([]resp.Writer, feeds/batch)
	for i := range feeds {
		batches[i/batch].Strings("EVALSHA", sha, "1", "feed:"+strconv.Itoa(i*7919%feeds), "post:12345678", "100")
	}
	replies := make([]byte, batch*len(":101\r\n"))
	for i := 0; b.Loop(); i++ {
		if i%batch == 0 {
			client.Write(batches[i/batch%len(batches)].Buf)
			if _, err := io.ReadFull(client.Conn, replies); err != nil {
				b.Fatal(err)
			}
		}
	}
}
