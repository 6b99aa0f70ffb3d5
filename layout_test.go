package sheaf

import (
	"errors"
	"testing"
)

func TestLayout(t *testing.T) {
	db, _ := openForLists(t)
	if _, err := db.Set("tags").Layout(); !errors.Is(err, ErrNotFound) {
		t.Fatal(err)
	}
	if _, err := db.Set("tags").Add("a", "b"); err != nil {
		t.Fatal(err)
	}
	if fields, err := db.Set("tags").Layout(); err != nil || fields["type"] != "set" || fields["elements"] != "2" {
		t.Fatal(fields, err)
	}
}
