package bitmap

import (
	"crypto/subtle"
	"encoding/binary"

	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// An Operator combines bitmaps. The numbers are stored in the log.
type Operator uint8

// Each comment says when a bit of the result is set.
const (
	And   Operator = iota // in every source
	Or                    // in any source
	Xor                   // in an odd number of sources
	Not                   // not in the only source
	Diff                  // in the first source and in no other
	Diff1                 // in another source but not in the first
	AndOr                 // in the first source and in another
	One                   // in exactly one source
)

// Combine fills result, which must be zeroed, from one source or more.
func Combine(result []byte, operator Operator, sources [][]byte) {
	var pacer pace.Pacer
	for at := 0; at < len(result); at += blockBytes {
		combineBlock(operator, result[at:min(at+blockBytes, len(result))], sources, at)
		pacer.Step(blockSteps * len(sources))
	}
}

// combineBlock fills the zeroed out with the result from an offset on.
func combineBlock(operator Operator, out []byte, sources [][]byte, at int) {
	part := func(source []byte) []byte { return source[min(at, len(source)):min(at+len(out), len(source))] }
	first, others := part(sources[0]), sources[1:]
	var scratch [blockBytes]byte
	spare := scratch[:len(out)]
	switch operator {
	case And:
		copy(out, first)
		for _, source := range others {
			and(out, part(source))
		}
	case Xor:
		for _, source := range sources {
			subtle.XORBytes(out, out, part(source))
		}
	case Not:
		copy(out, first)
		not(out)
	case One:
		var overlap [blockBytes]byte
		for _, source := range sources { // spare gathers the bits seen twice
			both := overlap[:copy(overlap[:], part(source))]
			and(both, out)
			or(spare, both)
			or(out, part(source))
		}
		subtle.XORBytes(out, out, spare)
	default:
		for _, source := range others {
			or(out, part(source))
		}
		copy(spare, first)
		withFirst(operator, out, spare)
	}
}

// withFirst combines out, the union of the other sources, with a copy of the first.
func withFirst(operator Operator, out, first []byte) {
	switch operator {
	case Or:
		or(out, first)
		return
	case Diff:
		not(out)
	case Diff1:
		not(first)
	}
	and(out, first)
}

func and(out, in []byte) {
	for ; len(out) >= 8 && len(in) >= 8; out, in = out[8:], in[8:] {
		binary.LittleEndian.PutUint64(out, word(out)&word(in))
	}
	for i := range out[:min(len(out), len(in))] {
		out[i] &= in[i]
	}
	clear(out[min(len(out), len(in)):])
}

func or(out, in []byte) {
	for ; len(out) >= 8 && len(in) >= 8; out, in = out[8:], in[8:] {
		binary.LittleEndian.PutUint64(out, word(out)|word(in))
	}
	for i, c := range in {
		out[i] |= c
	}
}

func not(out []byte) {
	for ; len(out) >= 8; out = out[8:] {
		binary.LittleEndian.PutUint64(out, ^word(out))
	}
	for i := range out {
		out[i] = ^out[i]
	}
}
