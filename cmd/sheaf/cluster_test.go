package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
)

func startClusterNode(t *testing.T) *member {
	m := onLoopback(t, 1)[0]
	m.start("--cluster-enabled", "yes")
	m.awaitUp()
	return m
}

func (m *member) awaitUp() {
	peertest.Eventually(m.t, "a node to answer", func() bool { return m.ask("PING") == "+PONG" })
}

func keysOn(nodes ...*member) (total int) {
	for _, m := range nodes {
		keys, _ := strconv.Atoi(strings.TrimPrefix(m.ask("DBSIZE"), ":"))
		total += keys
	}
	return total
}

const testLibrary = "#!lua name=mine\nredis.register_function('first', function(keys) return redis.call('GET', keys[1]) end)"

func TestALoneServerGrowsIntoAClusterAndShrinksAgain(t *testing.T) {
	t.Parallel()
	first, second, third := onLoopback(t, 1)[0], startClusterNode(t), startClusterNode(t)
	first.start()
	first.awaitUp()
	c := peertest.Dial(t, first.addr)
	c.Expect(`EVAL "for i = 1, 3000 do redis.call('SET', 'key' .. i, i) end redis.call('SET', 'foo', 'x')" 0`, "nil")
	c.Do("FUNCTION", "LOAD", testLibrary)
	wantOutput(t, 1, "cluster support disabled", "cluster", "create", first.addr, second.addr)
	_ = first.end(syscall.SIGKILL)
	first.start("--cluster-enabled", "yes")
	first.awaitUp()

	wantOutput(t, 1, "does not go with cluster-enabled", "--cluster-enabled", "yes", "--replicaof", "127.0.0.1", portOf(first.addr), "--dir", t.TempDir())
	wantOutput(t, 1, "in no cluster yet", "cluster", "status", second.addr)
	for range 2 {
		wantOutput(t, 0, "8192", "cluster", "create", second.addr, first.addr)
	}
	wantOutput(t, 1, "MOVED 12182 "+second.addr, "cli", "-p", portOf(first.addr), "GET", "foo")
	wantOutput(t, 0, "x\n", "cli", "-c", "-p", portOf(first.addr), "FCALL", "first", "1", "foo")

	// The tool is killed once it has given its order, and the move goes on without it.
	tool := exec.Command(os.Args[0], "cluster", "add", second.addr, third.addr)
	if err := tool.Start(); err != nil {
		t.Fatal(err)
	}
	peertest.Eventually(t, "the new group to be listed", func() bool { return strings.Contains(first.ask("CLUSTER NODES"), third.addr) })
	_ = tool.Process.Kill() // it may have finished
	_ = tool.Wait()
	peertest.Eventually(t, "the move to end", func() bool { return strings.Contains(third.ask("CLUSTER STATUS"), `"settled" :1`) })
	wantOutput(t, 0, "5462", "cluster", "add", second.addr, third.addr)

	for range 2 {
		wantOutput(t, 0, "can be stopped", "cluster", "remove", third.addr, first.addr)
	}
	wantOutput(t, 1, "no group of this cluster has a member", "cluster", "remove", third.addr, startClusterNode(t).addr)
	if keys := keysOn(second, third); keys != 3001 || keysOn(first) != 0 {
		t.Errorf("the groups that stay have %d keys, and the other %d", keys, keysOn(first))
	}
	_ = second.end(syscall.SIGKILL)
	peertest.Eventually(t, "status to fail", func() bool {
		output, status := runSheaf(t, "cluster", "status", third.addr)
		return status == 1 && strings.Contains(output, "has no leader in reach")
	})
}

