package lua

import (
	"fmt"
	"math"

	"github.com/sheafdb/sheaf/internal/lua/number"
)

// A Value is any Lua value. The zero Value is nil. Compare with RawEqual.
//
// For a number, bits is the complement of its IEEE 754 form. Only NaNs that
// arithmetic never makes have a complement below 2^48, which leaves that range
// to the other types:
//
//	63      48 47              8 7     0
//	+---------+-----------------+-------+
//	|    0    |  string length  |  tag  |
//	+---------+-----------------+-------+
type Value struct {
	bits uint64
	ref  reference
}

const (
	tagNil = iota
	tagFalse
	tagTrue
	tagNull
	tagString
	tagTable
	tagFunction
	tagCoroutine
	// Programs never see these.
	tagCell
	tagPairsLoop
	tagIpairsLoop

	tagBits     = 8
	firstNumber = 1 << 48
)

// The values that need no constructor.
var (
	Nil   = Value{}
	False = Value{bits: tagFalse}
	True  = Value{bits: tagTrue}
	// Null is the only userdata: it stands for JSON's null.
	Null = Value{bits: tagNull}
)

// A Type is one of Lua's types.
type Type uint8

// The types.
const (
	TypeNil Type = iota
	TypeBoolean
	TypeNumber
	TypeString
	TypeTable
	TypeFunction
	TypeThread
	TypeUserdata
)

var typeNames = [...]string{"nil", "boolean", "number", "string", "table", "function", "thread", "userdata"}

var tagTypes = [...]Type{
	tagFalse: TypeBoolean, tagTrue: TypeBoolean, tagNull: TypeUserdata, tagString: TypeString,
	tagTable: TypeTable, tagFunction: TypeFunction, tagCoroutine: TypeThread, tagIpairsLoop: TypeNil,
}

func (t Type) String() string { return typeNames[t] }

// Number makes a number.
func Number(f float64) Value {
	if f != f {
		const quiet, sign = 0x7FF8 << 48, 1 << 63
		return Value{bits: ^(math.Float64bits(f)&sign | quiet)}
	}
	return computed(f)
}

// computed is Number for the result of arithmetic on Values, which cannot be a
// NaN that collides with a tag.
func computed(f float64) Value { return Value{bits: ^math.Float64bits(f)} }

// Int makes a number.
func Int(i int) Value { return computed(float64(i)) }

// Bool makes a boolean.
func Bool(b bool) Value {
	if b {
		return Value{bits: tagTrue}
	}
	return Value{bits: tagFalse}
}

// String makes a string that shares s's memory. State.NewString makes a copy
// that counts against the budget.
func String(s string) Value {
	return Value{uint64(len(s))<<tagBits | tagString, stringReference(s)}
}

// Type returns v's type.
func (v Value) Type() Type {
	if v.IsNumber() {
		return TypeNumber
	}
	return tagTypes[uint8(v.bits)]
}

// IsNil reports whether v is nil.
func (v Value) IsNil() bool { return v.bits == tagNil }

// Truthy reports whether v is neither nil nor false.
func (v Value) Truthy() bool { return v.bits > tagFalse }

// IsNumber reports whether v is a number.
func (v Value) IsNumber() bool { return v.bits >= firstNumber }

// IsString reports whether v is a string.
func (v Value) IsString() bool { return v.bits&^(firstNumber-1<<tagBits) == tagString }

// Float returns the number that v is. It must be one.
func (v Value) Float() float64 { return math.Float64frombits(^v.bits) }

// Text returns the string that v is, or "" for any other type.
func (v Value) Text() string {
	if !v.IsString() {
		return ""
	}
	return v.text()
}

// Table returns the table that v is, or nil.
func (v Value) Table() *Table { return as[Table](v, tagTable) }

// Function returns the function that v is, or nil.
func (v Value) Function() *Function { return as[Function](v, tagFunction) }

// Coroutine returns the coroutine that v is, or nil.
func (v Value) Coroutine() *Coroutine { return as[Coroutine](v, tagCoroutine) }

func (v Value) cell() *cell { return as[cell](v, tagCell) }

// ToNumber converts a number or a numeric string.
func (v Value) ToNumber() (float64, bool) {
	if v.IsNumber() {
		return v.Float(), true
	}
	return number.Parse(v.Text())
}

// ToString converts a string or a number.
func (v Value) ToString() (string, bool) {
	if v.IsNumber() {
		return v.String(), true
	}
	return v.Text(), v.IsString()
}

// String is Lua's tostring, without metamethods.
func (v Value) String() string {
	switch v.Type() {
	case TypeNil:
		return "nil"
	case TypeBoolean:
		if v.Truthy() {
			return "true"
		}
		return "false"
	case TypeNumber:
		return string(number.Append(make([]byte, 0, 24), v.Float()))
	case TypeString:
		return v.text()
	case TypeUserdata:
		return "userdata: (nil)"
	}
	return fmt.Sprintf("%v: %p", v.Type(), v.ref)
}

// RawEqual is Lua's == without metamethods.
func RawEqual(a, b Value) bool {
	if a.IsNumber() {
		return a.Float() == b.Float() // any other type reads as NaN
	}
	return identical(a, b)
}

// identical is RawEqual, except that it compares numbers by their bits.
func identical(a, b Value) bool {
	return a.bits == b.bits && (a.ref == b.ref || a.IsString() && a.text() == b.text())
}
