package sheaf_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf"
)

// A meddler changes the store each time that it is written to.
type meddler struct {
	bytes.Buffer
	meddle func()
}

func (m *meddler) Write(data []byte) (int, error) {
	m.meddle()
	return m.Buffer.Write(data)
}

func TestABackupShowsOneInstantAndRestores(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	db, err := sheaf.Open("")
	check(err)
	defer db.Close()
	const lists = 200
	pushToAll := func() {
		for i := range lists {
			_, err := db.List(strconv.Itoa(i)).PushBack([]byte(strings.Repeat("x", 1000)))
			check(err)
		}
	}
	pushToAll()
	out := &meddler{meddle: pushToAll}
	check(db.Backup(out))

	file, dir := filepath.Join(t.TempDir(), "backup"), filepath.Join(t.TempDir(), "data")
	check(os.WriteFile(file, out.Bytes()[:out.Len()-1], 0o600))
	if err := sheaf.Restore(file, dir); !errors.Is(err, sheaf.ErrDamaged) {
		t.Errorf("a backup that is cut short: %v", err)
	}
	check(os.WriteFile(file, out.Bytes(), 0o600))
	check(sheaf.Restore(file, dir))
	restored, err := sheaf.Open(dir)
	check(err)
	defer restored.Close()
	for i := range lists {
		if n, err := restored.List(strconv.Itoa(i)).Len(); n != 1 {
			t.Fatalf("list %d has %d elements: %v", i, n, err)
		}
	}
}
