package command_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/session"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

func TestTheLatencyMonitorsReports(t *testing.T) {
	s := storetest.New(t)
	c := s.Client()
	c.Expect("LATENCY DOCTOR", `"The latency monitor is off...`)
	c.Expect("CONFIG SET latency-monitor-threshold 100000 slowlog-log-slower-than -1", "+OK")
	c.Expect("LATENCY DOCTOR", strconv.Quote("Nothing has taken 100000 ms or more.\n"))
	for _, seconds := range []time.Duration{500, 99, 100} {
		s.Engine.NoteLatency(session.ExpireEvent, seconds*time.Second)
		s.Clock.Advance(time.Second)
	}
	at := func(seconds time.Duration) string {
		return storetest.Epoch.Add(seconds * time.Second).UTC().Format(time.RFC3339)
	}
	c.Expect("LATENCY GRAPH expire-cycle", strconv.Quote("expire-cycle - high 500000 ms, low 100000 ms (all time high 500000 ms)\n"+
		at(0)+"  500000 ms "+strings.Repeat("#", 50)+"\n"+at(2)+"  100000 ms ##########\n"))
	report := c.Do("LATENCY", "DOCTOR").Text
	if !strings.HasPrefix(report, "expire-cycle: recent spikes: 2, from 100000 to 500000 ms") || !strings.Contains(report, "slowlog-log-slower-than 100000000") {
		t.Errorf("the doctor says %q", report)
	}
}
