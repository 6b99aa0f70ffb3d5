package command

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
)

func groupCommands() Family {
	const waits = Admin | NoScript | NoMulti
	return Family{Group: "server", Rows: []Command{
		{Name: "group|info", Arity: 2, Flags: NoScript | AllowBusy | Extension, Categories: category.Dangerous, Manage: inGroup(groupInfo), Summary: "Lists a group's members, with their roles and lag."},
		{Name: "group|remove", Arity: 3, Flags: waits | Extension, Manage: inGroup(groupRemove), Syntax: "address", Summary: "Takes a member out of the group, unless that would leave no working majority."},
		{Name: "group|digest", Arity: 2, Flags: waits | Extension, Manage: inGroup(groupDigest), Summary: "Compares a digest of every member's data, after the same entry."},
		{Name: "failover", Arity: -1, Flags: waits, Manage: inGroup(failover), Syntax: "[TO host port] [TIMEOUT ms]", Summary: "Hands a group's leadership over, and returns once that is done."},
	}}
}

const errAlone = resp.Error("ERR This server is not in a group; see the settings members and join")

func inGroup(handle manager) manager {
	return func(s *Session, args [][]byte) error {
		if s.Engine.Group == nil {
			return errAlone
		}
		return handle(s, args)
	}
}

// attend waits for a request to the group. Where the outcome is unknown, it closes the connection.
func attend(s *Session, request func(ctx context.Context) error) (err error) {
	s.Attend(func(ctx context.Context) { err = request(ctx) })
	if _, refused := errors.AsType[resp.Error](err); err != nil && !refused {
		s.Kill()
		return resp.Error("ERR " + err.Error())
	}
	return err
}

// writeFields writes names and values, which are strings, integers, nil or functions that write.
func writeFields(w *resp.Writer, pairs ...any) {
	w.Map(int64(len(pairs) / 2))
	for _, item := range pairs {
		switch item := item.(type) {
		case string:
			w.String(item)
		case int64:
			w.Int(item)
		case func():
			item()
		default:
			w.Null()
		}
	}
}

func hexID(id uint64) string { return fmt.Sprintf("%016x", id) }

// when returns a value if it is known, or else nil.
func when(known bool, value any) any {
	if known {
		return value
	}
	return nil
}

func groupInfo(s *Session, _ [][]byte) error {
	g, w := s.Engine.Group.Status(), &s.Out
	writeFields(w, "name", s.Engine.Settings().Get().GroupName, "id", when(g.ID != 0, hexID(g.ID)), "address", g.Addr, "role", string(g.Role),
		"leader", when(g.HasLeader, g.Leader.Addr), "term", int64(g.Term), "commit", int64(g.Commit), "applied", int64(g.Applied),
		"members", func() {
			w.Array(int64(len(g.Members)))
			for _, m := range g.Members {
				writeFields(w, "address", m.Addr, "id", hexID(m.ID), "role", string(g.RoleOf(m)), "state", stateOf(m),
					"lag", when(m.Known, int64(m.LagEntries)), "lag-bytes", when(m.Known, m.LagBytes), "format", int64(m.Format))
			}
		})
	return nil
}

func stateOf(m session.GroupMember) string {
	switch {
	case !m.Up:
		return "down"
	case !m.Writable:
		return "unwritable"
	case !m.Current:
		return "loading"
	}
	return "up"
}

func addressArg(text string) (string, error) {
	addr, err := config.ParseAddress(text)
	if err != nil {
		return "", resp.Error("ERR " + err.Error())
	}
	return addr, nil
}

func groupRemove(s *Session, args [][]byte) error {
	addr, err := addressArg(string(args[2]))
	if err == nil {
		err = attend(s, func(ctx context.Context) error { return s.Engine.Group.Remove(ctx, addr) })
	}
	if err == nil {
		s.Out.OK()
	}
	return err
}

func groupDigest(s *Session, _ [][]byte) error {
	var index uint64
	var digests []session.MemberDigest
	if err := attend(s, func(ctx context.Context) (err error) {
		index, digests, err = s.Engine.Group.Digest(ctx)
		return err
	}); err != nil {
		return err
	}
	verdict := "equal"
	answered := slices.DeleteFunc(slices.Clone(digests), func(d session.MemberDigest) bool { return d.Err != nil })
	if slices.ContainsFunc(answered, func(d session.MemberDigest) bool { return d.Digest != answered[0].Digest }) {
		verdict = "different"
	} else if len(answered) < len(digests) {
		verdict = "incomplete"
	}
	w := &s.Out
	writeFields(w, "result", verdict, "index", int64(index), "members", func() {
		w.Array(int64(len(digests)))
		for _, d := range digests {
			writeFields(w, "address", d.Addr, "digest", when(d.Err == nil, d.Digest), "error", when(d.Err != nil, fmt.Sprint(d.Err)))
		}
	})
	return nil
}

func failover(s *Session, args [][]byte) (err error) {
	var addr string
	var timeoutMS int64
	for args = args[1:]; len(args) > 0 && err == nil; {
		switch {
		case is(args[0], "to") && len(args) >= 3 && addr == "":
			addr, err = addressArg(net.JoinHostPort(string(args[1]), string(args[2])))
			args = args[3:]
		case is(args[0], "timeout") && len(args) >= 2 && timeoutMS == 0:
			if timeoutMS, err = intArg(args[1]); err == nil && timeoutMS <= 0 {
				err = resp.Error("ERR FAILOVER timeout must be greater than 0")
			}
			args = args[2:]
		case is(args[0], "abort"):
			err = resp.Error("ERR No failover in progress.")
		case is(args[0], "force"):
			err = resp.Error("ERR A group never hands over to a member that lacks writes, so there is no FORCE")
		default:
			err = errSyntax
		}
	}
	if err == nil {
		err = attend(s, func(ctx context.Context) error {
			ctx, cancel := withTimeoutMS(ctx, timeoutMS)
			defer cancel()
			return s.Engine.Group.HandOver(ctx, addr)
		})
	}
	if err == nil {
		s.Out.OK()
	}
	return err
}

// withTimeoutMS takes 0 for no timeout.
func withTimeoutMS(ctx context.Context, timeoutMS int64) (context.Context, context.CancelFunc) {
	if timeoutMS == 0 {
		return context.WithCancel(ctx)
	}
	const century = 100 * 365 * 24 * time.Hour
	return context.WithTimeout(ctx, time.Duration(min(timeoutMS, century.Milliseconds()))*time.Millisecond)
}
