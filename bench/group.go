//go:build linux

package main

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"time"
)

// A trio is three servers that hold the same data. They share core 0.
type trio []*server

// newGroup founds a group of Sheaf's.
func newGroup(binary string) trio {
	g := trio{newServer(binary, nil), newServer(binary, nil), newServer(binary, nil)}
	for _, s := range g {
		s.flags = []string{"--members", g[0].addr + "," + g[1].addr + "," + g[2].addr}
		s.start()
	}
	return g
}

// newReplicated starts a primary, which comes first, and two replicas. All sync every write.
func newReplicated(binary string) trio {
	primary := newServer(binary, append([]string{"--repl-diskless-sync-delay", "0"}, everyWrite...))
	primary.start()
	host, port, _ := net.SplitHostPort(primary.addr)
	g := trio{primary}
	for range 2 {
		g = append(g, newServer(binary, append([]string{"--replicaof", host, port}, everyWrite...)))
		g[len(g)-1].start()
	}
	c := primary.connect()
	c.do("SET", "ready", "1")
	c.do("WAITAOF", "1", "2", "0")
	return g
}

func (g trio) discard() {
	for _, s := range g {
		s.discard()
	}
}

// attempt reports whether f, which may use a server that is gone, got through.
func attempt(f func()) (ok bool) {
	defer func() { ok = recover() == nil }()
	f()
	return
}

// field returns one value of a section of INFO, or "".
func (s *server) field(section, name string) (value string) {
	attempt(func() {
		c := dial(s.addr)
		defer c.conn.Close()
		c.send(encode(nil, "INFO", section))
		_, rest, _ := strings.Cut(c.bulk(), "\n"+name+":")
		value, _, _ = strings.Cut(rest, "\r")
	})
	return value
}

// whole returns the leader, or nil unless both others follow it and have caught up.
func (g trio) whole() *server {
	i := slices.IndexFunc(g, func(s *server) bool { return s.field("replication", "group_role") == "leader" })
	if i < 0 || slices.ContainsFunc([]string{"slave0", "slave1"}, func(name string) bool {
		return !strings.Contains(g[i].field("replication", name), "state=online")
	}) || slices.ContainsFunc(g, func(s *server) bool { return s.field("persistence", "loading") != "0" }) {
		return nil
	}
	return g[i]
}

func (g trio) leader() *server {
	for began := time.Now(); time.Since(began) < patience(); time.Sleep(20 * time.Millisecond) {
		if leader := g.whole(); leader != nil {
			return leader
		}
	}
	panic("the group is not whole")
}

// A seeker is a client that looks for the leader by trying each node in turn.
type seeker struct {
	group trio
	next  int
	c     *client
}

// write returns the reply of the first node that acknowledges a command.
func (k *seeker) write(args ...string) (reply int) {
	for began := time.Now(); !attempt(func() {
		if k.c == nil {
			k.c = dial(k.group[k.next%len(k.group)].addr)
		}
		reply = k.c.do(args...)
	}); time.Sleep(time.Millisecond) {
		if k.close(); time.Since(began) > patience() {
			panic(fmt.Sprint("no node takes ", args[0]))
		}
		k.next++
	}
	return reply
}

func (k *seeker) close() {
	if k.c != nil {
		k.c.conn.Close()
		k.c = nil
	}
}
