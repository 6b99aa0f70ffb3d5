package console

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sheafdb/sheaf/internal/store"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

// A survey that waits behind a script has cost the store nothing, and has earned no longer rest.
// All time here is the bubble's.
func TestAScriptLeavesNoStaleFiguresBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := storetest.Open(t, store.Options{Settings: storetest.Settings(t)})
		c := New(s.Engine, slog.New(slog.DiscardHandler))
		defer c.Close()
		get := func(path string) string {
			request, response := httptest.NewRequest(http.MethodGet, "http://localhost"+path, nil), httptest.NewRecorder()
			request.RemoteAddr = "127.0.0.1:1"
			c.ServeHTTP(response, request)
			synctest.Wait()
			return response.Body.String()
		}
		expect := func(when, path, want string) {
			t.Helper()
			if body := get(path); !strings.Contains(body, want) {
				t.Errorf("%s, %s lacks %s: %s", when, path, want, body)
			}
		}

		s.Play("RPUSH jobs a => :1\nSET big small => +OK")
		script := s.Keyspace.NewRunner()
		if _, err := script.BeginScript(); err != nil {
			t.Fatal(err)
		}
		c.survey.wanted <- struct{}{}
		time.Sleep(5 * time.Second)
		script.Finish()
		script.Unlock()
		synctest.Wait()

		s.Play("RPUSH jobs b c => :3\nDEL big => :1\nRPUSH newer a => :1")
		expect("at once", "/api/queues", `"name":"jobs","ready":3`)
		expect("at once", "/api/overview", `"name":"jobs","ready":3`)
		if body := get("/api/overview"); strings.Contains(body, `"name":"big"`) {
			t.Errorf("a deleted key is still shown: %s", body)
		}
		time.Sleep(minRest)
		synctest.Wait()
		expect("after the shortest rest", "/api/queues", `"name":"newer","ready":1`)
	})
}
