package console

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
)

// act does something to the first row of a page.
func (f fixture) act(verb, page string, adjust ...func(*http.Request)) (status int, body string) {
	f.t.Helper()
	return f.actOn(f.rows(page)[0], verb, page, adjust...)
}

func (f fixture) actOn(on row, verb, page string, adjust ...func(*http.Request)) (status int, body string) {
	f.t.Helper()
	text, _ := json.Marshal(action{verb, on.Handle, on.Cells[0].Digest})
	post := func(r *http.Request) {
		r.Method, r.Body = http.MethodPost, io.NopCloser(strings.NewReader(string(text)))
		r.Header.Set("Content-Type", "application/json")
	}
	return f.get(strings.Replace(page, "/key?", "/action?", 1), append([]func(*http.Request){post}, adjust...)...)
}

func TestActionsTakeEffectOnce(t *testing.T) {
	f := start(t, "http-actions", "yes")
	c := f.Client()
	c.Do("SELECT", "3")
	bury := func(mode string) func() {
		return func() {
			leased := c.Do("LLEASE", "1", "jobs", "LEFT", "900000", mode, "jobs:dead", "1")
			c.Do("LBURY", "jobs", leased.Items[1].Items[0].Items[0].Text)
		}
	}
	for _, test := range []struct {
		verb, key, part string
		prepare         func()
		ready           string
	}{
		{"release", "jobs", "leased", func() { c.Do("LLEASE", "1", "jobs", "LEFT", "900000") }, "1"},
		{"cancel", "jobs", "scheduled", func() { c.Do("LSCHEDULE", "jobs", "LEFT", "PX", "900000", "later") }, "1"},
		{"revive", "jobs", "dead", bury("DEADLOG"), "1"},
		{"revive", "jobs:dead", "dead", bury("DEADLOG"), "1"},
		{"discard", "jobs", "dead", bury("DEADLOG"), "0"},
		{"revive", "jobs", "dead", bury("DEAD"), "1"},
		{"discard", "jobs", "dead", bury("DEAD"), "0"},
	} {
		c.Do("FLUSHALL")
		c.Do("RPUSH", "jobs", "a\xff")
		test.prepare()
		page := pageOf(test.key, test.part) + "&db=3"
		on := f.rows(page)[0]
		first, body := f.actOn(on, test.verb, page)
		again, _ := f.actOn(on, test.verb, page)
		if ready := c.Do("LLEN", "jobs").Text; first != http.StatusOK || again != http.StatusGone || ready != test.ready || len(f.rows(page)) != 0 {
			t.Errorf("%s on %s gave %d %s and then %d, and left %s ready", test.verb, test.key, first, body, again, ready)
		}
	}
}

func TestAFailedRevivalKeepsTheLetter(t *testing.T) {
	f := start(t, "http-actions", "yes")
	f.Play(`RPUSH jobs:dead a => :1
		CONFIG SET maxmemory 1 => +OK`)
	if status, body := f.act("revive", pageOf("jobs", "dead")); status != http.StatusConflict || !strings.Contains(body, "OOM") {
		t.Errorf("it gave %d %s", status, body)
	}
	f.Play(`LLEN jobs:dead => :1`)
}

func TestActionsNeedTheSettingTheRightsAndThisSite(t *testing.T) {
	header := func(name, value string) func(*http.Request) {
		return func(r *http.Request) { r.Header.Set(name, value) }
	}
	for _, test := range []struct {
		setting string
		adjust  func(*http.Request)
		want    int
	}{
		{"no", as("default", ""), 403},
		{"yes", as("reader", "r"), 403},
		{"yes", as("stranger", "s"), 403},
		{"yes", header("Sec-Fetch-Site", "cross-site"), 403},
		{"yes", header("Sec-Fetch-Site", "same-site"), 403},
		{"yes", header("Origin", "http://localhost:1"), 403},
		{"yes", header("Content-Type", "text/plain"), 400},
		{"yes", func(r *http.Request) { r.Method = http.MethodGet }, 404},
		{"yes", as("worker", "w"), 200},
	} {
		f := start(t, "http-actions", test.setting)
		f.Play(`RPUSH jobs a => :1
			ACL SETUSER reader on >r +@read ~* => +OK
			ACL SETUSER stranger on >s +@all ~other => +OK
			ACL SETUSER worker on >w +lrelease ~jobs => +OK`)
		f.lease("jobs")
		status, body := f.act("release", pageOf("jobs", "leased"), test.adjust)
		if released := f.Client().Do("LLEN", "jobs").Text == "1"; status != test.want || released != (status == 200) {
			t.Errorf("wanted %d, got %d %s; released: %v", test.want, status, body, released)
		}
	}
}
