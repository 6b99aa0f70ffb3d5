package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/testkit/peertest"
)

func TestUsersSurviveARewriteAndARestart(t *testing.T) {
	dir := t.TempDir()
	conf, included := filepath.Join(dir, "sheaf.conf"), filepath.Join(dir, "more.conf")
	write := func(path, text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	start := func(flags ...string) *peertest.Client {
		c := peertest.Dial(t, startThrough(t, `exec "$sheaf" `+conf+` "$@"`, flags...).Addr)
		c.Expect("AUTH word", "+OK")
		return c
	}
	write(included, "")
	write(conf, "requirepass word\ninclude "+included+"\nuser ann on \">open sesame\" ~a* +get (+set ~b*)\nuser gone on\n")
	first := start("--user", "bob on >hush +ping")
	first.Expect("ACL DELUSER gone", ":1")
	first.Expect(`ACL SETUSER "c\"\xff" on "~\\*'"`, "+OK")
	first.Expect("CONFIG REWRITE", "+OK")
	if text, err := os.ReadFile(conf); err != nil || strings.Contains(string(text), "sesame") || strings.Contains(string(text), "hush") {
		t.Errorf("the file holds %s, %v", text, err)
	}
	second := start()
	second.Expect("ACL LIST", first.Do("ACL", "LIST").String())
	second.Expect(`AUTH ann "open sesame"`, "+OK")

	write(included, "user dan on\n")
	first.Expect("CONFIG REWRITE", "-ERR Rewriting config file: an included file declares users...")
}
