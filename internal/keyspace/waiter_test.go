package keyspace_test

import (
	"testing"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/sys/clock"
)

func TestOnlyAWaiterAboutToBeServedIsAskedIfItIsAlive(t *testing.T) {
	r := keyspace.New(config.NewLive(config.Defaults()), clock.System{}, nil).NewRunner()
	asked, served := 0, 0
	_ = r.Do(keyspace.All, func(tx *keyspace.Tx) error {
		for i := range 3000 {
			wants := func(*keyspace.Tx, []byte) bool { return i == 2000 }
			w := &keyspace.Waiter{
				Kind: value.String, Wants: wants, Serve: wants,
				Alive: func() bool { asked++; return true },
				Wake:  func() { served++ },
			}
			w.Enqueue(tx, [][]byte{[]byte("key")})
		}
		set(tx, "key", "value", 0)
		return nil
	})
	if asked != 1 || served != 1 {
		t.Errorf("%d waiters were asked, and %d served", asked, served)
	}
}
