package resp

import (
	"bytes"
	"slices"
	"testing"
)

func TestPartsAndRunsMatchBulk(t *testing.T) {
	text := bytes.Repeat([]byte("0123456789abcdefghijklmnopqrstuvwxyz"), 5000)
	var want Writer
	var got []byte
	w := &Writer{}
	w.Drain = func() bool {
		got, w.Buf = append(got, w.Buf...), w.Buf[:0]
		return true
	}
	for _, long := range []int{0, len(text) - 30, 0} {
		for size := range 20 * 20 {
			first, second := text[:size/20], text[5:][:size%20+long*(size/399)]
			w.BulkParts(first, second)
			want.Bulk(slices.Concat(first, second))

			lengths, rests := []byte{byte(size % 20), byte(size % 20), byte(size), 0, byte(size % 7)}, text[3:]
			end := 0
			for _, length := range lengths {
				want.Bulk(slices.Concat(first, rests[end:][:length]))
				end += int(length)
			}
			w.BulkRun(first, lengths, rests[:end:end+size%3*8])

			length := 1 + size%20
			for rest := range slices.Chunk(rests[:3*length], length) {
				want.Bulk(slices.Concat(first, rest))
			}
			w.BulkRow(first, length, rests[:3*length:3*length+size%3*8])
		}
	}
	if w.Drain(); !bytes.Equal(got, want.Buf) {
		t.Errorf("wrote %d bytes that differ from Bulk's %d", len(got), len(want.Buf))
	}
}
