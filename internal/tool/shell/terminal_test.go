package shell

import (
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"

	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

// TestMain lets the test's own program stand in for `sheaf cli`.
func TestMain(m *testing.M) {
	if port := os.Getenv("SHELL_TEST_PORT"); port != "" {
		os.Exit(Main([]string{"-p", port}, testCommands))
	}
	os.Exit(m.Run())
}

// A screen is the far side of a pseudo-terminal that answers no question.
type screen struct {
	t     *testing.T
	keys  *os.File
	shell *exec.Cmd

	mu    sync.Mutex
	shown string
}

func startShell(t *testing.T, store *storetest.Store) *screen {
	_, port, _ := net.SplitHostPort(store.Listen())
	s := &screen{t: t, shell: exec.Command(os.Args[0])}
	s.shell.Env = []string{"SHELL_TEST_PORT=" + port, "SHEAFCLI_HISTFILE=", "TERM_PROGRAM=WezTerm"}
	var err error
	if s.keys, err = pty.Start(s.shell); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = s.shell.Process.Kill() // it may have left already
		_ = s.shell.Wait()
		s.keys.Close()
	})
	go func() {
		for chunk := make([]byte, 1<<16); ; {
			n, err := s.keys.Read(chunk)
			if err != nil {
				return
			}
			s.mu.Lock()
			s.shown += string(chunk[:n])
			s.mu.Unlock()
		}
	}()
	s.await("> ")
	return s
}

// await waits for some texts in order, and forgets what was shown up to the last.
func (s *screen) await(texts ...string) {
	s.t.Helper()
	for _, text := range texts {
		peertest.Eventually(s.t, "the screen to show "+text, func() bool {
			s.mu.Lock()
			defer s.mu.Unlock()
			_, after, found := strings.Cut(s.shown, text)
			if found {
				s.shown = after
			}
			return found
		})
	}
}

func (s *screen) press(keys string) {
	s.t.Helper()
	if _, err := s.keys.WriteString(keys); err != nil {
		s.t.Fatal(err)
	}
}

func TestWhatIsTypedIsStored(t *testing.T) {
	const left, home, backspace = "\x1b[D", "\x1bOH", "\x7f"
	store := storetest.New(t)
	s, client := startShell(t, store), store.Client()
	long := strings.Repeat("語", 3000)
	for _, c := range []struct{ keys, want string }{
		{"set k हिन्दी", "हिन्दी"},
		{"set k 🇩🇪", "🇩🇪"},
		{"set k ab" + left + "日本語", "a日本語b"},
		{"set k 🇩🇪🇫🇷" + left + "x", "🇩🇪x🇫🇷"},
		{"set k a👩\u200d👩\u200d👧e\u0301" + backspace + backspace + "b", "ab"},
		{"set k می\u200cخواهم❤\ufe0f\u200d", "می\u200cخواهم❤\ufe0f\u200d"},
		{"et k é" + home + "s", "é"},
		{"set k a\x1b[15~\x1bOPb", "ab"}, // F5 and F1
		{"set k \"\xe9\"", "\xe9"},
		{pasteStart + "set k 1\r\nappend k '\t" + long + "'" + pasteEnd, "1\t" + long},
		{"\x12🇩🇪x\r", "🇩🇪x🇫🇷"}, // found in the history
		{"\x1b[A!", "🇩🇪x🇫🇷!"},
	} {
		for _, b := range []byte(c.keys + "\r") { // a slow line splits characters and sequences
			s.press(string([]byte{b}))
		}
		s.await(unmarkPastes, markPastes)
		if got := client.Do("GET", "k").Text; got != c.want {
			t.Errorf("%.60q stored %.60q, want %.60q", c.keys, got, c.want)
		}
	}
}

func TestEditing(t *testing.T) {
	store := storetest.New(t)
	s := startShell(t, store)
	s.press("lp\t")
	s.await("lpos  lpush")
	s.press("u\t")
	s.await("LPUSH key element")
	s.press("q 1\rlpush q 2\rnever\x03") // typed ahead
	s.await("(integer) 1", "(integer) 2", "never", markPastes)
	s.press("blpop empty 0\r")
	store.AwaitBlocked(1)
	s.press("\x03")
	s.await(unmarkPastes, markPastes)
	s.press("clear\r")
	s.await(clearScreen, markPastes)
	s.press("\x04")
	if err := s.shell.Wait(); err != nil {
		t.Errorf("Ctrl-D: %v", err)
	}
}
