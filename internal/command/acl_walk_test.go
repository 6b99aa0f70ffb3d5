package command_test

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/command"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
	"github.com/sheafdb/sheaf/internal/testkit/cmdgen"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

// Keys that end in 0 or 1 are secret, and hold the word CANARY. Those that end in 2 or 3 are the user's own.
const (
	plantKeys = `
		redis.call('FLUSHALL')
		for n = 0, 3 do
			local v = n < 2 and 'CANARY' or '0'
			redis.call('SET', 'string' .. n, v)
			redis.call('RPUSH', 'list' .. n, v, '1', v)
			redis.call('SADD', 'set' .. n, v, '1')
			redis.call('HSET', 'hash' .. n, v, v, '1', v)
			redis.call('ZADD', 'zset' .. n, 0, v, 1, '1')
			redis.call('XADD', 'stream' .. n, '1-1', v, v)
			redis.call('XGROUP', 'CREATE', 'stream' .. n, '1', 0)
			redis.call('PFADD', 'hll' .. n, v)
			redis.call('PFCOUNT', 'hll' .. n) -- which keeps its answer in the value
		end`
	dumpKeys = `
		local all = {}
		for _, family in ipairs{'string', 'list', 'set', 'hash', 'zset', 'stream', 'hll'} do
			for _, n in ipairs(ARGV) do
				local key = family .. n
				all[#all + 1] = {redis.call('DUMP', key), redis.call('PTTL', key), family == 'list' and redis.pcall('LINFO', key)}
			end
		end
		return all`
)

// TestNoCommandReachesAKeyWithoutTheRight judges by what happens to the data, and not by
// what a row says of its keys, so it finds a row that says too little.
func TestNoCommandReachesAKeyWithoutTheRight(t *testing.T) {
	s := storetest.New(t)
	admin, calls := s.Client(), callsOfEveryRow()
	// FLUSHALL and its kin name no key, and can only be denied whole.
	commands := []string{"+@all", "-@dangerous"}
	for _, row := range command.Table.Rows() {
		if len(row.Keys) > 0 && row.Flags&session.Admin == 0 {
			commands = append(commands, "+"+row.Name)
		}
	}
	admin.Do("EVAL", plantKeys, "0")
	planted := admin.Do("EVAL", dumpKeys, "0", "0", "1").String()
	for _, user := range []struct {
		keys              string
		mayRead, mayWrite bool
	}{{"~*[23]", false, false}, {"%R~*", true, false}, {"%W~*", false, true}, {"%RW~*", true, true}} {
		admin.Do(slices.Concat([]string{"ACL", "SETUSER", "u", "reset", "on", "nopass", "&*", "~*[23]", user.keys}, commands)...)
		var readers, writers int
		for _, row := range command.Table.Rows() {
			admin.Do("EVAL", plantKeys, "0")
			replies := sendAs(t, s.Client(), calls[row.ID])
			read := strings.Contains(replies+admin.Do("EVAL", dumpKeys, "0", "2", "3").String(), "CANARY")
			wrote := admin.Do("EVAL", dumpKeys, "0", "0", "1").String() != planted
			if read && !user.mayRead || wrote && !user.mayWrite {
				t.Errorf("with %s, %s read a secret (%v) or changed one (%v), among %q", user.keys, row.Title(), read, wrote, calls[row.ID])
			}
			if read {
				readers++
			}
			if wrote {
				writers++
			}
		}
		// The calls must be good enough to get through where they are allowed.
		if t.Logf("with %s, %d commands read a secret, and %d changed one", user.keys, readers, writers); user.mayRead && readers < 30 || user.mayWrite && writers < 40 {
			t.Errorf("with %s, too few commands had any effect", user.keys)
		}
	}
}

// sendAs runs each call as the user, in a transaction so that none waits, and returns all the replies.
func sendAs(t *testing.T, client *peertest.Client, calls [][]string) string {
	var w resp.Writer
	for _, call := range calls {
		w.Strings("AUTH", "u", "")
		w.Strings("MULTI")
		w.Strings(call...)
		w.Strings("EXEC")
	}
	w.Strings("QUIT")
	go client.Conn.Write(w.Buf) //nolint:errcheck // QUIT may be among the calls
	replies, err := io.ReadAll(client.Conn)
	if err != nil {
		t.Fatal(err)
	}
	return string(replies)
}

// callsOfEveryRow has calls that are made from each row's syntax, and any from the templates.
func callsOfEveryRow() map[int][][]string {
	const each = 16
	calls, r := map[int][][]string{}, cmdgen.New(1)
	for range 20_000 {
		words, _ := r.Next(0)
		var args [][]byte
		for _, word := range words {
			args = append(args, []byte(word))
		}
		if row, err := command.Table.Resolve(args); err == nil && len(calls[row.ID]) < each {
			calls[row.ID] = append(calls[row.ID], words)
		}
	}
	for _, row := range command.Table.Rows() {
		tries := each
		if len(row.Keys) == 0 && row.Flags&(session.Write|session.ReadOnly) == 0 {
			tries = 2
		}
		for range tries {
			calls[row.ID] = append(calls[row.ID], callFromSyntax(r, row))
		}
	}
	calls[command.Table.Lookup([]byte("sort")).ID] = append(calls[command.Table.Lookup([]byte("sort")).ID],
		strings.Fields("SORT list2 BY nosort GET string*"), strings.Fields("SORT list3 BY nosort GET hash*->1 STORE list2"))
	return calls
}

var (
	optionalPart = regexp.MustCompile(`\[([^\[\]]*)\]`)
	keyWord      = regexp.MustCompile(`key$|^(source|dest|src|dst|expression)`)
	familyOf     = map[category.Mask]string{
		category.List: "list", category.Set: "set", category.Hash: "hash", category.SortedSet: "zset", category.Geo: "zset",
		category.Stream: "stream", category.HyperLogLog: "hll", category.String: "string", category.Bitmap: "string",
	}
)

func callFromSyntax(r *cmdgen.Rand, row *session.Command) []string {
	syntax := row.Syntax
	for optionalPart.MatchString(syntax) {
		syntax = optionalPart.ReplaceAllStringFunc(syntax, func(part string) string { return r.Pick("", "", part[1:len(part)-1]) })
	}
	call := strings.Fields(row.Title())
	for _, choices := range strings.Fields(strings.NewReplacer("...", "", "(", "", ")", "", "<", "", ">", "").Replace(syntax)) {
		switch word := r.Pick(strings.Split(choices, "|")...); {
		case word == strings.ToUpper(word):
			call = append(call, word)
		case word == "script":
			call = append(call, fmt.Sprintf("return redis.call(%s)", r.Pick("'GET', 'string0'", "'DEL', 'list1'")))
		case keyWord.MatchString(word):
			call = append(call, r.Key(cmp.Or(familyOf[row.Categories&anyType], r.Pick(cmdgen.KeyFamilies...))))
		default:
			call = append(call, r.Pick("1", "1", "1", "0"))
		}
	}
	return call
}

const anyType = category.List | category.Set | category.Hash | category.SortedSet | category.Geo | category.Stream |
	category.HyperLogLog | category.String | category.Bitmap
