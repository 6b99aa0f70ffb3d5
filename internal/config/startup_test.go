package config

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/testkit/peertest"
)

func writeFile(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func readText(t *testing.T, content string) (*Startup, error) {
	t.Helper()
	s := NewStartup()
	return s, s.ReadFile(writeFile(t, filepath.Join(t.TempDir(), "redis.conf"), content))
}

func TestFileGivesSettings(t *testing.T) {
	for _, c := range []struct{ file, setting, want string }{
		{"PORT 7000\r\n", "port", "7000"},
		{"# a comment\rport 7000\r", "port", "7000"},
		{"\ufeffport\t7000  \n\n", "port", "7000"},
		{"  # port 1\nport 2\nport 3", "port", "3"},
		{"port 7000 # it's mine", "port", "7000"},
		{"maxmemory 2GB", "maxmemory", "2147483648"},
		{"appendonly No", "appendonly", "no"},
		{`requirepass "a b #c\x41"`, "requirepass", "a b #cA"},
		{`requirepass #1`, "requirepass", "#1"},
		{`requirepass 'it\'s'`, "requirepass", "it's"},
		{"bind 127.0.0.1 -::1", "bind", "127.0.0.1 -::1"},
		{"save 900 1\nsave 300 10", "save", "900 1 300 10"},
		{"save 900 1\nsave \"\"\nsave 5 6", "save", "5 6"},
		{`save ""`, "save", ""},
		{"list-max-ziplist-size 7", "list-max-listpack-size", "7"},
		{"logfile redis.log\ndir /data", "logfile", "/data/redis.log"},
		{"logfile redis.log", "logfile", "redis.log"},
		{"dir /data\nlogfile \"\"", "logfile", ""},
		{"replicaof NO ONE\ncluster-enabled no\nport 1", "port", "1"},
		{"user default on nopass sanitize-payload ~* &* +@all\nport 1", "port", "1"},
		{"requirepass a\nuser default on #ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb ~* &* +@all", "requirepass", "a"},
	} {
		s, err := readText(t, c.file)
		if got := Lookup(c.setting).Get(&s.Settings); err != nil || got != c.want {
			t.Errorf("%q: %s is %q, %v; want %q", c.file, c.setting, got, err, c.want)
		}
	}
}

func TestFileErrorsNameTheLine(t *testing.T) {
	for line, want := range map[string]string{
		"replicaof 10.0.0.1:6379":    "takes a host and a port",
		`rename-command FLUSHALL ""`: "cannot rename",
		"prot 1":                     "no such setting",
		"port":                       "needs a value",
		"requirepass secret word":    "takes one value",
		`requirepass "secret`:        "quote",
		"maxmemory 2tb":              "memory value",
		"include missing.conf":       "missing.conf",
		"p\x00o\x00":                 "UTF-8",
	} {
		_, err := readText(t, "port 1\n\n"+line+"\n")
		if err == nil || !strings.Contains(err.Error(), "line 3") || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v, want line 3 and %q", line, err, want)
		}
	}
}

func TestTuningIsListedOnce(t *testing.T) {
	s, err := readText(t, "hz 10\nIO-Threads 4\nhz 20\nlazyfree-lazy-expire yes\n")
	if want := []string{"hz", "io-threads", "lazyfree-lazy-expire"}; err != nil || !slices.Equal(s.Ignored.Names, want) {
		t.Fatalf("ignored %q, %v; want %q", s.Ignored.Names, err, want)
	}
	if s.Settings.File = ""; !reflect.DeepEqual(s.Settings, Defaults()) || s.Given("port") {
		t.Fatal("ignored directives changed the settings")
	}
}

func TestInclude(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "a.part"), "port 1\nsave 1 1\ntimeout 5")
	writeFile(t, filepath.Join(dir, "b.part"), "port 2\nsave 2 2")
	s, err := readText(t, "dir "+dir+"\ninclude *.part\ninclude none/*.conf\ntimeout 6")
	if err != nil || s.Settings.Port != 2 || s.Settings.TimeoutS != 6 || len(s.Settings.Save) != 2 || !s.Given("port") {
		t.Fatalf("got %+v, %v", s.Settings, err)
	}
	loop := filepath.Join(dir, "loop.conf")
	if err := NewStartup().ReadFile(writeFile(t, loop, "include "+loop)); err == nil || !strings.Contains(err.Error(), "16 deep") {
		t.Fatalf("a file that includes itself gave %v", err)
	}
}

func TestEveryDirectiveOfThePeersIsKnown(t *testing.T) {
	for name, peer := range map[string]peertest.Peer{"redis": peertest.Redis, "valkey": peertest.Valkey, "redis-7.0": peertest.OldRedis} {
		t.Run(name, func(t *testing.T) {
			all := peertest.Dial(t, peer.Start(t).Addr).Do("CONFIG", "GET", "*")
			for pair := range slices.Chunk(all.Items, 2) {
				if directive := pair[0].Text; !strings.HasSuffix(directive, "of") || pair[1].Text != "" {
					if err := NewStartup().Apply(directive, pair[1].Text); err != nil {
						t.Errorf("%s %q: %v", directive, pair[1].Text, err)
					}
				}
			}
		})
	}
}
