package shell

import (
	"net"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

func TestPipe(t *testing.T) {
	const push = "*3\r\n$5\r\nRPUSH\r\n$1\r\nk\r\n$2\r\n\r\n\r\n"
	for name, c := range map[string]struct{ in, out, complaint, length string }{
		"more than the sockets hold": {strings.Repeat(push, 20_000), "errors: 0, replies: 20000", "", ":20000"},
		"lines as an editor saves":   {"\ufeffrpush k 'a b'\r\n\r\nrpush k c", "errors: 0, replies: 2", "", ":2"},
		"an error":                   {push + "incr k\n" + push, "errors: 1, replies: 3", "reply 2: WRONGTYPE", ":2"},
		"cut short":                  {push + push[:20], "errors: 0, replies: 1", "command 2: the input ends", ":1"},
		"malformed":                  {push + "*1\r\n+x\r\n" + push, "errors: 0, replies: 1", "command 2: ERR Protocol error", ":1"},
		"an open transaction":        {"multi\n" + push, "errors: 0, replies: 3", "inside a transaction", ":0"},
		"replies off":                {"client reply off\n" + push, "errors: 0, replies: 1", "", ":1"},
	} {
		t.Run(name, func(t *testing.T) {
			store := storetest.New(t)
			_, port, _ := net.SplitHostPort(store.Listen())
			var out, errOut strings.Builder
			status := newSession(nil, &out, &errOut).main([]string{"-p", port, "-a", "", "--pipe"}, strings.NewReader(c.in))
			if out.String() != c.out+"\n" || !strings.Contains(errOut.String(), c.complaint) || (status == succeeded) != (c.complaint == "") {
				t.Errorf("status %d, output %q, errors %q", status, &out, &errOut)
			}
			store.Play("LLEN k => " + c.length)
		})
	}
}
