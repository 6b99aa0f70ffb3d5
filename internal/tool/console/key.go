package console

import (
	"bytes"
	"encoding/base64"
	"fmt"

	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
)

// maxNameBytes bounds the names that have a page, since a URL must hold two of them.
const maxNameBytes = 8 << 10

// keyIDs carry a key's exact bytes through a URL.
var keyIDs = base64.RawURLEncoding

// A keyName is how the page shows a key, and asks for it.
type keyName struct {
	DB   int     `json:"db"`
	ID   *string `json:"id"` // nil if the name is too long
	Name string  `json:"name"`
	key  []byte
}

func nameOf(db int, key []byte) keyName {
	name := keyName{DB: db, Name: shown(key), key: bytes.Clone(key)}
	if len(key) <= maxNameBytes {
		name.ID = new(keyIDs.EncodeToString(key))
	}
	return name
}

func (n keyName) same(other keyName) bool { return n.DB == other.DB && bytes.Equal(n.key, other.key) }

// A keyRow describes a key.
type keyRow struct {
	keyName
	Type      string `json:"type"`
	Layout    string `json:"layout"`
	Elements  int64  `json:"elements"`
	SizeBytes int64  `json:"bytes"`
	TTLMS     int64  `json:"ttl"` // 0 for none
}

func describe(tx *keyspace.Tx, k *keyspace.Key) keyRow {
	row := keyRow{
		keyName: nameOf(tx.DB, k.Name()), Type: k.Kind().String(), Layout: representation(k),
		Elements: ops.TypeOf(k.Kind()).Len(&k.Value), SizeBytes: k.SizeBytes(),
	}
	if k.Deadline() != 0 {
		row.TTLMS = k.Deadline() - tx.Now()
	}
	return row
}

// representation is that field of OBJECT LAYOUT.
func representation(k *keyspace.Key) string {
	if k.Kind() == value.List && k.Value.Large() != nil {
		return "chunks" // its other fields take a walk over them all, and every lock is held
	}
	for _, fact := range ops.TypeOf(k.Kind()).Layout(&k.Value) {
		if fact.Name == "representation" {
			return fmt.Sprint(fact.Value)
		}
	}
	return ""
}
