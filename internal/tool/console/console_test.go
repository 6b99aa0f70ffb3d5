package console

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/store"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

type fixture struct {
	*storetest.Store
	t   *testing.T
	url string
}

func start(t *testing.T, settings ...string) fixture {
	return watch(t, storetest.New(t, settings...))
}

func watch(t *testing.T, s *storetest.Store) fixture {
	var loopback config.Settings
	loopback.HTTP = "127.0.0.1:0"
	listener, err := Listen(&loopback)
	if err != nil {
		t.Fatal(err)
	}
	c := New(s.Engine, slog.New(slog.DiscardHandler))
	t.Cleanup(c.Close)
	go c.Serve(listener) //nolint:errcheck // it ends when the console closes
	return fixture{s, t, "http://" + listener.Addr().String()}
}

func (f fixture) get(path string, adjust ...func(*http.Request)) (status int, body string) {
	f.t.Helper()
	request, err := http.NewRequest(http.MethodGet, f.url+path, nil)
	if err != nil {
		f.t.Fatal(err)
	}
	for _, change := range adjust {
		change(request)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		f.t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		f.t.Fatal(err)
	}
	return response.StatusCode, string(text)
}

func (f fixture) decode(path string, into any) {
	f.t.Helper()
	if _, body := f.get(path); json.Unmarshal([]byte(body), into) != nil {
		f.t.Fatalf("%s gave %.200s", path, body)
	}
}

// awaitOverview lets time pass until the overview holds want.
func (f fixture) awaitOverview(want string) {
	f.t.Helper()
	peertest.Eventually(f.t, want, func() bool {
		_, body := f.get("/api/overview")
		found := strings.Contains(body, want)
		if !found {
			f.Clock.Advance(time.Second)
		}
		return found
	})
}

func TestAccess(t *testing.T) {
	f := start(t, "requirepass", "secret", "http-hosts", "sheaf.example")
	for _, c := range []struct {
		method, path, host, password string
		want                         int
	}{
		{"GET", "/", "", "", 401},
		{"GET", "/metrics", "", "wrong", 401},
		{"GET", "/api/keys", "", "", 401},
		{"GET", "/healthz", "", "", 200},
		{"GET", "/", "localhost:6380", "secret", 200},
		{"GET", "/", "[::1]", "secret", 200},
		{"GET", "/", "Sheaf.example", "secret", 200},
		{"GET", "/", "rebound.example", "secret", 403},
		{"GET", "/metrics", "127.0.0.1.rebound.example", "secret", 403},
		{"POST", "/api/keys", "", "secret", 405},
		{"GET", "/api/keys?db=16", "", "secret", 400},
		{"GET", "/api/key?key=!", "", "secret", 400},
	} {
		status, _ := f.get(c.path, func(r *http.Request) {
			if r.Method, r.Host = c.method, c.host; c.password != "" {
				r.SetBasicAuth("anyone", c.password)
			}
		})
		if status != c.want {
			t.Errorf("%+v gave %d", c, status)
		}
	}
}

func TestNoPasswordMeansLoopbackOnly(t *testing.T) {
	for _, addr := range []string{":0", "0.0.0.0:0", "6380"} {
		settings := storetest.Settings(t, "http", addr)
		if listener, err := Listen(&settings); err == nil {
			listener.Close()
			t.Errorf("it listened on %s", addr)
		}
	}
}

func TestPagesCoverEveryKeyOnce(t *testing.T) {
	f := start(t)
	client := f.Client()
	for i := range 500 {
		client.Do("SET", fmt.Sprint("key", i), "")
	}
	for pattern, want := range map[string]int{"": 500, "key1*": 111, "none": 0} {
		seen, rows := map[string]bool{}, 0
		for cursor, more := "", true; more; more = cursor != "" {
			var page searchPage[keyRow]
			f.decode("/api/keys?match="+pattern+"&cursor="+cursor, &page)
			if len(page.Rows) >= 2*pageRows || len(page.Rows) == 0 && want > 0 {
				t.Fatalf("%q gave a page of %d", pattern, len(page.Rows))
			}
			for _, row := range page.Rows {
				seen[row.Name] = true
			}
			cursor, rows = page.Next, rows+len(page.Rows)
		}
		if len(seen) != want || rows != want {
			t.Errorf("%q gave %d rows of %d keys, not %d", pattern, rows, len(seen), want)
		}
	}
}

func TestQueuesAndLeases(t *testing.T) {
	f := start(t)
	f.Play(`
		RPUSH jobs "a\xff\x1b" b c => :3
		LLEASE 1 jobs LEFT 900000000 => ["jobs" ...
		LSCHEDULE jobs LEFT PX 900000000 later => [...
	`)
	f.Client().Send("BLPOP", "idle", "0")
	f.AwaitBlocked(1)
	f.awaitOverview(`"name":"jobs","ready":2,"leased":1,"scheduled":1,"waiting":0`)
	f.awaitOverview(`"name":"idle","ready":0,"leased":0,"scheduled":0,"waiting":1`)
	f.Play(`RPOP jobs => "c"`)
	f.awaitOverview(`2,1`)
	if _, body := f.get(pageOf("jobs", "leased")); !strings.Contains(body, `"cells":[{"text":"a\\xff\\x1b",`) {
		t.Error(body)
	}
}

