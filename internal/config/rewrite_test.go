package config

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// liveFrom starts from a file with this content, in the current directory.
func liveFrom(t *testing.T, content string) *Live {
	t.Helper()
	s := NewStartup()
	if err := errors.Join(s.ReadFile(writeFile(t, "redis.conf", content)), s.ReadEnvironment(), s.Settings.LoadSecrets()); err != nil {
		t.Fatal(err)
	}
	return NewLive(s.Settings)
}

func rewritten(t *testing.T, live *Live, pairs ...string) string {
	t.Helper()
	if _, err := live.Set(pairs...); err != nil {
		t.Fatal(err)
	}
	if err := live.Rewrite(nil); err != nil {
		t.Fatal(err)
	}
	content, _ := os.ReadFile("redis.conf")
	return string(content)
}

func TestRewriteChangesOnlyWhatItMust(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "more.conf", "timeout 5\nsave 7 7\n")
	const heading = "\n" + rewriteHeading + "\n"
	for _, c := range []struct {
		before string
		set    []string
		after  string
	}{
		{"# why\n  MAXMEMORY 1GB\n\nhz 20\n", nil, "# why\n  MAXMEMORY 1GB\n\nhz 20\n"},
		{"# why\nmaxmemory 1gb # measured\nport 1\n", []string{"maxmemory", "5"}, "# why\nmaxmemory 5 # measured\nport 1\n"},
		{"\ufefftimeout 1\r\n# end\r\n", []string{"timeout", "2"}, "\ufefftimeout 2\r\n# end\r\n"},
		{"save 1 1 # often\n# and\nsave 2 2\n", []string{"save", ""}, "# often\n# and\nsave \"\"\n"},
		{"lua-time-limit 1\n", []string{"busy-reply-threshold", "5000"}, "busy-reply-threshold 5000\n"},
		{"port 1", []string{"requirepass", "#a \"b\"\nport 2"}, "port 1\n" + heading + `requirepass "#a \"b\"\nport 2"` + "\n"},
		{"port 1\n" + heading + "timeout 1\n", []string{"maxclients", "9"}, "port 1\n" + heading + "timeout 1\nmaxclients 9\n"},
		{"timeout 1\nsave 1 1\ninclude more.conf\n", []string{"timeout", "2", "save", "3 3"}, "include more.conf\n" + heading + "save \"\"\nsave 3 3\ntimeout 2\n"},
	} {
		live := liveFrom(t, c.before)
		if got := rewritten(t, live, c.set...); got != c.after || rewritten(t, live) != got {
			t.Errorf("%q became %q, want %q", c.before, got, c.after)
		}
	}
}

func TestRewriteKeepsAnyValue(t *testing.T) {
	t.Chdir(t.TempDir())
	random := rand.New(rand.NewPCG(1, 2))
	live := liveFrom(t, "requirepass a # it's \"mine\n")
	for range 40 {
		password := make([]byte, random.IntN(5))
		for i := range password {
			const awkward = " \t\r\n#'\"\\\x00\xa0\x85a"
			password[i] = awkward[random.IntN(len(awkward))]
		}
		if got := liveFrom(t, rewritten(t, live, "requirepass", string(password))).Get().RequirePass; got != string(password) {
			t.Fatalf("%q came back as %q", password, got)
		}
	}
}

func TestRewriteKeepsLinksAndPermissions(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := errors.Join(os.Chmod(writeFile(t, "real.conf", ""), 0o640), os.Symlink("real.conf", "redis.conf")); err != nil {
		t.Fatal(err)
	}
	live := liveFrom(t, "hz 1\nhz 2\n")
	if err := live.Rewrite(map[string][][]string{"hz": {{"3"}, {"a b"}}}); err != nil {
		t.Fatal(err)
	}
	content, _ := os.ReadFile("real.conf")
	names, _ := filepath.Glob("*")
	if info, _ := os.Stat("real.conf"); string(content) != "hz 3\nhz \"a b\"\n" || info.Mode() != 0o640 || len(names) != 2 {
		t.Errorf("got %q with mode %v, among %q", content, info.Mode(), names)
	}
}

func TestRewriteLeavesAFileThatItCannotRead(t *testing.T) {
	t.Chdir(t.TempDir())
	live := liveFrom(t, "port 1\n")
	writeFile(t, "redis.conf", "prot 2\n")
	err := live.Rewrite(nil)
	if content, _ := os.ReadFile("redis.conf"); err == nil || !strings.Contains(err.Error(), "line 1") || string(content) != "prot 2\n" {
		t.Errorf("got %v and %q", err, content)
	}
	if err := NewLive(Defaults()).Rewrite(nil); !errors.Is(err, ErrNoFile) {
		t.Errorf("got %v", err)
	}
}

func TestSetTakesWhatAFileTakes(t *testing.T) {
	live := NewLive(Defaults())
	ignored, err := live.Set("HZ", "20", "timeout", "3", "lazyfree-lazy-expire", "yes", "aof-timestamp-enabled", "yes", "daemonize", "no")
	if err != nil || len(ignored.Names) != 4 || len(ignored.cautions) != 1 || live.Get().TimeoutS != 3 {
		t.Fatalf("got %v, %v", ignored, err)
	}
	for _, pair := range [][]string{{"rename-command", "a b"}, {"hertz", "1"}, {"Daemonize", "yes"}, {"io-threads", "4"}, {"dir", "x"}, {"requirepass-file", "x"}, {"shutdown-on-sigint", "save nosave"}} {
		_, err := live.Set(slices.Concat([]string{"timeout", "4"}, pair)...)
		if refusal, ok := errors.AsType[*Refusal](err); !ok || refusal.Name != pair[0] || live.Get().TimeoutS != 3 {
			t.Errorf("%q gave %v", pair, err)
		}
	}
}

func TestSetTakesBackWhatGetShows(t *testing.T) {
	live := NewLive(Defaults())
	for _, setting := range Table {
		if _, err := live.Set(setting.Name, setting.Shown(live.Get())); err != nil {
			t.Error(err)
		}
	}
}
