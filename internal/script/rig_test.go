package script

import (
	"bufio"
	"bytes"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/sys/clock"
)

// A rig is an Engine with a Host of its own, which knows three commands: WRITE,
// SIGNAL, and any other, which it answers with its arguments.
type rig struct {
	*Engine
	t           testing.TB
	clock       *clock.Fake
	budgetBytes int
	out         resp.Writer
	signals     chan struct{}
	isBusy      atomic.Bool
}

func newRig(t testing.TB) *rig {
	fake := clock.NewFake(time.Unix(1_700_000_000, 0))
	return &rig{Engine: NewEngine(fake, "7.2.0", func(int, string) {}), t: t, clock: fake, budgetBytes: 64 << 20, signals: make(chan struct{}, 1)}
}

func (r *rig) Call(args [][]byte) {
	out := &r.out
	switch string(args[0]) {
	case "WRITE":
		out.Flag(r.BeginWrite() == nil)
	case "SIGNAL":
		r.signals <- struct{}{}
		out.OK()
	default:
		out.Bulks(args[1:])
	}
}

func (r *rig) Allowed([][]byte) (bool, error) { return true, nil }
func (r *rig) SetBusy(busy bool)              { r.isBusy.Store(busy) }

func (r *rig) run(script *Script, args ...string) resp.Reply {
	request := Request{Script: script, Host: r, StartMS: r.clock.Now().UnixMilli(), BusyAfterMS: 5000, BudgetBytes: r.budgetBytes}
	for _, arg := range args {
		request.Args = append(request.Args, []byte(arg))
	}
	out := &r.out
	out.Buf = nil
	r.Run(&request, out)
	reply, err := resp.ReadReply(bufio.NewReader(bytes.NewReader(out.Buf)))
	if err != nil {
		r.t.Errorf("reading the reply %.200q: %v", out.Buf, err)
	}
	return reply
}

func (r *rig) eval(source string, args ...string) resp.Reply {
	script, err := r.Compile([]byte(source), false)
	if err != nil {
		return resp.Reply{Type: '-', Text: err.Error()}
	}
	return r.run(script, args...)
}

// expect checks that the reply of a script, as Reply.String shows it, contains want.
func (r *rig) expect(source, want string) {
	r.t.Helper()
	if got := r.eval(source).String(); !strings.Contains(got, want) {
		r.t.Errorf("%.200s:\n got %.300s\nwant %s", source, got, want)
	}
}
