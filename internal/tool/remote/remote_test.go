package remote

import (
	"strings"
	"testing"
)

func TestABadURLIsToldItsFault(t *testing.T) {
	for text, want := range map[string]string{
		"127.0.0.1:6379":        "must begin with redis://",
		"localhost:6379":        "must begin with redis://",
		"[::1]:6379":            "must begin with redis://",
		"http://localhost":      "must begin with redis://",
		"redis://:50%@host":     "special characters",
		"redis://localhost/one": "not a number",
	} {
		if err := new(Endpoint).SetURL(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
