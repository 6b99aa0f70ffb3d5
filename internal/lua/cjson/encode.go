package cjson

import (
	"fmt"
	"math"

	"github.com/sheafdb/sheaf/internal/lua"
	"github.com/sheafdb/sheaf/internal/lua/number"
)

type encoder struct {
	*settings
	s   *lua.State
	out lua.Buffer
}

func (m *module) encode(s *lua.State) int {
	checkOneArgument(s)
	e := encoder{&m.settings, s, s.NewBuffer()}
	e.value(s.Arg(1), 0)
	return s.Return(e.out.Finish())
}

func (e *encoder) refuse(t lua.Type, reason string) {
	e.s.Errorf("Cannot serialise %v: %s", t, reason)
}

func (e *encoder) value(v lua.Value, depth int) {
	switch v.Type() {
	case lua.TypeString:
		e.text(v.Text())
	case lua.TypeNumber:
		e.number(v.Float())
	case lua.TypeBoolean:
		e.out.Add(v.String())
	case lua.TypeNil, lua.TypeUserdata:
		e.out.Add("null")
	case lua.TypeTable:
		e.table(v.Table(), depth+1)
	default:
		e.refuse(v.Type(), "type not supported")
	}
}

func (e *encoder) number(f float64) {
	switch {
	case number.Finite(f) && e.precision == number.Digits:
		e.out.AddValue(lua.Number(f))
	case number.Finite(f) || e.encodeInvalid == 1:
		if math.IsNaN(f) {
			f = math.Abs(f)
		}
		e.out.AddBytes(number.AppendFloat(make([]byte, 0, 24), f, 'g', e.precision)...)
	case e.encodeInvalid == invalidAsNull:
		e.out.Add("null")
	default:
		e.refuse(lua.TypeNumber, "must not be NaN or Inf")
	}
}

// The bytes that have an escape of their own, and the letters of those escapes.
const (
	escapedBytes  = "\"\\/\b\f\n\r\t"
	escapeLetters = `"\/bfnrt`
)

var escapes = func() (escapes [256]string) {
	for c := range escapes {
		if c < ' ' || c == 0x7F {
			escapes[c] = fmt.Sprintf(`\u%04x`, c)
		}
	}
	for i := range len(escapedBytes) {
		escapes[escapedBytes[i]] = `\` + escapeLetters[i:i+1]
	}
	return escapes
}()

func (e *encoder) text(text string) {
	e.out.AddBytes('"')
	copied := 0
	for i := range len(text) {
		if escape := escapes[text[i]]; escape != "" {
			e.out.Add(text[copied:i])
			e.out.Add(escape)
			copied = i + 1
		}
	}
	e.out.Add(text[copied:])
	e.out.AddBytes('"')
}

// arrayLength reports whether t is to be an array, and how long.
func (e *encoder) arrayLength(t *lua.Table) (length int, isArray bool) {
	if e.s.Metafield(t.Value(), arrayMark).Truthy() {
		return t.Len(), true
	}
	items := 0
	for key := range t.All() {
		f := key.Float()
		if !key.IsNumber() || f < 1 || f != math.Floor(f) {
			return 0, false
		}
		length = max(length, int(min(f, math.MaxInt32)))
		items++
	}
	if e.sparseRatio > 0 && length > items*e.sparseRatio && length > e.sparseSafe {
		if e.convertSparse == 0 {
			e.refuse(lua.TypeTable, "excessively sparse array")
		}
		return 0, false
	}
	return length, length > 0
}

func (e *encoder) table(t *lua.Table, depth int) {
	if depth > min(e.encodeDepth, MaxDepth) {
		e.s.Errorf("Cannot serialise, excessive nesting (%d)", depth)
	}
	e.s.Poll()
	length, isArray := e.arrayLength(t)
	if !isArray {
		e.object(t, depth)
		return
	}
	e.out.AddBytes('[')
	for i := range length {
		if i > 0 {
			e.out.AddBytes(',')
		}
		e.value(t.At(i+1), depth)
	}
	e.out.AddBytes(']')
}

func (e *encoder) object(t *lua.Table, depth int) {
	e.out.AddBytes('{')
	separator := ""
	for key, value := range t.All() {
		e.out.Add(separator)
		separator = ","
		switch key.Type() {
		case lua.TypeString:
			e.text(key.Text())
		case lua.TypeNumber:
			e.out.AddBytes('"')
			e.number(key.Float())
			e.out.AddBytes('"')
		default:
			e.refuse(key.Type(), "table key must be a number or string")
		}
		e.out.AddBytes(':')
		e.value(value, depth)
	}
	e.out.AddBytes('}')
}
