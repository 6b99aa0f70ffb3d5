package script

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/sheafdb/sheaf/internal/lua"
	"github.com/sheafdb/sheaf/internal/lua/number"
	"github.com/sheafdb/sheaf/internal/resp"
)

// fromHostField marks the table of an error that the Host has already counted.
const fromHostField = "ignore_error_stats_update"

// A replyReader turns a command's reply into a Lua value. It trusts the reply to
// be well formed, since a resp.Writer made it.
type replyReader struct {
	*interpreter
	rest []byte
}

func (r *replyReader) value() lua.Value {
	end := 1
	for r.rest[end] != '\r' {
		end++
	}
	kind, line := r.rest[0], r.rest[1:end]
	r.rest = r.rest[end+2:]
	switch kind {
	case '+':
		if string(line) == "OK" {
			return r.wrap("ok", lua.String("OK"))
		}
		return r.wrap("ok", r.NewBytes(line))
	case '-':
		failure := r.wrap("err", r.NewBytes(line))
		r.SetField(failure.Table(), fromHostField, lua.True)
		return failure
	case '_':
		return lua.Nil
	case '#':
		return lua.Bool(line[0] == 't')
	case ',':
		f, _ := number.Parse(string(line))
		return r.wrap("double", lua.Number(f))
	case '(':
		return r.wrap("big_number", r.NewBytes(line))
	}
	n, _ := resp.ParseInt(line)
	switch {
	case kind == ':':
		return lua.Number(float64(n))
	case n < 0:
		return lua.False
	case kind == '$':
		return r.NewBytes(r.bulk(n))
	case kind == '=':
		format, text, _ := bytes.Cut(r.bulk(n), []byte(":"))
		inner := r.wrap("string", r.NewBytes(text))
		r.SetField(inner.Table(), "format", r.NewBytes(format))
		return r.wrap("verbatim_string", inner)
	}
	return r.aggregate(kind, int(n))
}

func (r *replyReader) bulk(size int64) (data []byte) {
	data, r.rest = r.rest[:size], r.rest[size+2:]
	return data
}

func (r *replyReader) aggregate(kind byte, count int) lua.Value {
	if kind != '%' && kind != '~' {
		t := r.NewTable(count, 0)
		for i := range count {
			r.SetAt(t, i+1, r.value())
		}
		return t.Value()
	}
	t := r.NewTable(0, count)
	for range count {
		key, value := r.value(), lua.True
		if kind == '%' {
			value = r.value()
		}
		r.RawSet(t, key, value)
	}
	if kind == '%' {
		return r.wrap("map", t.Value())
	}
	return r.wrap("set", t.Value())
}

// maxReplyDepth bounds the nesting of a script's result.
const maxReplyDepth = 2000

// A replier writes a script's result as a reply. It calls no metamethod.
type replier struct {
	*interpreter
	limitBytes int
	// tooDeep cuts off every later table too. A table that holds itself twice
	// would otherwise be written out 2^maxReplyDepth times.
	tooDeep bool
}

func (r *replier) value(v lua.Value, depth int) {
	if len(r.out.Buf)+len(v.Text()) > r.limitBytes {
		r.Raise(lua.String("the script's reply is longer than " + strconv.Itoa(r.BudgetBytes) + " bytes"))
	}
	switch {
	case v.IsNumber():
		r.out.Int(number.Int(v.Float()))
	case v.IsString():
		r.out.String(v.Text())
	case v.Table() != nil:
		r.table(v.Table(), depth+1)
	case v.Type() == lua.TypeBoolean && r.resp3:
		r.out.Bool(v.Truthy())
	case v.Type() == lua.TypeBoolean && v.Truthy():
		r.out.Int(1)
	default:
		r.out.Null()
	}
}

func (r *replier) table(t *lua.Table, depth int) {
	r.Poll()
	if r.tooDeep = r.tooDeep || depth > maxReplyDepth; r.tooDeep {
		r.out.Error("ERR reached lua stack limit")
		return
	}
	if t.HasFields() && r.tagged(t, depth) {
		return
	}
	length := 0
	for !t.At(length + 1).IsNil() {
		length++
	}
	r.out.Array(int64(length))
	for i := range length {
		r.value(t.At(i+1), depth)
	}
}

var lineBreaks = strings.NewReplacer("\r", " ", "\n", " ")

// tagged writes a table that stands for a type of reply, such as {ok = "..."}.
func (r *replier) tagged(t *lua.Table, depth int) bool {
	if v := t.Field("err"); v.IsString() {
		r.hostError = depth == 1 && t.Field(fromHostField).Truthy()
		r.out.Error(strings.TrimRight(beforeZero(v.Text()), "\r\n"))
	} else if v = t.Field("ok"); v.IsString() {
		r.out.Status(beforeZero(v.Text()))
	} else if v = t.Field("double"); v.IsNumber() {
		r.out.Float(v.Float())
	} else if v = t.Field("big_number"); v.IsString() {
		r.out.BigNumber(lineBreaks.Replace(v.Text()))
	} else if format, text, ok := verbatim(t.Field("verbatim_string").Table()); ok {
		r.out.Verbatim(format, text)
	} else if pairs := t.Field("map").Table(); pairs != nil {
		r.out.Map(countKeys(pairs))
		for key, value := range pairs.All() {
			r.value(key, depth)
			r.value(value, depth)
		}
	} else if members := t.Field("set").Table(); members != nil {
		r.out.Set(countKeys(members))
		for member := range members.All() {
			r.value(member, depth)
		}
	} else {
		return false
	}
	return true
}

// verbatim reads {format = ..., string = ...}. A format is always three bytes.
func verbatim(t *lua.Table) (format, text string, ok bool) {
	if t == nil || !t.Field("format").IsString() || !t.Field("string").IsString() {
		return "", "", false
	}
	padded := []byte("   ")
	copy(padded, beforeZero(t.Field("format").Text()))
	return string(padded), t.Field("string").Text(), true
}

func countKeys(t *lua.Table) (count int64) {
	for range t.All() {
		count++
	}
	return count
}
