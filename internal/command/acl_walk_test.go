package command_test

import (
	"bufio"
	"cmp"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/command"
	"github.com/sheafdb/sheaf/internal/command/syntax"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
	"github.com/sheafdb/sheaf/internal/testkit/cmdgen"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

// Keys that end in 0 or 1 are secret, and hold what canary matches. Those that end in 2 or 3 are the user's own.
// Each list has a lease on its last try. For the user's own, that ends in a secret list.
const (
	plantKeys = `
		redis.call('FLUSHALL')
		local receipts = {}
		for n = ARGV[1] == 'own' and 2 or 0, 3 do
			local v = n < 2 and 'CANARY' or '0'
			redis.call('SET', 'string' .. n, n == 1 and '987654321000' or v, 'EX', 9000)
			redis.call('RPUSH', 'list' .. n, v, v, '1', v)
			local lease = redis.call('LLEASE', 1, 'list' .. n, 'LEFT', 9000, 'DEAD', n == 0 and 'list1' or 'list0', 1)
			table.insert(receipts, 'receipt:list' .. n)
			table.insert(receipts, lease[2][1][1])
			redis.call('SADD', 'set' .. n, v, '1')
			redis.call('SEXPIRE', 'set' .. n, 9000, 'MEMBERS', 1, '1')
			redis.call('HSET', 'hash' .. n, v, v, '1', v)
			redis.call('HEXPIRE', 'hash' .. n, 9000, 'FIELDS', 1, '1')
			redis.call('ZADD', 'zset' .. n, 0, v, 1, '1')
			redis.call('XADD', 'stream' .. n, '1-0', v, v)
			redis.call('XADD', 'stream' .. n, '1-1', v, v, 'element', v)
			redis.call('XGROUP', 'CREATE', 'stream' .. n, '1', 0)
			redis.call('XREADGROUP', 'GROUP', '1', '1', 'COUNT', 1, 'STREAMS', 'stream' .. n, '>')
			redis.call('PFADD', 'hll' .. n, v)
			redis.call('PFCOUNT', 'hll' .. n) -- which keeps its answer in the value
		end
		return receipts`
	dumpKeys = `
		local all = {}
		for _, family in ipairs{'string', 'list', 'set', 'hash', 'zset', 'stream', 'hll', 'new'} do
			for _, n in ipairs(ARGV) do
				local key = family .. n
				all[#all + 1] = {redis.call('DUMP', key), redis.call('PTTL', key), family == 'list' and redis.pcall('LINFO', key)}
			end
		end
		return all`
	touchKeys = "local a = redis.pcall('GET', 'string0') redis.pcall('DEL', 'list1') return a"
)

var secretKey, canary = regexp.MustCompile(`^[a-z]+[01]$`), regexp.MustCompile(`CANARY|987654321`)

// A walk tries commands as one user, on keys that are planted afresh for each.
type walk struct {
	store *storetest.Store
	admin *peertest.Client
}

// TestNoCommandReachesAKeyWithoutTheRight judges by what happens to the data, and not by
// what a row says of its keys, so it finds a row that says too little. It fails too for a
// row whose calls do not work even with every right, since they would show nothing.
func TestNoCommandReachesAKeyWithoutTheRight(t *testing.T) {
	s := storetest.New(t)
	w := walk{s, s.Client()}
	calls := callsOfEveryRow(w.awkwardCalls()...)
	// FLUSHALL and its kin name no key, and can only be denied whole.
	commands := []string{"+@all", "-@dangerous"}
	for _, row := range command.Table.Rows() {
		if len(row.Keys) > 0 && row.Flags&session.Admin == 0 {
			commands = append(commands, "+"+row.Name)
		}
	}
	for _, user := range []struct {
		keys              string
		mayRead, mayWrite bool
	}{{"~*[23]", false, false}, {"%R~*", true, false}, {"%W~*", false, true}, {"%RW~*", true, true}} {
		w.admin.Do(slices.Concat([]string{"ACL", "SETUSER", "u", "reset", "on", "nopass", "&*", "~*[23]", user.keys}, commands)...)
		for _, row := range command.Table.Rows() {
			tried := calls[row.ID]
			if len(row.Keys) == 0 && user.mayRead && user.mayWrite {
				continue
			}
			if row.Flags&session.Script != 0 {
				w.loadScripts() // again, after the rows that flush them
			}
			receipts, planted := w.plant("all"), w.dump("0", "1")
			replies := w.try(tried, receipts)
			read, wrote := canary.MatchString(strings.Join(replies, " ")+w.dump("2", "3")), w.dump("0", "1") != planted
			if read && !user.mayRead || wrote && !user.mayWrite {
				t.Errorf("with %s, %s read a secret (%v) or changed one (%v), among %.20q", user.keys, row.Title(), read, wrote, tried)
			}
			if len(row.Keys) == 0 || row.Flags&session.Immediate != 0 || row.Name == "object|freq" { // which needs another policy
				continue
			}
			// Without any right, not even a secret's length or its being there may show.
			var absent []string
			if !user.mayRead && !user.mayWrite {
				absent = w.try(tried, w.plant("own"))
			}
			worked := false
			for i, call := range tried {
				if slices.ContainsFunc(call, secretKey.MatchString) {
					if worked = worked || !strings.HasPrefix(replies[i], "-"); absent != nil && absent[i] != replies[i] {
						t.Errorf("%q gives %s, but %s if the secret is not there", call, replies[i], absent[i])
					}
				}
			}
			if user.mayRead && user.mayWrite && (!worked || row.Flags&session.Write != 0 && !wrote) {
				t.Errorf("no call of %s works on a secret; give it a template in cmdgen, or one in awkwardCalls\n%q\n%q", row.Title(), tried[:4], replies[:4])
			}
		}
	}
}

// plant makes all the keys, or the user's own, and returns the receipts by the words that stand for them.
func (w walk) plant(which string) map[string]string {
	receipts := map[string]string{}
	for pair := range slices.Chunk(w.admin.Do("EVAL", plantKeys, "0", which).Items, 2) {
		receipts[pair[0].Text] = pair[1].Text
	}
	return receipts
}

func (w walk) dump(a, b string) string { return w.admin.Do("EVAL", dumpKeys, "0", a, b).String() }

func (w walk) loadScripts() (digest string) {
	w.admin.Do("FUNCTION", "LOAD", "#!lua name=l\nredis.register_function{function_name='f', flags={'no-writes'}, callback=function() "+touchKeys+" end}")
	return w.admin.Do("SCRIPT", "LOAD", touchKeys).Text
}

// try runs each call as the user, in a transaction so that none waits, and returns their replies.
func (w walk) try(calls [][]string, receipts map[string]string) []string {
	var out resp.Writer
	for _, call := range calls {
		out.Strings("AUTH", "u", "")
		out.Strings("MULTI")
		out.Array(int64(len(call)))
		for _, word := range call {
			out.String(cmp.Or(receipts[word], word))
		}
		out.Strings("EXEC")
		out.Strings("ECHO", "next")
	}
	out.Strings("QUIT")
	conn := w.store.Client().Conn
	defer conn.Close()
	go conn.Write(out.Buf) //nolint:errcheck // QUIT may be among the calls
	replies := make([]string, len(calls)+1)
	for in, i := bufio.NewReader(conn), 0; ; {
		switch reply, err := resp.ReadReply(in); {
		case err != nil:
			return replies
		case reply.Text == "next":
			i++
		case reply.Text == "OK", reply.Text == "QUEUED":
		case reply.Type == '*' && len(reply.Items) == 1:
			replies[i] += reply.Items[0].String()
		default:
			replies[i] += reply.String()
		}
	}
}

// callsOfEveryRow has calls that are given, made from templates, and made from each row's syntax.
func callsOfEveryRow(given ...[]string) map[int][][]string {
	const each = 16
	calls, r := map[int][][]string{}, cmdgen.New(1)
	add := func(words ...string) {
		var args [][]byte
		for _, word := range words {
			args = append(args, []byte(word))
		}
		if row, err := command.Table.Resolve(args); err == nil && len(calls[row.ID]) < each {
			calls[row.ID] = append(calls[row.ID], words)
		}
	}
	for _, words := range given {
		add(words...)
	}
	for range 20_000 {
		words, _ := r.Next(0)
		add(words...)
	}
	for _, row := range command.Table.Rows() {
		arguments, _ := syntax.Parse(row.Syntax) // which has a test of its own
		// A seed of its own keeps a row's calls as they are when others come and go.
		r, tries := cmdgen.New(uint64(crc32.ChecksumIEEE([]byte(row.Name)))), each
		if len(row.Keys) == 0 && row.Flags&(session.Write|session.ReadOnly) == 0 {
			tries = 2
		}
		for range tries {
			calls[row.ID] = append(calls[row.ID], appendArguments(strings.Fields(row.Title()), r, row, arguments))
		}
	}
	return calls
}

// awkwardCalls are those that chance does not find.
func (w walk) awkwardCalls() (calls [][]string) {
	digest := w.loadScripts()
	for _, keys := range [][]string{{"0"}, {"1", "string0"}, {"1", "string2"}} {
		for name, script := range map[string]string{"EVAL": touchKeys, "EVALSHA": digest, "FCALL": "f"} {
			calls = append(calls, cmdgen.Words(name, script, keys))
			calls = append(calls, cmdgen.Words(name+"_RO", script, keys))
		}
	}
	w.admin.Do("SET", "k", "v")
	calls = append(calls, []string{"RESTORE", "string0", "0", w.admin.Do("DUMP", "k").Text, "REPLACE"})
	for line := range strings.Lines(`SORT list2 BY nosort GET string*
		SORT list3 BY nosort GET hash*->1 STORE list2
		SORT_RO list2 BY nosort GET string*
		LREVIVE stream0 list2 LEFT 1-1
		LREVIVE stream2 list0 LEFT 1-1
		RENAMENX string0 new3
		SETNX new0 1
		MSETNX new0 1
		DELIFEQ string0 CANARY
		XCLAIM stream0 1 2 0 1-0
		XAUTOCLAIM stream0 1 2 0 0
		XSETID stream0 5-5
		PERSIST string0
		LPUSHONCE list0 set2 id 9000 x
		RPUSHONCE list2 set0 id 9000 x
		SQUERY 1 set2 $1 STORE set0
		BITFIELD string0 SET u8 0 1
		GEORADIUSBYMEMBER zset2 1 1 KM STOREDIST zset0
		INCRBY string1 1
		INCRBYFLOAT string1 1
		INCREX string1
		ZRANGEBYLEX zset0 - +
		ZREVRANGEBYLEX zset0 + -
		ZLEXCOUNT zset0 - +
		ZREMRANGEBYLEX zset0 - +`) {
		calls = append(calls, strings.Fields(line))
	}
	return calls
}

var familyOf = map[category.Mask]string{
	category.List: "list", category.Set: "set", category.Hash: "hash", category.SortedSet: "zset", category.Geo: "zset",
	category.Stream: "stream", category.HyperLogLog: "hll", category.String: "string", category.Bitmap: "string",
}

const anyType = category.List | category.Set | category.Hash | category.SortedSet | category.Geo | category.Stream |
	category.HyperLogLog | category.String | category.Bitmap

func appendArguments(call []string, r *cmdgen.Rand, row *session.Command, arguments []syntax.Argument) []string {
	for _, a := range arguments {
		if a.Optional && (a.Multiple || r.IntN(3) > 0) {
			continue
		}
		if a.Token != "" {
			call = append(call, a.Token)
		}
		switch {
		case a.Type == syntax.Keyword:
		case a.Type == syntax.Block:
			call = appendArguments(call, r, row, a.Parts)
		case a.Type == syntax.Choice:
			call = appendArguments(call, r, row, a.Parts[r.IntN(len(a.Parts)):][:1])
		case a.Type == syntax.Key:
			call = append(call, r.Key(cmp.Or(familyOf[row.Categories&anyType], r.Pick(cmdgen.KeyFamilies...))))
		case a.Name == "host":
			call = append(call, "127.0.0.1")
		case a.Name == "port":
			call = append(call, "0") // so that nothing can be dialled
		case a.Name == "receipt":
			call = append(call, "receipt:"+call[1])
		default:
			call = append(call, r.Pick("1", "1", "1", "1", "1", "0"))
		}
	}
	return call
}
