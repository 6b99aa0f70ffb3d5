package cmsgpack

import (
	"math"

	"github.com/sheafdb/sheaf/internal/lua"
)

type unpacker struct {
	s    *lua.State
	rest string
}

func unpackAll(s *lua.State) int {
	u := unpacker{s, s.CheckString(1)}
	return u.pushValues(math.MaxInt)
}

func unpackOne(s *lua.State) int { return unpackSome(s, 1, s.OptInt(2, 0)) }

func unpackLimit(s *lua.State) int { return unpackSome(s, s.CheckInt(2), s.OptInt(3, 0)) }

// unpackSome returns the offset to go on from, or -1 at the end, then the values.
func unpackSome(s *lua.State, limit, offset int) int {
	data := s.CheckString(1)
	switch {
	case limit == 0 && offset == 0:
		return unpackAll(s)
	case limit < 0 || offset < 0:
		s.Errorf("Invalid request to unpack with offset of %d and limit of %d.", offset, len(data))
	case offset > len(data):
		s.Errorf("Start offset %d greater than input length %d.", offset, len(data))
	}
	u := unpacker{s, data[offset:]}
	count := s.Return(lua.Int(-1)) + u.pushValues(limit)
	if u.rest != "" {
		s.Top(count)[0] = lua.Int(len(data) - len(u.rest))
	}
	return count
}

func (u *unpacker) pushValues(limit int) (count int) {
	for ; count < limit && u.rest != ""; count++ {
		if !u.s.Fits(count + 1) {
			u.s.Errorf("stack overflow (too many return values at once; use unpack_one or unpack_limit instead.)")
		}
		u.s.Push(u.value(0))
	}
	return count
}

func (u *unpacker) take(size int) (taken string) {
	if size > len(u.rest) {
		u.s.Errorf("Missing bytes in input.")
	}
	taken, u.rest = u.rest[:size], u.rest[size:]
	return taken
}

func (u *unpacker) unsigned(size int) (n uint64) {
	for _, b := range []byte(u.take(size)) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (u *unpacker) value(depth int) lua.Value {
	switch code := u.take(1)[0]; {
	case code < fixMap || code >= fixNegative:
		return lua.Int(int(int8(code)))
	case code < fixArray:
		return u.pairs(int(code-fixMap), depth)
	case code < fixString:
		return u.array(int(code-fixArray), depth)
	case code < nilCode:
		return u.s.NewString(u.take(int(code - fixString)))
	case code == nilCode:
		return lua.Nil
	case code == falseCode, code == trueCode:
		return lua.Bool(code == trueCode)
	case code == float32Code:
		return lua.Number(float64(math.Float32frombits(uint32(u.unsigned(4)))))
	case code == float64Code:
		return lua.Number(math.Float64frombits(u.unsigned(8)))
	case code-uint8Code < 4:
		return lua.Number(float64(u.unsigned(1 << (code - uint8Code))))
	case code-int8Code < 4:
		size := 1 << (code - int8Code)
		return lua.Number(float64(int64(u.unsigned(size)) << (64 - 8*size) >> (64 - 8*size)))
	case code-string8 < 3:
		return u.s.NewString(u.take(int(u.unsigned(1 << (code - string8)))))
	case code-array16 < 2:
		return u.array(int(u.unsigned(2<<(code-array16))), depth)
	case code-map16 < 2:
		return u.pairs(int(u.unsigned(2<<(code-map16))), depth)
	}
	u.s.Errorf("Bad data format in input.")
	return lua.Nil
}

// newTable takes a declared length only as a hint, since the input may lie.
func (u *unpacker) newTable(items, fields, depth int) *lua.Table {
	const maxHint = 16
	if depth == MaxUnpackDepth {
		u.s.Errorf("stack overflow (MessagePack nested more than %d deep)", MaxUnpackDepth)
	}
	u.s.Poll()
	return u.s.NewTable(min(items, maxHint), min(fields, maxHint))
}

func (u *unpacker) array(length, depth int) lua.Value {
	t := u.newTable(length, 0, depth)
	for i := range length {
		u.s.SetAt(t, i+1, u.value(depth+1))
	}
	return t.Value()
}

func (u *unpacker) pairs(length, depth int) lua.Value {
	t := u.newTable(0, length, depth)
	for range length {
		u.s.RawSet(t, u.value(depth+1), u.value(depth+1))
	}
	return t.Value()
}
