package command_test

import (
	"bufio"
	"encoding/json"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/storetest"
)

// A scriptCase is a conversation that was recorded from Redis 8.8. Each character
// of its strings is one byte.
type scriptCase struct {
	Name  string
	Steps []struct {
		Conn       int
		Send       []string
		Want       string
		WantPrefix string `json:"want_prefix"`
	}
}

func latin1(text string) string {
	var raw []byte
	for _, r := range text {
		raw = append(raw, byte(r))
	}
	return string(raw)
}

func TestRecordedScriptCases(t *testing.T) {
	lines, err := os.ReadFile("testdata/scripts.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(lines)) {
		var c scriptCase
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		t.Run(c.Name, c.play)
	}
}

func (c scriptCase) play(t *testing.T) {
	store := storetest.New(t)
	conns, readers := map[int]net.Conn{}, map[int]*bufio.Reader{}
	for _, step := range c.Steps {
		if conns[step.Conn] == nil {
			conns[step.Conn] = store.Client().Conn
			readers[step.Conn] = bufio.NewReader(conns[step.Conn])
		}
		conn, in, want := conns[step.Conn], readers[step.Conn], latin1(step.Want+step.WantPrefix)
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
		if want == "" {
			if strings.HasPrefix(step.Send[0], "BR") {
				store.AwaitBlocked(1)
			}
			continue
		}
		if got, err := in.Peek(len(want)); string(got) != want {
			t.Fatalf("%q:\n got %q, %v\nwant %q", step.Send, got, err, want)
		}
		if _, err := resp.ReadReply(in); err != nil {
			t.Fatal(err)
		}
	}
}
