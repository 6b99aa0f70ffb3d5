package main

import (
	"net"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sheafdb/sheaf/internal/session"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
)

func TestFlagsAreSpelledAsInRedis(t *testing.T) {
	startup, err := readSettings([]string{"--PORT", "7000", "--bind", "127.0.0.1", "-::1", "--save", "", "--maxmemory=1gb", "--list-max-ziplist-size", "-1"})
	if err != nil {
		t.Fatal(err)
	}
	s := startup.Settings
	if s.Port != 7000 || !slices.Equal(s.Bind, []string{"127.0.0.1", "-::1"}) || s.Save != nil || s.MaxMemoryBytes != 1<<30 || s.ListMaxListpackSize != -1 {
		t.Errorf("got %+v", s)
	}
}

func TestMistakesGiveOneLine(t *testing.T) {
	_, busyPort, _ := net.SplitHostPort(peertest.Start(t, os.Args[0]).Addr)
	for want, args := range map[string][]string{
		`unknown flag "--prot"`:           {"--prot", "1"},
		"--port: argument must be betwee": {"--port", "70000"},
		"--appendonly: needs a value":     {"--appendonly"},
		`unexpected argument "-p"`:        {"-p", "1"},
		`"improt" is neither`:             {"improt", "dump.rdb"},
		"address already in use":          {"--port", busyPort, "--dir", t.TempDir()},
		"TLS needs both":                  {"--port", "0", "--tls-port", "1", "--dir", t.TempDir()},
	} {
		if output, status := runSheaf(t, args...); status == 0 || strings.Count(output, "\n") != 1 || !strings.Contains(output, want) {
			t.Errorf("%q gave status %d and %q", args, status, output)
		}
	}
}

func TestAHangUpDoesNotStopTheServer(t *testing.T) {
	server := peertest.Start(t, os.Args[0])
	if err := server.Process.Signal(syscall.SIGHUP); err != nil {
		t.Fatal(err)
	}
	peertest.Dial(t, server.Addr).Expect("WAIT 1 50", ":0")
}

func TestHelpAndVersion(t *testing.T) {
	for flag, want := range map[string]string{"--help": "\nDurability:\n  --dir sheaf-data\n", "--version": "sheaf " + session.Version} {
		if output, status := runSheaf(t, flag); status != 0 || !strings.Contains(output, want) {
			t.Errorf("%s gave status %d and %q", flag, status, output)
		}
	}
}
