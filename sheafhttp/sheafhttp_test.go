package sheafhttp_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf"
	"github.com/sheafdb/sheaf/sheafhttp"
)

func Example() {
	db, err := sheaf.Open("", sheaf.WithSetting("queue-metrics", "jobs"))
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	handler := sheafhttp.New(db)
	defer handler.Close()

	mux := http.NewServeMux()
	mux.Handle("/sheaf/", http.StripPrefix("/sheaf", handler))
	server := httptest.NewServer(mux)
	defer server.Close()

	_, _ = db.List("jobs").PushBack([]byte("resize 42"))
	response, err := http.Get(server.URL + "/sheaf/metrics")
	if err != nil {
		log.Print(err)
		return
	}
	defer response.Body.Close()
	metrics, _ := io.ReadAll(response.Body)
	for line := range strings.Lines(string(metrics)) {
		if strings.HasPrefix(line, "sheaf_queue_ready") {
			fmt.Print(line)
		}
	}
	// Output: sheaf_queue_ready{db="0",queue="jobs"} 1
}

func TestTheBinarysRulesOfAccessHold(t *testing.T) {
	db, err := sheaf.Open("", sheaf.WithSetting("http-hosts", "app.example"))
	if err != nil {
		t.Fatal(err)
	}
	handler := sheafhttp.New(db)
	defer handler.Close()
	expect := func(url, from, password string, status int) {
		t.Helper()
		r, w := httptest.NewRequestWithContext(t.Context(), http.MethodGet, url, nil), httptest.NewRecorder()
		if r.RemoteAddr = from; password != "" {
			r.SetBasicAuth("", password)
		}
		if http.StripPrefix("/sheaf", handler).ServeHTTP(w, r); w.Code != status {
			t.Errorf("%s from %s gave %d, want %d: %s", url, from, w.Code, status, w.Body)
		}
	}
	const here, afar = "127.0.0.1:1", "192.0.2.1:1"
	for _, path := range []string{"", "main.js", "metrics", "api/overview"} {
		expect("http://app.example/sheaf/"+path, here, "", http.StatusOK)
		expect("http://app.example/sheaf/"+path, afar, "", http.StatusForbidden)
		expect("http://other.example/sheaf/"+path, here, "", http.StatusForbidden)
	}
	if _, err := db.Do(t.Context(), "CONFIG", "SET", "requirepass", "secret"); err != nil {
		t.Fatal(err)
	}
	expect("http://app.example/sheaf/metrics", afar, "", http.StatusUnauthorized)
	expect("http://app.example/sheaf/metrics", afar, "secret", http.StatusOK)
	expect("http://app.example/sheaf/healthz", afar, "", http.StatusOK)
	db.Close()
	expect("http://app.example/sheaf/healthz", afar, "", http.StatusServiceUnavailable)
}
