package command_test

import (
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/rdb"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

func quotedPayload(write func(w *rdb.Writer)) string {
	return string(resp.AppendQuoted(nil, rdb.NewPayload(write)))
}

func TestRestoreArguments(t *testing.T) {
	storetest.New(t).Play(strings.NewReplacer(
		"HELLO", quotedPayload(func(w *rdb.Writer) { w.String([]byte("hello")) }),
		"EMPTY", quotedPayload(func(w *rdb.Writer) { w.Collection(value.List, 0) }),
		"TWICE", quotedPayload(func(w *rdb.Writer) { w.Collection(value.Set, 2); w.Item(nil); w.Item(nil) }),
		"ARRAY", `"\x1c\x04\x01\x00\x00\x03\x01x\x01\x01\x01\x00\x00\x00\x00\x00\x00\x00\x02\x02\x00\x00\x00\x00\x00\x00\x0c@\x03\x00\x16a longer piece of text\x0e\x00|\xa30\xaf,\x16\xa3\xfd"`,
	).Replace(`
		DUMP k => nil
		RESTORE k 5000 HELLO IDLETIME 100 => +OK
		PTTL k => :5000
		OBJECT IDLETIME k => :100
		DUMP k => HELLO
		RESTORE k 0 junk => -BUSYKEY Target key name already exists.
		RESTORE k 0 junk REPLACE => -ERR DUMP payload version or checksum are wrong
		RESTORE k 0 EMPTY REPLACE => -ERR Bad data format
		RESTORE k 0 TWICE REPLACE => -ERR Bad data format
		RESTORE k 0 ARRAY REPLACE => -ERR Sheaf cannot hold an array
		RESTORE k -1 HELLO REPLACE => -ERR Invalid TTL value, must be >= 0
		RESTORE k x HELLO REPLACE => -ERR value is not an integer or out of range
		RESTORE k 9223372036854775807 HELLO REPLACE => -ERR invalid expire time in 'restore' command
		RESTORE k 0 HELLO FREQ 256 => -ERR Invalid FREQ value, must be >= 0 and <= 255
		RESTORE k 0 HELLO IDLETIME -1 => -ERR Invalid IDLETIME value, must be >= 0
		RESTORE k 0 HELLO FREQ 1 IDLETIME 1 => -ERR syntax error
		GET k => "hello"
		RESTORE k 0 HELLO REPLACE => +OK
		PTTL k => :-1
		RESTORE k 1 HELLO REPLACE ABSTTL => +OK
		EXISTS k => :0
	`))
}

func TestDumpKeepsWhatRedisLacks(t *testing.T) {
	s := storetest.New(t)
	c := s.Client()
	pass := func(from, to string) {
		t.Helper()
		c.Send("RESTORE", to, "0", c.Do("DUMP", from).Text)
		c.Want("+OK")
	}
	c.Expect("RPUSH jobs a b", ":2")
	c.Do("LLEASE", "1", "jobs", "LEFT", "1000")
	receipt := c.Do("LSCHEDULE", "jobs", "RIGHT", "PX", "5000", "later").Items[0].Text
	pass("jobs", "copy")
	c.Expect("LRANGE copy 0 -1", `["a" "b"]`)
	c.Expect("LLEN jobs", ":1")
	scheduled := c.Do("LLEASES", "copy", "SCHEDULED").Items[0].Items
	if scheduled[0].Text == receipt || scheduled[1].Text != "later" || scheduled[3].Text != "5000" {
		t.Errorf("the copy has scheduled %v", scheduled)
	}
	c.Do("LACK", "copy", scheduled[0].Text)
	pass("copy", "tried")
	if leased := c.Do("LLEASE", "1", "tried", "LEFT", "1000").Items[1].Items[0].Items; leased[2].Text != "2" {
		t.Errorf("the second delivery is %v", leased)
	}

	c.Expect("SADD online a b", ":2")
	c.Expect("SPEXPIRE online 700 MEMBERS 1 a", "[:1]")
	pass("online", "seen")
	c.Expect("SPTTL seen MEMBERS 2 a b", "[:700 :-1]")
}
