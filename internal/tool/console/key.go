package console

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"

	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
)

// maxShownBytes is how much of a key or an element the page gets.
const maxShownBytes = 200

// shown returns users' bytes as text that cannot be mistaken for anything else:
// what is not printable is escaped, and so is the backslash.
func shown[T string | []byte](raw T) string {
	text := escaped(string(raw[:min(len(raw), maxShownBytes)]))
	if len(raw) > maxShownBytes {
		text += "…"
	}
	return text
}

func escaped(raw string) string {
	quoted := strconv.Quote(raw)
	return strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`)
}

// keyIDs carry a key's exact bytes through a URL.
var keyIDs = base64.RawURLEncoding

// A keyRow describes a key.
type keyRow struct {
	DB        int    `json:"db"`
	Name      string `json:"name"`
	Type      string `json:"type"`
	Layout    string `json:"layout"`
	Elements  int64  `json:"elements"`
	SizeBytes int64  `json:"bytes"`
	TTLMS     int64  `json:"ttl"` // 0 for none
	key       []byte
}

func describe(tx *keyspace.Tx, k *keyspace.Key) keyRow {
	row := keyRow{
		DB: tx.DB, Name: shown(k.Name()), Type: k.Kind().String(), Layout: representation(k),
		Elements: ops.TypeOf(k.Kind()).Len(&k.Value), SizeBytes: k.SizeBytes(), key: bytes.Clone(k.Name()),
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
