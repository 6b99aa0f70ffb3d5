package config

import (
	"os"
	"strings"
	"testing"
)

func TestSecretFilesAsPeopleSaveThem(t *testing.T) {
	t.Chdir(t.TempDir())
	for content, want := range map[string]string{"a b": "a b", "word\n": "word", "word\r\n\r\n": "word", "\ufeffword\n": "word", " #word \n": " #word "} {
		if got, err := ReadSecret(writeFile(t, "secret", content)); got != want || err != nil {
			t.Errorf("%q gave %q, %v", content, got, err)
		}
	}
	for content, want := range map[string]string{"\n": "empty", "word\nmore": "one line", "w\x00o\x00": "UTF-8", strings.Repeat("word", 5000): "16 KiB"} {
		if _, err := ReadSecret(writeFile(t, "secret", content)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "word") {
			t.Errorf("%.20q gave %v", content, err)
		}
	}
}

func TestTheLastSourceOfASecretWins(t *testing.T) {
	t.Chdir(t.TempDir())
	dir := t.TempDir()
	writeFile(t, dir+"/secret", "filed\n")
	for _, c := range []struct{ file, variable, value, want string }{
		{file: "requirepass plain\nrequirepass-file secret\ndir " + dir, want: "filed"},
		{file: "requirepass-file gone\nrequirepass plain", want: "plain"},
		{"requirepass-file gone", "SHEAF_REQUIREPASS", "exported", "exported"},
		{"requirepass plain", "SHEAF_REQUIREPASS_FILE", dir + "/secret", "filed"},
	} {
		t.Run(c.want, func(t *testing.T) {
			if c.variable != "" {
				t.Setenv(c.variable, c.value)
			}
			live := liveFrom(t, c.file)
			if got := live.Get().RequirePass; got != c.want {
				t.Errorf("got %q", got)
			}
			if file := rewritten(t, live, "timeout", "1"); strings.Contains(file, "filed") || strings.Contains(file, "exported") {
				t.Errorf("the secret was written into %q", file)
			}
		})
	}
	t.Setenv("SHEAF_REQUIREPASS", "")
	if err := NewStartup().ReadEnvironment(); err == nil {
		t.Error("an empty variable left the server open")
	}
}

func TestReloadFollowsASecretsFile(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "secret", "first")
	live := liveFrom(t, "requirepass-file secret")
	reload := func(want string, fails bool) {
		t.Helper()
		if err := live.Reload(); live.Get().RequirePass != want || (err != nil) != fails {
			t.Fatalf("got %q, %v; want %q", live.Get().RequirePass, err, want)
		}
	}
	writeFile(t, "secret", "second")
	reload("second", false)
	os.Remove("secret")
	reload("second", true)

	writeFile(t, "secret", "second")
	if _, err := live.Set("requirepass", "third"); err != nil {
		t.Fatal(err)
	}
	reload("third", false)
	if err := live.Rewrite(nil); err == nil || !strings.Contains(err.Error(), "would be lost") {
		t.Fatalf("a rewrite that forgets the password gave %v", err)
	}
	writeFile(t, "secret", "third")
	if got := rewritten(t, live); got != "requirepass-file secret\n" {
		t.Fatalf("got %q", got)
	}
}
