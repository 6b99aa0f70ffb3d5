package rdb

import (
	"errors"
	"slices"
)

// LZF is a series of
//
//	000nnnnn, then n+1 bytes          literal bytes
//	nnnddddd, dddddddd                repeat n+2 bytes from d+1 back
//	111ddddd, nnnnnnnn, dddddddd      repeat n+9 bytes from d+1 back
//
// so three bytes give at most 264.
const maxLZFRatio = 88

// Most pieces are short, and moving a whole stride beats a call to copy. What lands
// past the piece is overwritten by the next.
type stride [32]byte

// moveStride goes in halves, the most that the compiler moves inline if the two may overlap.
func moveStride(to, from *stride) {
	type half = [len(stride{}) / 2]byte
	*(*half)(to[:]) = half(from[:])
	*(*half)(to[len(half{}):]) = half(from[len(half{}):])
}

var errLZF = errors.New("a compressed string is damaged")

// inflate decompresses packed to exactly size bytes, in out's memory if it fits.
func inflate(out, packed []byte, size uint64) ([]byte, error) {
	if size > maxLZFRatio*uint64(len(packed)) {
		return nil, errLZF
	}
	out = slices.Grow(out[:0], int(size)+len(stride{}))[:size]
	room := out[:cap(out)]
	written := 0
	for len(packed) > 1 {
		control := int(packed[0])
		packed = packed[1:]
		if control < 32 {
			n := control + 1
			if n > len(packed) || n > len(out)-written {
				return nil, errLZF
			}
			if len(packed) >= len(stride{}) {
				moveStride((*stride)(room[written:]), (*stride)(packed))
			} else {
				copy(out[written:], packed[:n])
			}
			written, packed = written+n, packed[n:]
			continue
		}
		n := control>>5 + 2
		if n == 9 {
			if len(packed) < 2 {
				return nil, errLZF
			}
			n, packed = n+int(packed[0]), packed[1:]
		}
		from := written - (control&31<<8 | int(packed[0])) - 1
		packed = packed[1:]
		if from < 0 || n > len(out)-written {
			return nil, errLZF
		}
		if n <= len(stride{}) && n <= written-from {
			moveStride((*stride)(room[written:]), (*stride)(room[from:]))
			written += n
			continue
		}
		// A repeat may overlap its own output, and then doubles with each copy.
		for end := written + n; written < end; {
			written += copy(out[written:end], out[from:written])
		}
	}
	if len(packed) != 0 || written != len(out) {
		return nil, errLZF
	}
	return out, nil
}
