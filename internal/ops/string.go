package ops

import (
	"bytes"
	"math"
	"math/big"
	"strconv"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/container/str"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/resp"
)

// Effects on strings, and their fields.
const (
	effectStringSet   = stringEffects + iota // Int deadline, Bytes content
	effectStringPatch                        // Uint offset, Bytes to write there
)

// Errors of strings.
const (
	ErrStringTooLong = resp.Error("ERR string exceeds maximum allowed size (proto-max-bulk-len)")
	ErrNotFinite     = resp.Error("ERR increment would produce NaN or Infinity")
)

var stringType = Type{
	Len:      func(v *value.Value) int64 { return str.Of(v).Len() },
	Encoding: func(v *value.Value) string { return str.Of(v).Encoding() },
	Layout:   func(v *value.Value) []value.Fact { return str.Of(v).Layout() },
	Check:    func(*value.Value) error { return nil }, // any bytes are a string
	Encode:   func(v *value.Value, w *codec.Writer) { str.Of(v).Encode(w) },
	Decode:   func(r *codec.Reader, v *value.Value, _ *config.Settings) { str.Decode(r, v) },
}

var stringReplayers = replayTable{
	effectStringSet: func(tx *keyspace.Tx, key []byte, r *codec.Reader) error {
		deadline, content := ReadDeadline(r), r.Bytes()
		StringSet(tx, key, content, deadline)
		return nil
	},
	effectStringPatch: func(tx *keyspace.Tx, key []byte, r *codec.Reader) error {
		_, err := StringPatch(tx, key, int64(min(r.Uint(), math.MaxInt64)), r.Bytes(), "setrange")
		return err
	},
}

// KeepDeadline asks StringSet to leave the key's deadline as it is.
const KeepDeadline = -1

// StringSet makes a key a string, whatever it held. A deadline of 0 is none.
func StringSet(tx *keyspace.Tx, key, content []byte, deadline int64) {
	stringSet(tx, key, content, deadline, "set", "expire")
}

// StringSetAmongMany is StringSet with its events in the order of Redis's MSETEX.
func StringSetAmongMany(tx *keyspace.Tx, key, content []byte, deadline int64) {
	if deadline > 0 {
		stringSet(tx, key, content, deadline, "expire", "set")
	} else {
		StringSet(tx, key, content, deadline)
	}
}

// stringSet has a second event only if it sets a deadline.
func stringSet(tx *keyspace.Tx, key, content []byte, deadline int64, event, secondEvent string) {
	k, err := tx.Create(key, value.String)
	if err != nil {
		if deadline == KeepDeadline {
			deadline = tx.Peek(key).Deadline()
		}
		k = tx.Replace(key, value.String, value.Value{})
	}
	str.Of(&k.Value).Set(content)
	tx.Changed(k, event)
	if deadline != KeepDeadline && deadline != k.Deadline() {
		tx.SetDeadline(k, deadline)
	}
	if deadline > 0 {
		tx.Notify(k, secondEvent)
	}
	tx.Log(effectStringSet, key).Int(k.Deadline()).Bytes(content)
	tx.Release(k)
}

// StringRewrite gives a string key from Create new content, and keeps its deadline.
func StringRewrite(tx *keyspace.Tx, k *keyspace.Key, content []byte, event string) {
	str.Of(&k.Value).Set(content)
	tx.Changed(k, event)
	tx.Log(effectStringSet, k.Name()).Int(k.Deadline()).Bytes(content)
}

// maxReplayedStringBytes stands in for proto-max-bulk-len in replay, which must
// not fail because the setting has been lowered since.
const maxReplayedStringBytes = 1 << 34

// CheckStringSize refuses a string that would end sizeBytes past offset.
func CheckStringSize(tx *keyspace.Tx, offset, sizeBytes int64) error {
	limit := min(tx.Settings().MaxBulkBytes, maxReplayedStringBytes)
	if tx.Replaying() {
		limit = maxReplayedStringBytes
	}
	if offset > limit-sizeBytes {
		return ErrStringTooLong
	}
	return nil
}

// StringPatch writes data at an offset, padding with zeros, and returns the length.
func StringPatch(tx *keyspace.Tx, key []byte, offset int64, data []byte, event string) (int64, error) {
	k, err := tx.Create(key, value.String)
	if err != nil {
		return 0, err
	}
	return patch(tx, k, offset, data, event)
}

