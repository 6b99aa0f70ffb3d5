package snapshot_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/container/str"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/journal"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/snapshot"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

const keyCount = 3000

// text is the value of key i. A few take several frames, and one more than a decoder may be behind by.
func text(i int) []byte {
	size := i % 150
	switch i {
	case 700, 701:
		size = 300 << 10
	case 2000:
		size = 5 << 20
	}
	return bytes.Repeat([]byte{byte(i)}, size)
}

func name(i int) []byte { return fmt.Append(nil, strings.Repeat("n", i%500/499*2000), i) }

// file returns a snapshot of strings, in which one entry may repeat the first key or be of no known kind.
func file(t *testing.T, repeated, unknown int) []byte {
	t.Helper()
	var out bytes.Buffer
	w := journal.NewSnapshotWriter(&out, journal.BackupNumber)
	for i := range keyCount {
		kind, key := value.String, name(i)
		switch i {
		case repeated:
			key = name(0)
		case unknown:
			kind = 99
		}
		w.Entry().Byte(byte(kind)).Uint(0).Bytes(key).Int(0).Bool(false).Bytes(text(i))
	}
	_, err := w.Finish()
	check(t, err)
	return out.Bytes()
}

// loadOn returns how many of the first keys were stored whole, and the fault.
func loadOn(t *testing.T, cores int, side *keyspace.Keyspace, data []byte) (loaded int, fault string) {
	t.Helper()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
	disk := vfs.NewMemory()
	check(t, disk.MakeDir("backups"))
	check(t, vfs.WriteFile(disk, path, "", func(out io.Writer) error {
		_, err := out.Write(data)
		return err
	}))
	if err := snapshot.Fill(side, func(loader snapshot.Loader) error {
		_, err := journal.ReadSnapshot(disk, path, loader)
		return err
	}); err != nil {
		fault = err.Error()
	}
	check(t, side.NewRunner().Do(keyspace.All, func(tx *keyspace.Tx) error {
		for ; tx.Peek(name(loaded)) != nil; loaded++ {
			if k := tx.Peek(name(loaded)); !bytes.Equal(str.Of(&k.Value).Bytes(), text(loaded)) {
				t.Errorf("key %d has another value", loaded)
			}
		}
		if keys := tx.Global().Census(0).Keys; keys != int64(loaded) {
			t.Errorf("%d keys were stored, but only the first %d are in order", keys, loaded)
		}
		return nil
	}))
	return loaded, fault
}

func TestAnyNumberOfCoresLoadsTheSameKeysAndFindsTheSameFault(t *testing.T) {
	ks, r := storetest.New(t).Keyspace, rand.New(rand.NewPCG(1, 2))
	sound := file(t, -1, -1)
	try := func(data []byte, want int, wantFault string) {
		t.Helper()
		loaded, fault := loadOn(t, 1, ks.NewSide(), data)
		if want >= 0 && loaded != want || !strings.Contains(fault, wantFault) || (fault == "") != (wantFault == "") {
			t.Errorf("one core loaded %d keys, and found %q; want %d and %q", loaded, fault, want, wantFault)
		}
		if abreast, other := loadOn(t, 3, ks.NewSide(), data); abreast != loaded || other != fault {
			t.Errorf("three cores loaded %d keys and found %q, and one %d and %q", abreast, other, loaded, fault)
		}
	}
	try(sound, keyCount, "")
	try(file(t, 600, 1500), 600, "comes twice")
	try(file(t, 2500, 2000), 2000, "kind 99")
	try(sound[:len(sound)/2], 2000, "ends")
	for range 6 {
		damaged := bytes.Clone(sound)
		damaged[100+r.IntN(1<<20)]++
		try(damaged, -1, "checksum")
	}
}