func TestNeitherIdleQueuesNorLongListsHideABacklog(t *testing.T) {
	f := start(t)
	client := f.Client()
	for i := range 5 {
		f.Client().Send("BLPOP", fmt.Sprint("idle", i), "0")
	}
	f.AwaitBlocked(5)
	for i := range shownQueues + 10 {
		client.Do("RPUSH", fmt.Sprint("timeline", i), "a", "b", "c")
	}
	f.Play(`RPUSH backlog a b c d e => :5
		RPUSH stalled a => :1
		LLEASE 1 stalled LEFT 900000000 => ["stalled" ...`)
	f.awaitOverview(`"queues":[{"db":0,"id":"YmFja2xvZw","name":"backlog","ready":5,`)
	f.awaitOverview(`"name":"stalled","ready":0,"leased":1`)
	f.Clock.Advance(900000000 * time.Millisecond)
	client.Do("SET", "proof-of-a-new-survey", strings.Repeat("x", 1<<16))
	f.awaitOverview("proof-of-a-new-survey")
	f.awaitOverview(`"name":"stalled","ready":1,"leased":0`)
	var found searchPage[queue]
	if f.decode("/api/lists?match=proof*", &found); len(found.Rows) != 0 {
		t.Errorf("the search gave %+v", found.Rows)
	}
	if f.decode("/api/lists?match=*ed", &found); len(found.Rows) != 1 || found.Rows[0].Ready != 1 {
		t.Errorf("the search gave %+v", found.Rows)
	}
}

func TestSlowLogIsQuotedAndPaged(t *testing.T) {
	f := start(t, "slowlog-log-slower-than", "0", "slowlog-max-len", "1000")
	client := f.Client()
	for range 199 {
		client.Do("PING")
	}
	client.Do("RPUSH", "a b", "", "é", "\xff\"", strings.Repeat("x", 120), strings.Repeat("y", 120))
	var commands []string
	for cursor, more := "", true; more; more = cursor != "" {
		var page struct {
			Calls []slowCall
			Next  string
		}
		f.decode("/api/slowlog?cursor="+cursor, &page)
		for _, call := range page.Calls {
			commands = append(commands, call.Command)
		}
		cursor = page.Next
	}
	if want := `RPUSH "a b" "" é "\xff\"" ` + strings.Repeat("x", 120) + " " + strings.Repeat("y", 120); len(commands) != 200 || commands[0] != want {
		t.Errorf("there are %d, from %s", len(commands), commands[0])
	}
}

func TestMetricsHaveBoundedLabels(t *testing.T) {
	f := start(t)
	f.Play(`
		SET users-bytes 1 EX 100 => +OK
		INCRBY users-bytes x => -ERR ...
		users-bytes => -ERR unknown ...
	`)
	_, body := f.get("/metrics")
	for _, want := range []string{
		`sheaf_commands_total{command="set"} 1`, `sheaf_command_errors_total{command="incrby"} 1`,
		`sheaf_keys_expiring{db="0"} 1`, "sheaf_command_duration_seconds_count 2",
	} {
		if !strings.Contains(body, want+"\n") {
			t.Errorf("there is no %s", want)
		}
	}
	if n := strings.Count(body, "# TYPE sheaf_commands_total counter\n"); n != 1 {
		t.Errorf("a family is declared %d times", n)
	}
	if strings.Contains(body, "users-bytes") {
		t.Error("a label holds a user's bytes")
	}
}

func TestLayoutsAreThoseOfObjectLayout(t *testing.T) {
	f := start(t)
	client, many := f.Client(), strings.Fields(strings.Repeat("1 an-element ", 5000))
	for _, command := range []string{"RPUSH", "SADD", "HSET", "ZADD"} {
		for key, elements := range map[string][]string{"small" + command: many[:2], "large" + command: many} {
			client.Do(append([]string{command, key}, elements...)...)
			want := client.Do("OBJECT", "LAYOUT", key).Items[3].Text
			if _, body := f.get("/api/keys?match=" + key); !strings.Contains(body, `"layout":"`+want+`"`) {
				t.Errorf("%s is held as %s, and shown as %s", key, want, body)
			}
		}
	}
}

// A write that the log could not take hides its shard until it lands.
func TestAFailingLogIsReportedNotAwaited(t *testing.T) {
	disk, settings := vfs.NewMemory(), storetest.Settings(t, "appendonly", "yes")
	settings.Dir = "data"
	f := watch(t, storetest.Open(t, store.Options{Settings: settings, FS: disk}))
	disk.SetHook(func(call vfs.Call) error {
		if call.Op == "write" { // room can still be reserved, so the command runs
			return syscall.EIO
		}
		return nil
	})
	defer disk.SetHook(nil)
	everyShard := []string{"MSET"}
	for i := range 2000 {
		everyShard = append(everyShard, fmt.Sprint(i), "")
	}
	f.Client().Send(everyShard...)
	peertest.Eventually(t, "the health check to fail", func() bool {
		status, _ := f.get("/healthz")
		return status == http.StatusServiceUnavailable
	})
	if status, body := f.get("/api/keys"); status != http.StatusServiceUnavailable {
		t.Errorf("the keys gave %d, %.100s", status, body)
	}
}