func patch(tx *keyspace.Tx, k *keyspace.Key, offset int64, data []byte, event string) (int64, error) {
	if err := CheckStringSize(tx, offset, int64(len(data))); err != nil {
		return 0, err
	}
	content := str.Of(&k.Value).Edit(int(offset) + len(data))
	copy(content[offset:], data)
	tx.Changed(k, event)
	tx.Log(effectStringPatch, k.Name()).Uint(uint64(offset)).Bytes(data)
	return int64(len(content)), nil
}

// StringAppend adds data to the end of a string, and returns the length.
func StringAppend(tx *keyspace.Tx, key, data []byte) (int64, error) {
	k, err := tx.Create(key, value.String)
	if err != nil {
		return 0, err
	}
	if k.IsNew() {
		StringRewrite(tx, k, data, "append")
		return int64(len(data)), nil
	}
	return patch(tx, k, str.Of(&k.Value).Len(), data, "append")
}

// Increment adds to a counter, and returns its value.
func Increment(tx *keyspace.Tx, key []byte, by int64) (int64, error) {
	k, err := tx.Create(key, value.String)
	if err != nil {
		return 0, err
	}
	n, ok := resp.ParseInt(str.Of(&k.Value).Bytes())
	if !ok && !k.IsNew() {
		return 0, ErrNotInteger
	}
	if by > 0 && n > math.MaxInt64-by || by < 0 && n < math.MinInt64-by {
		return 0, ErrOverflow
	}
	var digits [20]byte
	StringRewrite(tx, k, strconv.AppendInt(digits[:0], n+by, 10), "incrby")
	return n + by, nil
}

// IncrementFloat adds a decimal number to a string, and returns its new content.
func IncrementFloat(tx *keyspace.Tx, key, by []byte) ([]byte, error) {
	k, err := tx.Create(key, value.String)
	if err != nil {
		return nil, err
	}
	present := str.Of(&k.Value).Bytes()
	if k.IsNew() {
		present = []byte("0")
	}
	a, okA := ParseLongFloat(present)
	b, okB := ParseLongFloat(by)
	if !okA || !okB {
		return nil, ErrNotFloat
	}
	sum, err := AddLongFloats(a, b)
	if err != nil {
		return nil, err
	}
	StringRewrite(tx, k, sum, "incrbyfloat")
	return sum, nil
}

// Redis does a counter's arithmetic in x86's long double, whose extra digits are
// why 0.1 + 0.2 prints as 0.3.
const (
	longFloatBits        = 64
	longFloatMinExponent = -16444
	longFloatMaxExponent = 16384
	longFloatMaxBytes    = 5 << 10
)

// ParseLongFloat reads a number for AddLongFloats.
func ParseLongFloat(text []byte) (f *big.Float, ok bool) {
	if len(text) >= longFloatMaxBytes {
		return nil, false
	}
	short, isFloat := resp.ParseFloat(text)
	if isFloat && math.IsInf(short, 0) {
		return big.NewFloat(short), true
	}
	f, _, err := big.ParseFloat(string(text), 10, longFloatBits, big.ToNearestEven)
	if err != nil { // it may be hexadecimal
		return big.NewFloat(short), isFloat
	}
	exponent := f.MantExp(nil)
	return f, !f.IsInf() && longFloatMinExponent <= exponent && exponent <= longFloatMaxExponent && !bytes.ContainsAny(text, "pP")
}

// AddLongFloats returns a + b as Redis prints it, or ErrNotFinite.
func AddLongFloats(a, b *big.Float) ([]byte, error) {
	if a.IsInf() || b.IsInf() {
		return nil, ErrNotFinite
	}
	sum := new(big.Float).SetPrec(longFloatBits).Add(a, b)
	if sum.MantExp(nil) > longFloatMaxExponent {
		return nil, ErrNotFinite
	}
	return formatLongFloat(sum), nil
}

func formatLongFloat(f *big.Float) []byte {
	text := bytes.TrimSuffix(bytes.TrimRight(f.Append(nil, 'f', 17), "0"), []byte("."))
	if string(text) == "-0" {
		return text[1:]
	}
	return text
}
