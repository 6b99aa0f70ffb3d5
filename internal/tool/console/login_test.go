package console

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/acl"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
)

func as(name, password string) func(*http.Request) {
	return func(r *http.Request) { r.SetBasicAuth(name, password) }
}

func TestEachUserSeesOnlyWhatItMayRead(t *testing.T) {
	f := start(t, "slowlog-log-slower-than", "0")
	f.Play(`
		RPUSH ours a b => :2
		RPUSH theirs hidden hidden => :2
		LLEASE 1 theirs LEFT 9000000 => ["theirs" ...
	`)
	f.awaitOverview("theirs")
	f.Play(`
		ACL SETUSER team on >t +info +@read ~ours %W~theirs => +OK
		ACL SETUSER prometheus on >p +info ~* => +OK
		ACL SETUSER worker on >w +@list ~* => +OK
		ACL SETUSER lister on >l +scan ~ours => +OK
		CONFIG SET requirepass one => +OK
	`)
	leasesOf := func(key string) string { return pageOf(key, "leased") }
	for _, c := range []struct {
		name, password, path string
		status               int
		shows                string
	}{
		{"team", "t", "/api/overview", 200, "ours"},
		{"team", "t", "/api/keys", 200, "ours"},
		{"team", "t", leasesOf("ours"), 200, "ours"},
		{"team", "t", leasesOf("theirs"), 403, "TYPE"},
		{"team", "t", "/api/queues", 200, "ours"},
		{"team", "t", "/api/lists", 200, "ours"},
		{"team", "t", "/api/keys?match=theirs", 200, `"rows":null`},
		{"team", "t", pageOf("ours", "dead") + "&dead=" + idOf("theirs"), 200, `"rows":null`},
		{"lister", "l", pageOf("ours", "ready"), 200, `"refusal":"this user may not run LRANGE ours 0 -1"`},
		{"lister", "l", "/api/element?key=" + idOf("ours") + "&digest=" + digest([]byte("a")), 403, "LRANGE"},
		{"prometheus", "p", leasesOf("ours"), 403, "TYPE"},
		{"worker", "w", "/api/group", 403, "INFO"},
		{"team", "t", "/api/slowlog", 403, "SLOWLOG GET"},
		{"team", "t", "/metrics", 200, "sheaf_keys"},
		{"team", "p", "/metrics", 401, ""},
		{"team", "one", leasesOf("theirs"), 200, "hidden"},
		{"prometheus", "p", "/metrics", 200, "sheaf_keys"},
		{"prometheus", "p", "/api/overview", 200, `"biggest":[]`},
		{"prometheus", "p", "/api/keys", 403, "SCAN"},
		{"worker", "w", "/metrics", 403, "INFO"},
		{"worker", "w", "/api/overview", 403, "INFO"},
	} {
		status, body := f.get(c.path, as(c.name, c.password))
		leaks := c.password != "one" && status == 200 && (strings.Contains(body, "theirs") || strings.Contains(body, "hidden"))
		if status != c.status || !strings.Contains(body, c.shows) || leaks {
			t.Errorf("%s:%s got %d for %s: %.300s", c.name, c.password, status, c.path, body)
		}
	}
}

func TestWrongPasswordsAreSlowed(t *testing.T) {
	f := start(t, "requirepass", "one")
	for i := range acl.FreeFailures {
		f.get("/metrics", as(fmt.Sprint("name", i), fmt.Sprint(i)))
	}
	began, answered := f.Clock.Now(), make(chan time.Time, 1)
	go func() {
		f.get("/metrics", as("another", "guess"))
		answered <- f.Clock.Now()
	}()
	peertest.Eventually(t, "the guess to arrive", func() bool { return f.Engine.Stats.AuthFailures.Load() > acl.FreeFailures })
	peertest.Eventually(t, "its answer", func() bool {
		f.Clock.Advance(time.Millisecond)
		return len(answered) > 0
	})
	if waited := (<-answered).Sub(began); waited < 50*time.Millisecond {
		t.Errorf("it was answered after %v", waited)
	}
}
