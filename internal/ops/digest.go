package ops

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/binary"
	"encoding/hex"
	"iter"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/container/expiry"
	"github.com/sheafdb/sheaf/internal/container/hash"
	"github.com/sheafdb/sheaf/internal/container/list"
	"github.com/sheafdb/sheaf/internal/container/set"
	"github.com/sheafdb/sheaf/internal/container/str"
	"github.com/sheafdb/sheaf/internal/container/stream"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/container/zset"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// A Digest stands for logical data: all that a log determines, and nothing of layout,
// order in a table, or use. It is the XOR of a hash of each part, so it finds accidents
// and not forgery. That of no data is zero.
type Digest [sha256.Size]byte

// String returns the digest in hexadecimal.
func (d Digest) String() string { return hex.EncodeToString(d[:]) }

func (d *Digest) add(part Digest) { subtle.XORBytes(d[:], d[:], part[:]) }

// DigestOf returns the digest of extras, which may be nil, and the items of a walk, whose
// values it uses up. What is past its deadline counts until a record removes it, so the
// clock plays no part.
func DigestOf(extras *keyspace.Extras, items iter.Seq[*keyspace.Item]) (total Digest) {
	sum := sha256.New()
	w := codec.NewWriter(sum)
	var part Digest
	endPart := func() {
		_ = w.Flush() // a hash takes everything
		sum.Sum(part[:0])
		sum.Reset()
		total.add(part)
	}
	if extras != nil {
		for name, data := range extras.ByName {
			w.Byte(byte(value.None)).Bytes([]byte(name)).Bytes(data)
			endPart()
		}
	}
	for item := range items {
		w.Byte(byte(item.Kind)).Uint(uint64(item.DB)).Bytes(item.Name).Int(item.Deadline)
		encodeLogical(item.Kind, &item.Value, w)
		endPart()
	}
	return total
}

// encodeLogical writes the same bytes for equal values, however they are held.
func encodeLogical(kind value.Kind, clone *value.Value, w *codec.Writer) {
	switch kind {
	case value.String:
		w.Bytes(str.Of(clone).Bytes())
	case value.List:
		list.Of(clone).EncodeLogical(w)
	case value.Set:
		encodeUnordered(clone, w, func(yield func(member, _ []byte) bool) {
			set.Of(clone).All(func(member []byte) bool { return yield(member, nil) })
		})
	case value.Hash:
		encodeUnordered(clone, w, hash.Of(clone).All)
	case value.ZSet:
		zset.Of(clone).Encode(w)
	case value.Stream:
		encodeLogicalStream(clone, w)
	}
}

// hashSteps is the work of hashing a short part, in a Pacer's units.
const hashSteps = 8

// encodeUnordered writes a digest of the parts of v, and then their deadlines.
func encodeUnordered(v *value.Value, w *codec.Writer, parts iter.Seq2[[]byte, []byte]) {
	var total Digest
	var joined []byte
	var pacer pace.Pacer
	for name, content := range parts {
		joined = append(append(binary.AppendUvarint(joined[:0], uint64(len(name))), name...), content...)
		total.add(sha256.Sum256(joined))
		pacer.Step(hashSteps)
	}
	w.Bytes(total[:])
	for name, at := range expiry.Of(v).All {
		w.Bytes(name).Int(at)
		pacer.Step(hashSteps)
	}
}

func encodeLogicalStream(v *value.Value, w *codec.Writer) {
	s := stream.Of(v)
	var pacer pace.Pacer
	w.Uint(uint64(s.Len()))
	for entry := range s.All() {
		stream.WriteID(w, entry.ID).Uint(uint64(entry.Pairs))
		for range entry.Pairs {
			name, content := entry.Next()
			w.Bytes(name).Bytes(content)
		}
		pacer.Step(hashSteps)
	}
	s.DropOldest(s.Len()) // all the rest is stored in one way only
	stream.Encode(v, w)
}
