package command_test

import (
	"strings"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

func TestATokenIsForgottenAfterItsWindow(t *testing.T) {
	storetest.New(t, "stream-idmp-duration", "5", "stream-idmp-maxsize", "2").Play(`
		XADD s IDMPAUTO p * a 1 b 2 => "2000000000000-0"
		sleep 4999ms
		XADD s IDMPAUTO p * b 2 a 1 => "2000000000000-0"
		XADD s IDMPAUTO q * b 2 a 1 => "2000000004999-0"
		sleep 1ms
		XADD s IDMPAUTO p * a 1 b 2 => "2000000005000-0"
		XADD s IDMP p x * a 1 => "2000000005000-1"
		XADD s IDMP p y * a 1 => "2000000005000-2"
		XADD s IDMP p x * a 1 => "2000000005000-1"
		XADD s IDMPAUTO p * a 1 b 2 => "2000000005000-3"
	`)
}

// go-redis 9.14, for one, fails on a field that it does not know.
func TestXInfoHasNewFieldsOnlyOnceTheyAreUsed(t *testing.T) {
	c := storetest.New(t).Client()
	c.Do("XADD", "s", "1", "a", "1")
	c.Do("XGROUP", "CREATE", "s", "g", "0")
	for _, step := range []struct {
		line string
		want bool
	}{{"XLEN s", false}, {"XNACK s g FAIL IDS 1 1 FORCE", true}, {"XACK s g 1", false}, {"XADD s IDMP p t * a 1", true}} {
		c.Do(strings.Fields(step.line)...)
		info := c.Do("XINFO", "STREAM", "s", "FULL").String()
		if strings.Contains(info, "idmp-duration") != step.want || strings.Contains(info, "nacked-count") != step.want {
			t.Errorf("after %s: %s", step.line, info)
		}
	}
}

func TestABlockedReaderClaimsWhatIsReleasedOrTurnsIdle(t *testing.T) {
	s := storetest.New(t)
	writer, reader := s.Client(), s.Client()
	s.Play(`
		XADD s 1 n 1 => "1-0"
		XGROUP CREATE s g 0 => +OK
		XREADGROUP GROUP g ann STREAMS s > => [["s" [["1-0" ["n" "1"]]]]]
	`)
	block := func() {
		reader.Send("XREADGROUP", "GROUP", "g", "bob", "BLOCK", "0", "CLAIM", "1000", "STREAMS", "s", ">")
		s.AwaitBlocked(1)
	}
	block()
	writer.Expect("XNACK s g SILENT IDS 1 1", ":1")
	reader.Want(`[["s" [["1-0" ["n" "1"] :2000000000000 :0]]]]`)

	block()
	writer.Expect("XCLAIM s g ann 0 1 IDLE 1500 JUSTID", `["1-0"]`)
	reader.Want(`[["s" [["1-0" ["n" "1"] :1500 :1]]]]`)

	block()
	s.Clock.Advance(999 * time.Millisecond)
	writer.Expect("XPENDING s g - + 9", `[["1-0" "bob" :999 :2]]`)
	peertest.Eventually(t, "the entry to be claimed", func() bool {
		s.Clock.Advance(100 * time.Millisecond)
		return s.Engine.Stats.Blocked.Load() == 0
	})
	reader.Want(`[["s" [["1-0" ["n" "1"] :...`)

	block()
	writer.Expect("XADD s 2 n 2", `"2-0"`)
	reader.Want(`[["s" [["2-0" ["n" "2"] :0 :0]]]]`)
}
