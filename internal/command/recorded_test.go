package command_test

import (
	"bufio"
	"encoding/json"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

// A recordedCase is a conversation that was recorded from Redis 8.8. Each character
// of its strings is one byte.
type recordedCase struct {
	Name  string
	Steps []recordedStep
}

// A recordedStep does what its fields ask for, in their order.
type recordedStep struct {
	Blocked    int64 // how many clients to wait for
	AdvanceMS  int64 `json:"advance_ms"`
	Conn       int
	Send       []string
	Want       string
	WantPrefix string `json:"want_prefix"`
	Unordered  bool   // the items of Want's innermost aggregate may come in any order
	Close      bool
}

func latin1(text string) string {
	var raw []byte
	for _, r := range text {
		raw = append(raw, byte(r))
	}
	return string(raw)
}

func TestRecordedCases(t *testing.T) {
	for _, file := range []string{"testdata/commands.jsonl", "testdata/scripts.jsonl"} {
		lines, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(lines)) {
			var c recordedCase
			if err := json.Unmarshal([]byte(line), &c); err != nil {
				t.Fatal(err)
			}
			t.Run(c.Name, c.play)
		}
	}
}

func (c recordedCase) play(t *testing.T) {
	store := storetest.New(t)
	conns, readers := map[int]net.Conn{}, map[int]*bufio.Reader{}
	for _, step := range c.Steps {
		if step.Blocked > 0 {
			store.AwaitBlocked(step.Blocked)
		}
		store.Clock.Advance(time.Duration(step.AdvanceMS) * time.Millisecond)
		if conns[step.Conn] == nil {
			conns[step.Conn] = store.Client().Conn
			readers[step.Conn] = bufio.NewReader(conns[step.Conn])
		}
		conn := conns[step.Conn]
		if err := conn.SetDeadline(time.Now().Add(10 * time.Second)); err != nil {
			t.Fatal(err)
		}
		if step.Send != nil {
			var w resp.Writer
			w.Array(int64(len(step.Send)))
			for _, arg := range step.Send {
				w.String(latin1(arg))
			}
			if _, err := conn.Write(w.Buf); err != nil {
				t.Fatal(err)
			}
		}
		if want := latin1(step.Want + step.WantPrefix); want != "" {
			step.expect(t, readers[step.Conn], want)
		}
		if step.Close {
			conn.Close()
		}
	}
}

func (step recordedStep) expect(t *testing.T, in *bufio.Reader, want string) {
	if step.Unordered {
		if got, want := readSorted(t, in), readSorted(t, bufio.NewReader(strings.NewReader(want))); got != want {
			t.Fatalf("%q:\n got %s\nwant %s", step.Send, got, want)
		}
		return
	}
	if got, err := in.Peek(len(want)); string(got) != want {
		t.Fatalf("%q:\n got %q, %v\nwant %q", step.Send, got, err, want)
	}
	if _, err := resp.ReadReply(in); err != nil {
		t.Fatal(err)
	}
}

// readSorted shows a reply with the items of its last, innermost aggregate in order.
func readSorted(t *testing.T, in *bufio.Reader) string {
	reply, err := resp.ReadReply(in)
	if err != nil {
		t.Fatal(err)
	}
	items := reply.Items
	for len(items) > 0 && len(items[len(items)-1].Items) > 0 {
		items = items[len(items)-1].Items
	}
	slices.SortFunc(items, func(a, b resp.Reply) int { return strings.Compare(a.Text, b.Text) })
	return string(reply.Type) + reply.String()
}