// startRedisCluster returns two masters with half of the slots each, and a replica of the first.
func startRedisCluster(t *testing.T) (nodes []*peertest.Client) {
	var busPort string
	for i := range 3 {
		bus := strconv.Itoa(peertest.FreePort(t))
		server := peertest.Redis.Start(t, "--cluster-enabled", "yes", "--cluster-port", bus, "--repl-diskless-sync-delay", "0", "--cluster-node-timeout", "4000")
		if nodes = append(nodes, peertest.Dial(t, server.Addr)); i == 0 {
			busPort = bus
		}
		host, port, _ := net.SplitHostPort(nodes[0].Conn.RemoteAddr().String())
		nodes[i].Do("CLUSTER", "MEET", host, port, busPort)
	}
	nodes[0].Do("CLUSTER", "ADDSLOTSRANGE", "0", "8191")
	nodes[1].Do("CLUSTER", "ADDSLOTSRANGE", "8192", "16383")
	peertest.Eventually(t, "Redis's cluster to form", func() bool {
		nodes[2].Do("CLUSTER", "REPLICATE", nodes[0].Do("CLUSTER", "MYID").Text)
		nodes[0].Do("SPUBLISH", "bar", "a replica is listed once it has an offset")
		rows := nodes[0].Do("CLUSTER", "SLOTS").Items
		return len(rows) == 2 && len(rows[0].Items) == 4 &&
			strings.Contains(nodes[0].Do("CLUSTER", "INFO").Text, "state:ok") && strings.Contains(nodes[1].Do("CLUSTER", "INFO").Text, "state:ok")
	})
	return nodes
}

var (
	anyID     = regexp.MustCompile(`\b[0-9a-f]{40}\b`)
	anyNumber = regexp.MustCompile(`\b\d+\b`)
)

// outlineOf shows a reply with its types, and without its ids and numbers. What has no order is sorted.
func outlineOf(reply resp.Reply) string {
	parts := strings.Split(anyNumber.ReplaceAllString(anyID.ReplaceAllString(strings.TrimPrefix(reply.Text, "txt:"), "ID"), "N"), "\n")
	unordered := len(reply.Items) == 0 || len(reply.Items[0].Items) > 0
	for _, item := range reply.Items {
		parts = append(parts, outlineOf(item))
	}
	if unordered {
		slices.Sort(parts)
	}
	return fmt.Sprintf("%c(%s)", reply.Type, strings.Join(parts, " | "))
}

