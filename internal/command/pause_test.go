package command_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

func TestKeysThatNobodyReadsOutliveAPause(t *testing.T) {
	s := storetest.New(t)
	c := s.Client()
	c.Expect("SET idle 1", "+OK")
	await := func(want string, command ...string) {
		peertest.Eventually(t, want, func() bool { return c.Do(command...).String() == want })
	}
	for _, end := range []func(){func() { s.Clock.Advance(time.Second) }, func() { c.Expect("CLIENT UNPAUSE", "+OK") }} {
		c.Expect("SET brief 1 PX 10", "+OK")
		c.Expect("CLIENT PAUSE 3000 WRITE", "+OK")
		for range 2 { // the second round of the timer shows that the first is over
			s.Clock.Advance(time.Second)
			await(fmt.Sprint(":", int(s.Clock.Now().Sub(storetest.Epoch).Seconds())), "OBJECT", "IDLETIME", "idle")
		}
		c.Expect("DBSIZE", ":2")
		end()
		await(":1", "DBSIZE")
	}
}
