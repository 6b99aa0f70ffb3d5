package console

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/testkit/peertest"
)

// wantQueue checks series of a queue, each given as the end of its name and its value.
func (f fixture) wantQueue(queue string, series ...string) {
	f.t.Helper()
	_, body := f.get("/metrics")
	for _, want := range series {
		name, value, _ := strings.Cut(want, " ")
		if line := fmt.Sprintf("sheaf_queue_%s{db=\"0\",queue=\"%s\"} %s\n", name, queue, value); !strings.Contains(body, line) {
			f.t.Errorf("there is no %s", line)
		}
	}
}

func (f fixture) awaitMetric(text string, present bool) {
	f.t.Helper()
	peertest.Eventually(f.t, text, func() bool {
		_, body := f.get("/metrics")
		return strings.Contains(body, text) == present
	})
}

func TestQueueMetricsFollowJobsThroughTheirLives(t *testing.T) {
	f := start(t, "queue-metrics", "jobs:* mail")
	c := f.Client()
	lease := func() string {
		return c.Do("LLEASE", "1", "mail", "RIGHT", "5000", "DEADLOG", "log", "2").Items[1].Items[0].Items[0].Text
	}
	f.Play(`LPUSH mail a b => :2
		LPUSH unmeasured a => :1
		sleep 10s
		LPUSH mail c => :3
		sleep 3s`)
	c.Do("LACK", "mail", c.Do("LSCHEDULE", "mail", "LEFT", "PX", "60000", "cancelled", "later").Items[0].Text)
	c.Do("LACK", "mail", lease())
	f.wantQueue("mail", "ready 2", "scheduled 1", "oldest_age_seconds 13", "acks_total 1")
	receipt := lease()
	f.wantQueue("mail", "ready 1", "leased 1", "oldest_age_seconds 3")
	c.Do("LNACK", "mail", "0", receipt)
	lease()
	lease()
	f.Play(`sleep 5s
		LLEN mail => :1
		sleep 2s`)
	f.wantQueue("mail", "oldest_age_seconds 2", "leases_total 4", "failures_total 1", "expiries_total 2", "dead_letters_total 1")

	c.Do("DEL", "mail")
	f.Client().Send("BLPOP", "jobs:idle", "0")
	f.AwaitBlocked(1)
	c.Do("LLEASE", "1", "jobs:polled", "RIGHT", "10")
	f.wantQueue("mail", "ready 0", "oldest_age_seconds 0", "leases_total 4")
	f.wantQueue("jobs:idle", "waiting_clients 1")
	f.wantQueue("jobs:polled", "ready 0")
	f.awaitMetric("unmeasured", false)
	want := "total_leases:4 total_acks:1 total_failures:1 total_lease_expiries:2 total_dead_letters:1 " +
		"queues:3 queues_overflow:0 queues_ready:0 queues_leased:0 queues_scheduled:0 queues_waiting_clients:1"
	if got := strings.Join(strings.Fields(c.Do("INFO", "queues").Text)[2:], " "); got != want {
		t.Errorf("INFO gave %s", got)
	}
}

func TestAListThatComesWholeStartsItsAgeAgain(t *testing.T) {
	f := start(t, "queue-metrics", "q")
	for _, replace := range []string{"RENAME other q => +OK", "SORT other ALPHA STORE q => :1", "SWAPDB 0 1 => +OK"} {
		f.Play(`FLUSHALL => +OK
			RPUSH q old => :1
			RPUSH other new => :1
			COPY other q DB 1 => :1
			sleep 9s
			` + replace + `
			sleep 4s`)
		f.wantQueue("q", "ready 1", "oldest_age_seconds 4")
	}
}

func TestQueuesThatNobodyTouchesAreFoundWithinTheLimit(t *testing.T) {
	f := start(t)
	c := f.Client()
	for i := range 1000 {
		c.Do("RPUSH", fmt.Sprint("q", i), "a")
	}
	f.Play(`CONFIG SET queue-metrics q* => +OK
		sleep 7s`)
	peertest.Eventually(t, "the search", func() bool { return strings.Contains(c.Do("INFO", "queues").Text, "queues:1000\r") })
	f.wantQueue("q999", "oldest_age_seconds 7")
	f.Play(`RPUSH q-extra a => :1
		DEL q1 => :1`)
	f.awaitMetric("sheaf_queue_metrics_overflow 1", true)
	f.wantQueue("q1", "ready 0")
	peertest.Eventually(t, "an idle queue to give up its place", func() bool {
		f.Clock.Advance(time.Minute)
		return strings.Contains(c.Do("INFO", "queues").Text, "queues_overflow:0")
	})
	f.wantQueue("q-extra", "ready 1")
	c.Do("CONFIG", "SET", "queue-metrics", "q7")
	f.awaitMetric("q999", false)
}

func TestAQueuesNameStaysDataAndNeedsTheRightToSeeIt(t *testing.T) {
	f := start(t, "queue-metrics", "*")
	c := f.Client()
	c.Do("RPUSH", "a\"} 1\n\xff\\é", "x")
	c.Do("RPUSH", "open", "x")
	c.Do("RPUSH", strings.Repeat("long", 200), "x")
	f.wantQueue(`a\"} 1\\n\\xff\\\\é`, "ready 1")
	f.awaitMetric("longlong", false)
	c.Expect("ACL SETUSER scraper on >secret +info +scan %R~open", "+OK")
	_, body := f.get("/metrics", func(r *http.Request) { r.SetBasicAuth("scraper", "secret") })
	if n := strings.Count(body, "sheaf_queue_ready{"); n != 1 || !strings.Contains(body, `queue="open"`) {
		t.Errorf("a user who may read one queue is shown %d", n)
	}
}