func TestAClusterLooksLikeRedisClusterAndTakesItsData(t *testing.T) {
	t.Parallel()
	theirs := startRedisCluster(t)
	pair, single := onLoopback(t, 2), startClusterNode(t)
	foundGroup(pair, "--cluster-enabled", "yes", "--election-timeout", "1000")
	pair[0].awaitUp()
	wantOutput(t, 0, "8192", "cluster", "create", pair[0].addr, single.addr)
	leader := pair[0]
	if strings.Contains(leader.ask("ROLE"), "slave") {
		leader = pair[1]
	}

	t.Run("replies", func(t *testing.T) {
		ours := peertest.Dial(t, leader.addr)
		peertest.Eventually(t, "the follower to be listed", func() bool { return len(ours.Do("CLUSTER", "SLOTS").Items[0].Items) == 4 })
		for _, protocol := range []string{"3", "2"} {
			if our, their := ours.Do("HELLO", protocol), theirs[0].Do("HELLO", protocol); our.Items[9].Text != their.Items[9].Text {
				t.Errorf("the mode is %s, and in Redis %s", our.Items[9], their.Items[9])
			}
			for command := range strings.SplitSeq(clusterConversation, ";") {
				words := strings.Fields(command)
				ask := func(c *peertest.Client) resp.Reply {
					if words[len(words)-1] == "SELF" {
						return c.Do(words[0], words[1], c.Do("CLUSTER", "MYID").Text)
					}
					return c.Do(words...)
				}
				if our, their := outlineOf(ask(ours)), outlineOf(ask(theirs[0])); our != their {
					t.Errorf("RESP%s, %s:\n got %s\nwant %s", protocol, words, our, their)
				}
			}
		}
		for line := range strings.Lines(ours.Do("CLUSTER", "INFO").Text) {
			if name, _, _ := strings.Cut(line, ":"); !strings.Contains(theirs[0].Do("CLUSTER", "INFO").Text, name+":") {
				t.Errorf("Redis has no %s", name)
			}
		}
		for _, key := range []string{"", "a", "{a}b", "{}a", "a{b", "}{a}", "{{a}}", "\x00\xff long enough for several steps"} {
			if our, their := ours.Do("CLUSTER", "KEYSLOT", key), theirs[0].Do("CLUSTER", "KEYSLOT", key); our.Text != their.Text {
				t.Errorf("%q is in slot %s, and in Redis %s", key, our, their)
			}
		}
	})

	t.Run("redis-cli", func(t *testing.T) {
		cli := filepath.Join(filepath.Dir(peertest.Redis.Path(t)), "redis-cli")
		if output, err := exec.Command(cli, "--cluster", "check", single.addr).CombinedOutput(); err != nil || !strings.Contains(string(output), "All 16384 slots covered") {
			t.Errorf("%v:\n%s", err, output)
		}
	})

	t.Run("import", func(t *testing.T) {
		for _, node := range theirs[:2] {
			node.Do("FUNCTION", "LOAD", testLibrary)
			for i := range 300 { // each takes its own
				node.Do("SET", fmt.Sprint("key", i), "x")
			}
			node.Do("RPUSH", "foo", "a", "b")
			node.Do("PEXPIREAT", "foo", "9000000000000")
		}
		source := "redis://" + theirs[2].Conn.RemoteAddr().String()
		wantOutput(t, 0, "301 keys", "import", source, "--all-masters", "--dir", t.TempDir())
		wantOutput(t, 0, "301 keys", "import", source, "--all-masters", "--to", single.addr)
		wantOutput(t, 1, "already holds data", "import", source, "--all-masters", "--to", single.addr)
		if got, want := single.ask("DBSIZE"), theirs[1].Do("DBSIZE").String(); got != want || keysOn(leader, single) != 301 {
			t.Errorf("the second group has %s keys, want %s", got, want)
		}
		c := peertest.Dial(t, single.addr)
		c.Expect("LRANGE foo 0 -1", `["a" "b"]`)
		c.Expect("PEXPIRETIME foo", ":9000000000000")
		c.Expect("FCALL first 1 {foo}x", "nil")

		log := filepath.Join(dirWith(t, map[string]string{"a.aof": "*3\r\n$3\r\nSET\r\n$3\r\nfoo\r\n$1\r\nz\r\n"}), "a.aof")
		wantOutput(t, 0, "1 command", "import", log, "--merge", "--to", leader.addr)
		c.Expect("GET foo", `"z"`)
	})
}

// With two masters, the first has bar and b, and the second foo. SELF stands for the node's id.
const clusterConversation = `CLUSTER SLOTS; CLUSTER SHARDS; CLUSTER NODES; CLUSTER MYID; CLUSTER MYSHARDID; CLUSTER REPLICAS SELF; CLUSTER SLAVES SELF;
	CLUSTER REPLICAS nobody; CLUSTER KEYSLOT a; INFO cluster; READONLY; READWRITE; ASKING; GET foo; MGET bar b; SET bar 1; CLUSTER COUNTKEYSINSLOT 5061;
	CLUSTER GETKEYSINSLOT 5061 5; CLUSTER GETKEYSINSLOT 5061 0; CLUSTER GETKEYSINSLOT 16384 1; CLUSTER COUNTKEYSINSLOT -1; CLUSTER COUNTKEYSINSLOT x; DEL bar;
	SELECT 0; SELECT 1; MOVE bar 1; SWAPDB 0 1; COPY bar {bar}2 DB 0; SPUBLISH foo x; SSUBSCRIBE foo; SSUBSCRIBE bar b; SORT bar BY w*; SORT bar GET w*; SORT bar GET {bar}* GET #;
	MULTI; GET foo; EXEC; MULTI; GET bar; GET b; EXEC; WATCH foo; EVAL return(1) 2 bar b; REPLICAOF 127.0.0.1 1; CLUSTER NOSUCH`
