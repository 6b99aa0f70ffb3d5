package main

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/testkit/peertest"
)

// A member is a node of a group, which can be started again.
type member struct {
	*peertest.Server
	flags []string
}

func newMember(t *testing.T, flags ...string) *member {
	addr := "127.0.0.1:" + strconv.Itoa(peertest.FreePort(t))
	return &member{&peertest.Server{Addr: addr}, append(flags, "--dir", t.TempDir(), "--election-timeout", "300")}
}

func (m *member) start(t *testing.T) {
	_, port, _ := strings.Cut(m.Addr, ":")
	m.Server = peertest.StartOnPort(t, os.Args[0], port, m.flags...)
}

func foundGroup(t *testing.T, size int, flags ...string) (members []*member) {
	var addrs []string
	for range size {
		members = append(members, newMember(t, flags...))
		addrs = append(addrs, members[len(addrs)].Addr)
	}
	for _, m := range members {
		m.flags = slices.Concat(m.flags, []string{"--members"}, addrs)
		m.start(t)
	}
	return members
}

// ask returns the reply to the last command, or "" if the node drops the connection,
// as it does when its role changes.
func (m *member) ask(t *testing.T, commands ...string) (last string) {
	c := peertest.Dial(t, m.Addr)
	defer c.Conn.Close()
	_, _ = c.Conn.Write([]byte(strings.Join(commands, "\r\n") + "\r\n")) // reading fails too
	for range commands {
		reply, err := c.TryReceive()
		if last = reply.String(); err != nil {
			return ""
		}
	}
	return last
}

func TestUsersAreTheSameOnEveryNodeOfAGroup(t *testing.T) {
	const admin, asAdmin = "user admin on >word ~* &* +@all\n", "AUTH admin word"
	t.Chdir(dirWith(t, map[string]string{"founder.acl": "user default off\n" + admin + "user ann on >first ~a* +get\n", "other.acl": admin}))
	nodes := foundGroup(t, 3, "--aclfile", "founder.acl", "--logfile", "log")
	write := func(command string) (leader *member) {
		peertest.Eventually(t, command, func() bool {
			at := slices.IndexFunc(nodes, func(m *member) bool { return m.ask(t, asAdmin, command) == "+OK" })
			leader = nodes[max(at, 0)]
			return at >= 0
		})
		return leader
	}
	allGive := func(want string, commands ...string) {
		t.Helper()
		for _, m := range nodes {
			peertest.Eventually(t, m.Addr+" to give "+want, func() bool { return strings.Contains(m.ask(t, commands...), want) })
		}
	}

	// The founders' users are the group's, before any has been changed.
	fourth := newMember(t, "--join", nodes[0].Addr, "--aclfile", "other.acl", "--logfile", "log")
	fourth.start(t)
	nodes = append(nodes, fourth)
	allGive("user ann on", asAdmin, "ACL LIST")

	deposed := write("ACL SETUSER ann resetpass >second (+set ~b*)")
	deposed.Kill()
	nodes = slices.DeleteFunc(nodes, func(m *member) bool { return m == deposed })
	leader := write("ACL SETUSER bob on nopass +ping")
	deposed.start(t)
	nodes = append(nodes, deposed)
	allGive("user bob on", asAdmin, "ACL LIST")
	var users string
	peertest.Eventually(t, "the users", func() bool {
		users = leader.ask(t, asAdmin, "ACL LIST")
		return users != ""
	})
	nodes[0].ask(t, asAdmin, "SAVE") // so that one starts again from a snapshot, and the rest from their logs

	// The fifth has no users of its own, and at first nobody to learn them from.
	for _, m := range nodes {
		m.Kill()
	}
	fifth := newMember(t, "--join", nodes[0].Addr)
	fifth.start(t)
	early := peertest.Dial(t, fifth.Addr)
	early.Expect("GET k", "-LOADING...")
	for _, m := range nodes {
		m.start(t)
	}
	nodes = append(nodes, fifth)
	allGive(users, asAdmin, "ACL LIST")
	awaitText(t, "log", `"sent a snapshot" to=`+fifth.Addr)
	if reply, err := early.TryReceive(); err == nil || os.IsTimeout(err) {
		t.Errorf("a client that came before the users did is still connected: %s, %v", reply, err)
	}
	allGive("-NOAUTH", "GET k")
	allGive("-WRONGPASS", "AUTH ann first")
	allGive("-NOPERM", "AUTH ann second", "GET k")
	allGive("nil", "AUTH ann second", "GET a")
}
